package document

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/memory"
)

func TestAFileThatCannotBeParsedInTheMemoryIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	require.NoError(t, os.WriteFile(path, make([]byte, 8*memory.MiB), 0o600))
	_, err := readAtMost(path, maxResultsSize, 32*memory.MiB)
	assert.ErrorIs(t, err, memory.ErrExhausted)
	data, err := readAtMost(path, maxResultsSize, memory.GiB)
	require.NoError(t, err)
	assert.Len(t, data, int(8*memory.MiB))
}

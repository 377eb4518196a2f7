package layerpath

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachNameFindsItsLayer(t *testing.T) {
	kinds, names := []string{"timeout", "retry", "timeout", "by_class", "timeout"}, Names{}
	for want, kind := range kinds {
		index, keys, err := Find(kinds, names.Next(kind)+".key.2")
		require.NoError(t, err)
		assert.Equal(t, want, index)
		assert.Equal(t, []string{"key", "2"}, keys)
	}
}

func TestCanonical(t *testing.T) {
	for path, want := range map[string]string{
		"Retry.1.Max-Retries": "retry.max_retries", "timeout.2.total": "timeout.2.total", "timeout.1": "timeout",
		"fallback.to.1.model": "fallback.to.1.model",
	} {
		assert.Equal(t, want, Canonical(path))
	}
}

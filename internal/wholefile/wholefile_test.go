package wholefile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/wholefile"
)

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func filesBeside(t *testing.T, path string) int {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	return len(entries)
}

// earlierFile returns a file that holds "old", alone in its folder.
func earlierFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "report.json")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
	return path
}

var large = strings.Repeat("new", 1<<20)

func TestTheEarlierFileStaysUntilCommit(t *testing.T) {
	path := earlierFile(t)
	file, err := wholefile.Create(path)
	require.NoError(t, err)
	require.NoError(t, text(large)(file))
	assert.Equal(t, "old", contentOf(t, path), "this is what a kill would leave")

	require.NoError(t, file.Commit())
	file.Abort()
	assert.Len(t, contentOf(t, path), len(large))
	assert.Equal(t, 1, filesBeside(t, path))
}

func TestAFailureLeavesOnlyTheEarlierFile(t *testing.T) {
	path, failure := earlierFile(t), errors.New("no more")
	err := wholefile.Write(path, func(w io.Writer) error { return errors.Join(text(large)(w), failure) })
	require.ErrorIs(t, err, failure)
	assert.Equal(t, "old", contentOf(t, path))
	assert.Equal(t, 1, filesBeside(t, path))
}

func TestCommitAfterAbortFails(t *testing.T) {
	path := earlierFile(t)
	file, err := wholefile.Create(path)
	require.NoError(t, err)
	file.Abort()
	require.Error(t, file.Commit())
	assert.Equal(t, "old", contentOf(t, path))
}

func TestCheckLeavesNothingBehind(t *testing.T) {
	path := earlierFile(t)
	require.NoError(t, wholefile.Check(path))
	require.NoError(t, wholefile.Check(path+".new"))
	assert.Equal(t, "old", contentOf(t, path))
	assert.Equal(t, 1, filesBeside(t, path))
}

func TestCheckExplainsWhatCannotBeWritten(t *testing.T) {
	folder := t.TempDir()
	for path, why := range map[string]string{
		"":                                      "no file name",
		folder:                                  "it is a folder",
		filepath.Join(folder, "gone", "a.json"): "there is no folder",
		filepath.Join(earlierFile(t), "a.json"): "",
	} {
		err := wholefile.Check(path)
		require.ErrorContains(t, err, "cannot write "+path+": ")
		assert.ErrorContains(t, err, why)
		assert.NotContains(t, err.Error(), ".tmp")
	}
}

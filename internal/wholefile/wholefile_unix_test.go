//go:build unix

package wholefile_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/wholefile"
)

func modeOf(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestPermissionsAreTheUsualOrTheEarlierOnes(t *testing.T) {
	path := earlierFile(t)
	require.NoError(t, wholefile.Write(path+".new", text("new")))
	assert.Equal(t, modeOf(t, path), modeOf(t, path+".new"))

	require.NoError(t, os.Chmod(path, 0o600))
	require.NoError(t, wholefile.Write(path, text("new")))
	assert.EqualValues(t, 0o600, modeOf(t, path))
}

func TestALinkIsFollowedAndKept(t *testing.T) {
	folder := filepath.Dir(earlierFile(t))
	for _, target := range []string{"report.json", "not-yet.json"} {
		link := filepath.Join(folder, "to-"+target)
		require.NoError(t, os.Symlink(target, link))
		require.NoError(t, wholefile.Write(link, text("new")))
		assert.Equal(t, "new", contentOf(t, filepath.Join(folder, target)))
		assert.NotZero(t, modeOf(t, link)&os.ModeSymlink)
	}
	loop := filepath.Join(folder, "loop")
	require.NoError(t, os.Symlink("loop", loop))
	assert.ErrorIs(t, wholefile.Check(loop), syscall.ELOOP)
}

func TestAPipeIsWrittenAndNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	require.NoError(t, wholefile.Check(path), "it must not wait for a reader")
	written := make(chan error)
	go func() { written <- wholefile.Write(path, text("new")) }()
	assert.Equal(t, "new", contentOf(t, path))
	require.NoError(t, <-written)
	assert.NotZero(t, modeOf(t, path)&os.ModeNamedPipe)
}

func TestRedirectedStandardOutputIsAddedTo(t *testing.T) {
	path := earlierFile(t)
	redirected, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer redirected.Close()
	stdout := os.Stdout
	os.Stdout = redirected
	err = wholefile.Write(path, text(" new"))
	os.Stdout = stdout
	require.NoError(t, err)
	require.NoError(t, text(" more")(redirected))
	assert.Equal(t, "old new more", contentOf(t, path))
}

func TestAFullDiskLeavesTheEarlierFile(t *testing.T) {
	path := earlierFile(t)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	err := wholefile.Write(path, func(w io.Writer) error {
		_ = text(large)(w) // a careless writer must not get half a file committed
		return nil
	})
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.ErrorIs(t, err, syscall.EFBIG)
	assert.Equal(t, "old", contentOf(t, path))
	assert.Equal(t, 1, filesBeside(t, path))
}

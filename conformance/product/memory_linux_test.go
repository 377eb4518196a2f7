package product

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// crowd has more calls open at once than a search for margins follows.
const crowd = `duration: 2s
load: {bursts: [{at: 0s, calls: 121000}]}
upstreams: {primary: {latency: 1s}}
policies: {p: [timeout: 2s]}
tune: {vary: {timeout.total: 3s}, guard: false}
`

func TestTheSearchesDoNotBlameAPolicyForTheirOwnLimits(t *testing.T) {
	folder := t.TempDir()
	run(t, repository, "go", "build", "-o", folder, "./cmd/drover")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "crowd.yaml"), []byte(crowd), 0o600))
	const tune, sweep = "./drover tune crowd.yaml --grid --runs 1", "./drover margins crowd.yaml --runs 1 --vary load.clients=1"
	assert.Contains(t, run(t, folder, "sh", "-c", tune), "KEEP: p meets the requirements")
	assert.Contains(t, run(t, folder, "sh", "-c", sweep), `"p" holds at 1`)

	for _, command := range []string{tune + " --write tuned.yaml", sweep, "./drover margins crowd.yaml"} {
		shell := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -d 240000 && GOMAXPROCS=2 exec "+command)
		shell.Dir = folder
		output, _ := shell.CombinedOutput() // the exit code is checked below
		assert.Equal(t, 2, shell.ProcessState.ExitCode(), command)
		assert.Contains(t, string(output), "out of memory (drover may use")
		assert.NotContains(t, string(output), "goroutine")
	}
	assert.NoFileExists(t, filepath.Join(folder, "tuned.yaml"))
}

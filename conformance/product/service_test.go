package product

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
)

// TestTheExampleServiceCountsAsDroverDoes runs the first command of its page, with the Python that setup.sh installs.
func TestTheExampleServiceCountsAsDroverDoes(t *testing.T) {
	bin, folder := t.TempDir(), t.TempDir()
	run(t, repository, "go", "build", "-o", bin, "./cmd/drover")
	require.NoError(t, os.CopyFS(filepath.Join(folder, "docs/examples"), os.DirFS(repository+"/docs/examples")))
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	python := filepath.Join(cache, "drover-conformance", "python", "bin")
	page, err := os.ReadFile(repository + "/docs/guides/your-service.md")
	require.NoError(t, err)
	command := regexp.MustCompile("(?s)```bash\n(.*?)```").FindStringSubmatch(string(page))[1]

	output := runBlock(t, folder, bin+string(os.PathListSeparator)+python, strings.Replace(command, " -- ", " --out results.json -- ", 1))
	own := regexp.MustCompile(`answered (\d+) of (\d+) questions`).FindStringSubmatch(output)
	require.NotNil(t, own, output)
	answered, _ := strconv.Atoi(own[1])
	asked, _ := strconv.Atoi(own[2])
	saved, err := os.ReadFile(filepath.Join(folder, "results.json"))
	require.NoError(t, err)
	var results reports.Results
	require.NoError(t, json.Unmarshal(saved, &results))

	figures := results.Scenarios[0].Policies[0].Metrics
	assert.Equal(t, 2, results.Judged)
	assert.EqualValues(t, asked, figures["calls"])
	assert.EqualValues(t, answered, figures["succeeded"])
	assert.InDelta(t, float64(answered)/float64(asked), float64(figures["success_rate"]), 1e-6)
	assert.Less(t, answered, asked, "the faults reached some users")
	assert.Positive(t, float64(figures["peak_retry_rps"]), "the SDK's retries were seen")
}

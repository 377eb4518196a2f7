// Package recipes runs the commands of the CI jobs and manifests in deploy/, taken from those files.
package recipes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
)

func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "drover")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", bin, "./cmd/drover").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	if err := os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// readRecipe returns the documents of a file in deploy/.
func readRecipe[T any](t *testing.T, name string) (documents []T) {
	text, err := os.ReadFile(filepath.Join("../../deploy", name))
	require.NoError(t, err)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		require.NoError(t, err)
		documents = append(documents, document)
	}
}

// scenario meets its expectation with 2 retries or more, and succeeds less often with 2 than with 5.
func scenario(retries int) string {
	return fmt.Sprintf(`
duration: 5s
load: {rate: 100/s}
upstreams: {primary: {faults: {status: 503, probability: 40%%}}}
policies: {mine: [retry: {max_retries: %d, base_delay: 10ms}]}
expect: {mine: [success_rate >= 90%%]}`, retries)
}

// checkout is a clone of a scratch repository, with a change to its scenario.
type checkout struct {
	*testing.T
	folder string
	output string // of the last script
}

// newCheckout has no scenarios on main if onMain is empty.
func newCheckout(t *testing.T, onMain, changed string) *checkout {
	return newCheckoutOf(t, "resilience/errors.yaml", onMain, changed)
}

func newCheckoutOf(t *testing.T, file, onMain, changed string) *checkout {
	c := &checkout{T: t, folder: t.TempDir()}
	require.Zero(t, c.shell(`
git init -q -b main origin && cd origin && mkdir "$(dirname "$FILE")"
[ -z "$MAIN" ] || echo "$MAIN" > "$FILE"
git add -A && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m main
cd .. && git clone -q origin work && mkdir -p "work/$(dirname "$FILE")"
echo "$CHANGED" > "work/$FILE"`, map[string]string{"FILE": file, "MAIN": onMain, "CHANGED": changed}), c.output)
	c.folder = filepath.Join(c.folder, "work")
	return c
}

// shell runs a script as both services do, and returns its exit code.
func (c *checkout) shell(script string, variables ...map[string]string) int {
	bash := exec.CommandContext(c.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	bash.Dir, bash.Env = c.folder, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + c.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	for _, more := range variables {
		for name, value := range more {
			bash.Env = append(bash.Env, name+"="+value)
		}
	}
	out, err := bash.CombinedOutput()
	require.NotNil(c, bash.ProcessState, err)
	c.output = string(out)
	return bash.ProcessState.ExitCode()
}

func (c *checkout) read(name string) string {
	text, err := os.ReadFile(filepath.Join(c.folder, name))
	require.NoError(c, err)
	return string(text)
}

// requireAsUnsharded holds the merged results in a folder against those of one process.
func (c *checkout) requireAsUnsharded(folder string) {
	require.Zero(c, c.shell("drover run resilience --engine sim --runs 100 --out whole.json"), c.output)
	var figures []string
	for _, name := range []string{"whole.json", folder + "/results.json"} {
		results, err := document.Load(filepath.Join(c.folder, name))
		require.NoError(c, err)
		require.Equal(c, "1 passed", wording.Score(&results.Scenarios[0]))
		// As text, since no data is not equal to itself.
		figures = append(figures, fmt.Sprint(results.Scenarios[0].Policies[0].Metrics))
	}
	require.Equal(c, figures[0], figures[1])
	require.Contains(c, c.read(folder+"/report.html"), "<html")
}

// unattainable is a scenario whose expectation fails.
var unattainable = strings.Replace(scenario(5), "90%", "100%", 1)

// changes are what a pull request may do, with the exit codes of running it and of comparing it.
var changes = map[string]struct {
	onMain, changed string
	run, compare    int
	says            string
}{
	"nothing":                {scenario(5), scenario(5), 0, 0, "NO REGRESSION"},
	"a regression":           {scenario(5), scenario(2), 0, 1, "success_rate"},
	"a failed expectation":   {scenario(5), scenario(0), 1, 1, "now fails"},
	"a base that fails":      {unattainable, unattainable, 1, 0, "NO REGRESSION"},
	"a loosened expectation": {unattainable, scenario(5), 0, 1, "loosened"},
	"the first scenario":     {"", scenario(5), 0, 0, "no scenarios to compare with"},
	"a broken base is told":  {"load: [", scenario(5), 0, 1, "errors.yaml:"},
}

package clients

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/mockrun"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

var wholeAnswer = strings.Repeat("moo ", answerTokens)

// healthyMock serves both providers, as "drover mock" does.
func healthyMock(t *testing.T) *mockrun.Mock {
	text := fmt.Appendf(nil, "upstreams: {primary: {output_tokens: %d}, claude: {api: anthropic, output_tokens: %[1]d}}", answerTokens)
	scenario, err := scenarios.Parse("healthy", text, scenarios.Options{Serving: true})
	require.NoError(t, err)
	m, err := mockrun.Start(scenario, mockrun.Options{}, mockrun.DefaultLimits)
	require.NoError(t, err)
	return m
}

// countedTrial is some calls to a mock that fails 30% of attempts, of which the program counts the successes.
type countedTrial struct {
	Client  string   `json:"client"`
	URL     string   `json:"url"`
	Stream  bool     `json:"stream"`
	Prompts []string `json:"prompts"`

	// onePrompt gives every call the same body, so that a retry loop around an SDK looks like new calls.
	onePrompt bool
	mock      *mock.Mock
}

func (c *countedTrial) start(t *testing.T) {
	const calls = 60
	api, last := mockupstream.OpenAI, "{status: 400, probability: 12.5%}"
	if c.Client == "anthropic" {
		api = mockupstream.Anthropic
	}
	if c.Stream {
		last = "{kind: stream_error, after: 2, probability: 12.5%}"
	}
	// The first fault outlasts any retries, so that every client has calls that fail.
	const others = "{status: 500, probability: 6%, per: call, retry_after: 1ms}, {status: 503, probability: 15%, retry_after: 1ms}"
	keys := fmt.Sprintf("output_tokens: %d, faults: [%s, %s]", answerTokens, others, last)
	var err error
	c.mock, err = mock.Start(served(t, api, keys), mock.Options{})
	require.NoError(t, err)
	c.URL = c.mock.URL()
	for number := range calls {
		if c.onePrompt {
			number = 0
		}
		c.Prompts = append(c.Prompts, prompt(number))
	}
}

func (c *countedTrial) check(t *testing.T, succeeded int) {
	results, err := c.mock.Stop()
	require.NoError(t, err)
	summary, name := results.Scenarios[0].Policies[0].Summary, fmt.Sprintf("%s, stream: %t", c.Client, c.Stream)
	assert.Greater(t, succeeded, len(c.Prompts)/2, name)
	assert.Less(t, succeeded, len(c.Prompts), name)
	if c.onePrompt && c.Client == "tenacity" {
		assert.Contains(t, summary.NoData[metrics.SuccessRate], "a retry loop around the SDK", name)
		return
	}
	assert.Empty(t, summary.NoData[metrics.SuccessRate], name)
	assert.InDelta(t, float64(succeeded)/float64(len(c.Prompts)), float64(summary.Figure(metrics.SuccessRate.Ref()).Value), 1e-9, name)
}

// plainAndStreamed returns two trials of each kind, started.
func plainAndStreamed(t *testing.T, kinds ...countedTrial) (trials []countedTrial) {
	for _, kind := range kinds {
		for _, stream := range []bool{false, true} {
			c := kind
			c.Stream = stream
			c.start(t)
			trials = append(trials, c)
		}
	}
	return trials
}

// runQuickStarts runs a program that makes its own checks under the mock's environment, and then the trials.
func runQuickStarts(t *testing.T, program script, trials []countedTrial) {
	for _, name := range []string{"LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"} {
		t.Setenv(name, "false")
	}
	input, err := json.Marshal(trials)
	require.NoError(t, err)
	var output, problems bytes.Buffer
	results, err := healthyMock(t).Run(t.Context(), mockrun.Command{Args: program, Stdin: bytes.NewReader(input), Stdout: &output, Stderr: &problems})
	require.NoError(t, err, "has conformance/setup.sh been run?")
	require.True(t, results.Passed, "%s\n%v", &problems, results.Scenarios[0].Policies[0].NoData[metrics.SuccessRate])
	var succeeded []int
	require.NoError(t, json.Unmarshal(output.Bytes(), &succeeded), output.String())
	require.Len(t, succeeded, len(trials))
	for i := range trials {
		trials[i].check(t, succeeded[i])
	}
}

func TestPythonQuickStartsRunAndAreCountedRightly(t *testing.T) {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	python := filepath.Join(cache, "drover-conformance", "python", "bin", "python")
	runQuickStarts(t, script{python, "-I", "testdata/quickstarts.py"}, plainAndStreamed(t,
		countedTrial{Client: "openai"}, countedTrial{Client: "anthropic"},
		countedTrial{Client: "tenacity"}, countedTrial{Client: "tenacity", onePrompt: true},
	))
}

func TestNodeQuickStartsRunAndAreCountedRightly(t *testing.T) {
	runQuickStarts(t, script{"node", "testdata/quickstarts.mjs"}, plainAndStreamed(t,
		countedTrial{Client: "openai"}, countedTrial{Client: "ai"}, countedTrial{Client: "langchain"},
	))
}

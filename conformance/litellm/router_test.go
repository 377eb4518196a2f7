package litellm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

// job is a trial as the Python script gets it.
type job struct {
	File string `json:"file"`
	Due  []int  `json:"due"`

	mocks []*mock.Mock
}

type call struct {
	Error   string  `json:"error"`
	Seconds float64 `json:"seconds"`
}

type figures struct{ success, amplification, p99 float64 }

// keys are the upstream's in a scenario. The mock's clock is the real one, so only the simulator gets the time that answers take.
func (u upstream) keys(simulated bool) string {
	latency, fault := "1ms", u.fault
	if simulated && u.Takes > 0 {
		latency = fmt.Sprint(u.Takes, "s")
		if strings.HasPrefix(fault, "status") || fault == "kind: reset" {
			fault += ", delay: " + latency
		}
	}
	if fault == "" {
		return "latency: " + latency
	}
	return "latency: " + latency + ", faults: [{" + fault + "}]"
}

// start serves each upstream, notes it by its port, and writes the file that both sides read.
func (tr trial) start(t *testing.T, byPort map[string]upstream) (j job) {
	urls := map[string]string{}
	for name, u := range tr.upstreams {
		scenario, err := scenarios.Parse(name, fmt.Appendf(nil, "upstreams: {%s: {%s}}", name, u.keys(false)), scenarios.Options{Serving: true})
		require.NoError(t, err)
		m, err := mock.Start(scenario, mock.Options{})
		require.NoError(t, err)
		t.Cleanup(func() {
			_, err := m.Stop()
			assert.NoError(t, err)
		})
		urls[name], j.mocks = m.URL(), append(j.mocks, m)
		byPort[strings.TrimPrefix(m.URL(), "http://127.0.0.1:")] = u
	}
	text := "model_list:\n"
	for _, d := range tr.deployments {
		text += fmt.Sprintf("  - {model_name: %s, litellm_params: {model: openai/gpt-4, api_key: test, api_base: \"%s/v1\", %s}}\n", d[0], urls[d[1]], d[2])
	}
	j.File = configtest.Save(t, "config.yaml", text+"router_settings: {"+tr.router+"}\n")
	for _, b := range tr.bursts {
		for range b.calls {
			j.Due = append(j.Due, b.at)
		}
	}
	return j
}

func (tr trial) simulate(t *testing.T, j job) figures {
	var upstreams, bursts, assumed []string
	for name, u := range tr.upstreams {
		upstreams = append(upstreams, name+": {"+u.keys(true)+"}")
	}
	for _, b := range tr.bursts {
		bursts = append(bursts, fmt.Sprintf("{at: %ds, calls: %d}", b.at, b.calls))
	}
	byGroup := map[string][]string{}
	for _, d := range tr.deployments {
		byGroup[d[0]] = append(byGroup[d[0]], d[1])
	}
	for group, names := range byGroup {
		assumed = append(assumed, fmt.Sprintf("upstream.%s: [%s]", group, strings.Join(names, ", ")))
	}
	result, err := sim.Run(t.Context(), scenariotest.Job(t, fmt.Sprintf(`
duration: 2m
load: {bursts: [%s]}
upstreams: {%s}
policies: {file: [config: {file: %q, name: chat, assume: {version: 1.82, %s}}]}`,
		strings.Join(bursts, ", "), strings.Join(upstreams, ", "), j.File, strings.Join(assumed, ", "))))
	require.NoError(t, err)
	exact := func(name metrics.Name) float64 {
		return float64(result.Summary.Figure(name.Ref()).Exact())
	}
	return figures{exact(metrics.SuccessRate), exact(metrics.Amplification), exact(metrics.P99)}
}

// measure takes the slowest call as the p99, which it is among fewer than a hundred.
func (j job) measure(calls []call) (f figures) {
	for _, c := range calls {
		if c.Error == "" {
			f.success += 1 / float64(len(calls))
		}
		f.p99 = max(f.p99, c.Seconds)
	}
	for _, m := range j.mocks {
		f.amplification += float64(m.Counts().Attempts) / float64(len(calls))
	}
	return f
}

// route runs every job at once in one interpreter, which gets none of this process's environment.
func route(t *testing.T, jobs []job, byPort map[string]upstream) [][]call {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	plan, err := json.Marshal(map[string]any{"jobs": jobs, "upstreams": byPort})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	python := exec.CommandContext(ctx, filepath.Join(cache, "drover-conformance", "python", "bin", "python"), "-I", "testdata/route.py")
	var stderr bytes.Buffer
	python.Env, python.Stdin, python.Stderr = []string{"HOME=" + t.TempDir()}, bytes.NewReader(plan), &stderr
	output, err := python.Output()
	require.NoError(t, err, "run conformance/setup.sh if LiteLLM is missing\n%s", &stderr)
	var routed struct {
		Version string   `json:"version"`
		Calls   [][]call `json:"calls"`
	}
	require.NoError(t, json.Unmarshal(output, &routed))
	require.Equal(t, "1.82.6", routed.Version)
	return routed.Calls
}

func TestTheRouterAndTheReadingOfItsFileAgree(t *testing.T) {
	jobs, byPort := make([]job, len(trials)), map[string]upstream{}
	for i, tr := range trials {
		jobs[i] = tr.start(t, byPort)
	}
	for i, calls := range route(t, jobs, byPort) {
		t.Run(trials[i].name, func(t *testing.T) {
			routed, read := jobs[i].measure(calls), trials[i].simulate(t, jobs[i])
			t.Logf("LiteLLM, drover: success %.3f, %.3f; amplification %.2f, %.2f; p99 %.1f s, %.1f s",
				routed.success, read.success, routed.amplification, read.amplification, routed.p99, read.p99)
			assert.InDelta(t, routed.success, read.success, 0.02, "success: %v", calls)
			assert.InEpsilon(t, routed.amplification, read.amplification, 0.05, "amplification: %v", calls)
			assert.InEpsilon(t, routed.p99, read.p99, 0.15, "p99: %v", calls)
		})
	}
}

package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rendering "github.com/yuin/goldmark/renderer/html"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"

	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/reports/metrics"
)

// In a closed loop calls are numbered with gaps, and with retries they end out of order.
const closedLoopWithFailures = `
duration: 5s
runs: 2
load: {clients: 20, think: {mean: 50ms}, bursts: [{at: 2s, calls: 100}]}
upstreams:
  primary:
    latency: {p50: 30ms, p99: 200ms}
    faults: [{status: 503, probability: 30%}, {kind: reset, probability: 5%}]
policies:
  retry: [retry: {max_retries: 1, base_delay: 200ms}]
  canned: [fallback: {to: [primary], degrade: true}]
expect:
  retry: [success_rate == 100%]
`

func simulateClosedLoop(t *testing.T, calls *rawlog.CallLog) *reports.Results {
	t.Helper()
	scenario, err := scenarios.Parse("loop.yaml", []byte(closedLoopWithFailures), scenarios.Options{})
	require.NoError(t, err)
	results, err := harness.Run(t.Context(), &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}, harness.Options{Engine: scenarios.Sim, Calls: calls})
	require.NoError(t, err)
	return results
}

func vegetaTool(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"tool", "vegeta"}, args...)...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(t, err, complaints.String())
	return out
}

func TestVegetaReportsAndPlotsOurCalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "calls.bin")
	log, err := rawlog.CreateCallLog(path)
	require.NoError(t, err)
	results := simulateClosedLoop(t, log)
	require.NoError(t, log.Commit())

	ours, longest := map[string]int{}, 0.0
	plot := string(vegetaTool(t, "plot", "-threshold", "0", path))
	for _, policy := range results.Scenarios[0].Policies {
		for _, run := range policy.Runs {
			for _, name := range []string{"calls", "succeeded", "outcome(503)", "degraded", "outcome(network)"} {
				ours[name] += int(run.Metrics.Get(metrics.Name(name)))
			}
			longest = max(longest, float64(run.Metrics["max"]))
			assert.Contains(t, plot, fmt.Sprintf("loop/sim/%s/%d: ERROR", policy.Name, run.Index))
		}
	}
	points := regexp.MustCompile(`\[[\d.]+(,(null|[\d.]+)){8}\]`).FindAllString(plot, -1)
	assert.Equal(t, ours["calls"], len(points), "every call is plotted")

	var theirs struct {
		Requests    int
		Success     float64
		StatusCodes map[string]int `json:"status_codes"`
		Latencies   struct{ Max time.Duration }
	}
	require.NoError(t, json.Unmarshal(vegetaTool(t, "report", "-type", "json", path), &theirs))
	require.Positive(t, ours["degraded"])
	assert.Equal(t, ours["calls"], theirs.Requests)
	assert.Equal(t, float64(ours["succeeded"])/float64(ours["calls"]), theirs.Success)
	assert.Equal(t, map[string]int{"200": ours["succeeded"], "503": ours["outcome(503)"], "0": ours["degraded"] + ours["outcome(network)"]}, theirs.StatusCodes)
	assert.InDelta(t, longest, theirs.Latencies.Max.Seconds(), 1e-6)
}

func TestNamesStayTextInRenderedMarkdown(t *testing.T) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rendering.WithUnsafe()))
	tag := regexp.MustCompile(`<[^>]*>`)
	results := simulateClosedLoop(t, nil)
	render := func(name string) string {
		s := &results.Scenarios[0]
		s.Name, s.Description, s.Command, s.Policies[0].Name, s.Expectations[0].Policy = name, name, name, name, name
		var source, page bytes.Buffer
		require.NoError(t, reports.Write(&source, results, reports.Markdown))
		require.NoError(t, markdown.Convert(source.Bytes(), &page))
		return strings.ReplaceAll(page.String(), "\u2060", "")
	}
	plainTags := tag.FindAllString(render("plain"), -1)
	for _, name := range []string{
		"<script>", "a|b", `a\|b`, `a\`, "=1+1", "ลองใหม่", "*a*", "_a_", "a_b_c", "__a__", "~~a~~", "`a`", "```", "[a](b)", "![a](b)", "&amp;", "<!--",
		"# a", "a #", "- a", "+ a", "1. a", "1) a", "---", "-- -", "===", "> a", "https://example.com", "www.example.com", "a@example.com", "[a]: b", "$a$",
	} {
		page := render(name)
		assert.Equal(t, plainTags, tag.FindAllString(page, -1), "%s added or removed markup", name)
		for _, element := range []string{"h3", "p", "td"} {
			var texts []string
			for _, found := range regexp.MustCompile(`<`+element+`\b[^>]*>([^<]*)</`).FindAllStringSubmatch(page, -1) {
				texts = append(texts, html.UnescapeString(found[1]))
			}
			assert.Contains(t, texts, name, element)
		}
	}
}

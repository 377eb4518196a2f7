package speed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// feature is a job at a size. In its scenario and its commands, SIZE stands for that.
type feature struct {
	name, load, layers string
	size               int
	// The job is a simulated run with these options, from the command line and from Go.
	options scenarios.Options
	// If timed is set, the job is that command instead. prepare is not timed.
	prepare, timed string
}

const (
	featureScenario = `
duration: 100s
load: {%s}
upstreams:
  primary:
    latency: {p50: 200ms, p99: 2s}
    token_delay: {mean: 20ms}
    faults: [{status: 503, probability: 10%%}, {status: 503, from: 30s, until: 40s}]
  backup: {latency: 300ms}
policies:
  p: [%s]`
	steady      = "rate: SIZE/s, clients: 50"
	retries     = "retry: {max_retries: 3}, timeout: 5s"
	inSimulator = "run scenario.yaml --engine sim"
)

var features = []feature{
	{name: "retries", size: 200, load: steady, layers: retries},
	{name: "streams", size: 200, load: steady + ", request: {stream: true}", layers: "retry: {}, timeout: {first_token: 3s, idle: 150ms}"},
	{name: "fallback", size: 200, load: steady, layers: "fallback: {to: [primary, backup]}, breaker: {}, timeout: 5s"},
	{name: "hedging", size: 200, load: steady, layers: "hedge: {after: 500ms}, timeout: 5s"},
	{name: "limiter", size: 200, load: steady, layers: "limiter: {rate: SIZE/s, algorithm: sliding, shared: true}, " + retries},
	{name: "classes", size: 200, load: steady + ", classes: {a: {share: 50%}, b: {share: 50%}}", layers: "by_class: {a: [" + retries + "]}"},
	{name: "balance", size: 200, load: steady, layers: "retry: {}, balance: {strategy: least_busy}, breaker: {}, timeout: 5s", options: set("upstreams.primary.replicas=12")},
	{name: "services", size: 200, load: steady, layers: retries, options: set("upstreams.primary.steps=[backup,backup]")},
	{name: "istio", size: 200, load: steady, layers: retries, options: policyOf("docs/examples/orders.yaml", "orders")},
	{name: "envoy", size: 200, load: steady, layers: retries, options: policyOf("internal/config/imported/testdata/envoy.yaml", "api")},
	{name: "resilience4j", size: 200, load: steady, layers: retries, options: policyOf("internal/config/resilience4j/testdata/application.yml", "orders")},
	{name: "litellm", size: 200, load: steady, layers: retries, options: policyOf("internal/config/litellm/testdata/gateway.yaml", "chat")},
	{name: "trace", size: 200, load: "clients: 50", layers: retries, options: set("replay={file: trace.csv, rows: requests, columns: {time: time, prompt_tokens: prompt_tokens, output_tokens: output_tokens}}")},
	{name: "margins", size: 20, load: steady, layers: retries, timed: "margins scenario.yaml"},
	{name: "calls file", size: 200, load: steady, layers: retries, timed: inSimulator + " --calls calls.jsonl --attempts attempts.csv"},
	{
		name: "report", size: 100, load: "rate: 5/s", layers: retries,
		prepare: inSimulator + " --runs SIZE --out a.json", timed: "report a.json --out a.html",
	},
	{
		name: "diff", size: 100, load: "rate: 5/s", layers: retries,
		prepare: inSimulator + " --runs SIZE --out a.json", timed: "diff a.json a.json",
	},
	{name: "tune", size: 20, load: steady, layers: retries, timed: "tune scenario.yaml --policy p --require success_rate>=50%"},
	{name: "start-up", size: 200, load: steady, layers: retries, timed: "check scenario.yaml"},
}

func set(change string) scenarios.Options { return scenarios.Options{Set: []string{change}} }

func policyOf(file, name string) scenarios.Options {
	path, _ := filepath.Abs(filepath.Join("../..", file)) // it fails only with no working directory
	return scenarios.Options{PoliciesFile: path, Only: []string{name}}
}

// BenchmarkFeatures times each feature at its usual size and at ten times that.
func BenchmarkFeatures(b *testing.B) {
	drover := build(b, droverPackage)
	for _, f := range features {
		b.Run(f.name+"/command", func(b *testing.B) {
			f.measure(b, func(size int) { command(b, drover, f.arguments(size)) }, drover)
		})
		if f.timed == "" {
			b.Run(f.name+"/go", func(b *testing.B) {
				f.measure(b, func(int) { runFromGo(b, f.options) }, drover)
			})
		}
	}
}

func (f feature) measure(b *testing.B, job func(size int), drover string) {
	b.Helper()
	rate := func(size int) float64 {
		b.Chdir(filepath.Dir(write(b, "scenario.yaml", sized(fmt.Sprintf(featureScenario, f.load, f.layers), size))))
		require.NoError(b, os.WriteFile("trace.csv", trace(size), 0o600))
		if f.prepare != "" {
			command(b, drover, strings.Fields(sized(f.prepare, size)))
		}
		began := time.Now()
		job(size)
		return 1 / time.Since(began).Seconds()
	}
	var usual, tenfold best
	for b.Loop() {
		usual.add(rate(f.size))
		tenfold.add(rate(10 * f.size))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(1000/usual), "ms")
	b.ReportMetric(float64(1000/tenfold), "ms-at-10x")
	b.ReportMetric(float64(usual/tenfold), "growth")
}

func sized(text string, size int) string { return strings.ReplaceAll(text, "SIZE", strconv.Itoa(size)) }

// trace has a row for each request of 100 s at a rate.
func trace(rate int) []byte {
	rows := []byte("time,prompt_tokens,output_tokens\n")
	for i := range 100 * rate {
		rows = fmt.Appendf(rows, "%.4f,%d,%d\n", 1.7e9+float64(i)/float64(rate), 100+i%900, 1+i%99)
	}
	return rows
}

func (f feature) arguments(size int) []string {
	arguments := strings.Fields(sized(cmp.Or(f.timed, inSimulator), size))
	for _, change := range f.options.Set {
		arguments = append(arguments, "--set", change)
	}
	if f.options.PoliciesFile != "" {
		arguments = append(arguments, "--policies", f.options.PoliciesFile, "--policy", f.options.Only[0])
	}
	return arguments
}

func command(b *testing.B, drover string, arguments []string) {
	b.Helper()
	output, err := exec.CommandContext(b.Context(), drover, arguments...).CombinedOutput()
	require.NoError(b, err, "%s", output)
}

func runFromGo(b *testing.B, options scenarios.Options) {
	b.Helper()
	selection, err := scenarios.Open([]string{"scenario.yaml"}, options)
	require.NoError(b, err)
	results, err := runner.Run(b.Context(), selection, runner.Options{Engine: scenarios.Sim})
	require.NoError(b, err)
	require.Positive(b, results.Scenarios[0].Policies[0].Metrics["attempts"])
}

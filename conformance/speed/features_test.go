package speed

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// feature is a command at a size. In its scenario and its arguments, SIZE stands for that, and ROOT for the checkout.
type feature struct {
	name, load, layers string
	size               int
	// prepare is not timed.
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
	{name: "retries", size: 200, load: steady, layers: retries, timed: inSimulator},
	{name: "streams", size: 200, load: steady + ", request: {stream: true}", layers: "retry: {}, timeout: {first_token: 3s, idle: 150ms}", timed: inSimulator},
	{name: "fallback", size: 200, load: steady, layers: "fallback: {to: [primary, backup]}, breaker: {}, timeout: 5s", timed: inSimulator},
	{name: "hedging", size: 200, load: steady, layers: "hedge: {after: 500ms}, timeout: 5s", timed: inSimulator},
	{name: "limiter", size: 200, load: steady, layers: "limiter: {rate: SIZE/s, algorithm: sliding, shared: true}, " + retries, timed: inSimulator},
	{name: "classes", size: 200, load: steady + ", classes: {a: {share: 50%}, b: {share: 50%}}", layers: "by_class: {a: [" + retries + "]}", timed: inSimulator},
	{name: "balance", size: 200, load: steady, layers: "retry: {}, balance: {strategy: least_busy}, breaker: {}, timeout: 5s", timed: inSimulator + " --set upstreams.primary.replicas=12"},
	{name: "services", size: 200, load: steady, layers: retries, timed: inSimulator + " --set upstreams.primary.steps=[backup,backup]"},
	{name: "istio", size: 200, load: steady, layers: retries, timed: inSimulator + " --policies ROOT/docs/examples/orders.yaml"},
	{name: "envoy", size: 200, load: steady, layers: retries, timed: inSimulator + " --policies ROOT/internal/config/imported/testdata/envoy.yaml --policy api"},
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
	{name: "tune", size: 30, load: "rate: 10/s", layers: retries, timed: "tune scenario.yaml --policy p --trials SIZE --require success_rate>=50%"},
	{name: "start-up", size: 200, load: steady, layers: retries, timed: "check scenario.yaml"},
}

// BenchmarkFeatures times each feature from the command line, at its usual size and at ten times that.
func BenchmarkFeatures(b *testing.B) {
	drover := build(b, droverPackage)
	for _, f := range features {
		b.Run(f.name, func(b *testing.B) {
			var usual, tenfold best
			for b.Loop() {
				usual.add(1 / f.time(b, drover, f.size).Seconds())
				tenfold.add(1 / f.time(b, drover, 10*f.size).Seconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(1000/usual), "ms")
			b.ReportMetric(float64(1000/tenfold), "ms-at-10x")
			b.ReportMetric(float64(usual/tenfold), "growth")
		})
	}
}

func (f feature) time(b *testing.B, drover string, size int) (took time.Duration) {
	b.Helper()
	root, err := filepath.Abs("../..")
	require.NoError(b, err)
	sized := strings.NewReplacer("SIZE", fmt.Sprint(size), "ROOT", root)
	folder := strings.TrimSuffix(write(b, "scenario.yaml", sized.Replace(fmt.Sprintf(featureScenario, f.load, f.layers))), "scenario.yaml")
	for _, arguments := range []string{f.prepare, f.timed} {
		if arguments == "" {
			continue
		}
		command := exec.CommandContext(b.Context(), drover, strings.Fields(sized.Replace(arguments))...)
		command.Dir = folder
		began := time.Now()
		output, err := command.CombinedOutput()
		took = time.Since(began)
		require.NoError(b, err, "%s", output)
	}
	return took
}

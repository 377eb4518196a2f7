package speed

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

// runLive returns the figures of a scenario's only policy, from the command line.
func runLive(b *testing.B, drover, scenario string) metrics.Values {
	b.Helper()
	output, err := exec.CommandContext(b.Context(), drover, "run", write(b, "scenario.yaml", scenario), "--format", "json").Output()
	require.NoError(b, err)
	var results reports.Results
	require.NoError(b, json.Unmarshal(output, &results))
	figures := results.Scenarios[0].Policies[0].Metrics
	require.Equal(b, metrics.Value(1), figures["success_rate"])
	return figures
}

// BenchmarkLiveEngine is 64 closed-loop clients with timeout, retry and breaker,
// beside stock vegeta against a bare handler.
func BenchmarkLiveEngine(b *testing.B) {
	drover, vegeta := build(b, droverPackage), build(b, vegetaPackage)
	targets := write(b, "targets", fmt.Sprintf("POST http://%s%s\nContent-Type: application/json\n@%s\n",
		servePeer(b, "bare", ""), route, write(b, "body.json", question)))
	var ours, peer best
	for b.Loop() {
		figures := runLive(b, drover, `
duration: 3s
load: {clients: 64, think: 0}
upstreams: {primary: {}}
policies: {guarded: [timeout: 30s, retry: {}, breaker: {}]}`)
		ours.add(float64(figures["calls"] / figures["elapsed"]))

		const pipeline = `"$0" attack -targets="$1" -duration=3s -rate=0 -max-workers=64 | "$0" report -type=json`
		output, err := exec.CommandContext(b.Context(), "sh", "-c", pipeline, vegeta, targets).Output()
		require.NoError(b, err)
		var stock struct{ Throughput, Success float64 }
		require.NoError(b, json.Unmarshal(output, &stock))
		require.Equal(b, 1.0, stock.Success)
		peer.add(stock.Throughput)
	}
	report(b, "requests/s", ours, peer)
}

// BenchmarkHarnessDelay is what a call takes beyond the upstream's 10 ms, at 1,000 calls a second.
func BenchmarkHarnessDelay(b *testing.B) {
	drover := build(b, droverPackage)
	var figures metrics.Values
	for b.Loop() {
		figures = runLive(b, drover, `
duration: 10s
load: {rate: 1000/s}
upstreams: {primary: {latency: 10ms}}
policies: {guarded: [timeout: 30s, retry: {}, breaker: {}]}`)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(figures["p50"])*1000-10, "ms-added-to-p50")
	b.ReportMetric(float64(figures["p99"])*1000-10, "ms-added-to-p99")
}

// BenchmarkOpenStreams keeps some 5,500 streams open, each of which takes 5 s and sends 4 chunks a second.
func BenchmarkOpenStreams(b *testing.B) {
	drover := build(b, droverPackage)
	var figures metrics.Values
	for b.Loop() {
		figures = runLive(b, drover, `
duration: 8s
load: {rate: 1100/s, request: {stream: true, output_tokens: 20}}
upstreams: {primary: {latency: 250ms, token_delay: 250ms}}
policies: {guarded: [timeout: {first_token: 2s, idle: 2s}]}`)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(figures["peak_open_calls"]), "open-streams")
	b.ReportMetric(float64(figures["ttft_p99"])*1000-250, "ms-added-to-ttft_p99")
}

var wrkRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

func wrk(b *testing.B, address string) float64 {
	b.Helper()
	return wrkPost(b, address+route, question, 3*time.Second)
}

func wrkPost(b *testing.B, target, body string, length time.Duration) float64 {
	b.Helper()
	script := write(b, "post.lua", fmt.Sprintf("wrk.method = 'POST'\nwrk.headers['Content-Type'] = 'application/json'\nwrk.body = '%s'\n", body))
	output, err := exec.CommandContext(b.Context(), "wrk", "-t1", "-c64", "-d"+length.String(), "-s", script, "http://"+target).Output()
	require.NoError(b, err)
	require.NotContains(b, string(output), "Non-2xx")
	require.Regexp(b, wrkRate, string(output))
	rate, err := strconv.ParseFloat(string(wrkRate.FindSubmatch(output)[1]), 64)
	require.NoError(b, err)
	return rate
}

// BenchmarkMock is "drover mock" under wrk, beside a bare handler, alone and behind Toxiproxy.
func BenchmarkMock(b *testing.B) {
	mock := serve(b, exec.Command(build(b, droverPackage), "mock", write(b, "scenario.yaml", "upstreams: {primary: {}}")))
	bare := servePeer(b, "bare", "")
	for _, peer := range []struct{ name, address string }{{"bare handler", bare}, {"toxiproxy", servePeer(b, "toxiproxy", bare)}} {
		b.Run(peer.name, func(b *testing.B) {
			var ours, theirs best
			for b.Loop() {
				ours.add(wrk(b, mock))
				theirs.add(wrk(b, peer.address))
			}
			report(b, "requests/s", ours, theirs)
		})
	}
}

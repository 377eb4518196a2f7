package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/drovertest"
)

// againstNginx sends 60 calls a second to three replicas, of which one has the given fault: once through
// nginx, whose servers have the given options, and once through layers. Each replica has a port, as nginx needs.
func againstNginx(t *testing.T, duration, fault, serverOptions string, tries int, layers string) (nginx, ours *reports.Policy) {
	t.Helper()
	n := startNginx(t,
		"server 127.0.0.1:9101 max_fails=0;", fmt.Sprintf("server 127.0.0.1:9101 %[1]s; server 127.0.0.1:9102 %[1]s;", serverOptions),
		"server 127.0.0.1:9102 max_fails=0 backup;", fmt.Sprintf("server 127.0.0.1:9103 %s;", serverOptions),
		"proxy_buffering", fmt.Sprintf("proxy_next_upstream_tries %d; proxy_buffering", tries))
	s := drovertest.Run(t, n.write(t, "replicas.yaml", fmt.Sprintf(`
duration: %s
load: {rate: 60/s, arrival: uniform, clients: 1}
upstreams:
  primary: {listen: 127.0.0.1:9101, latency: 1ms}
  bad: {listen: 127.0.0.1:9102, latency: 1ms, faults: [%s]}
  third: {listen: 127.0.0.1:9103, latency: 1ms}
policies:
  nginx: [via: http://127.0.0.1:9100]
  ours: [retry: {max_retries: %d, base_delay: 0}, balance: {to: [primary, bad, third]}, %s]
expect:
  ours: [calls == nginx.calls]`, duration, fault, tries-1, layers))).Scenarios[0]
	require.Empty(t, s.Problems)
	nginx, ours = s.Policy("nginx"), s.Policy("ours")
	for _, p := range []*reports.Policy{nginx, ours} {
		t.Logf("%s: success %.4f, amplification %.4f, attempts %v, %v (bad) and %v", p.Name, p.Metrics[metrics.SuccessRate], p.Metrics[metrics.Amplification],
			attemptsAt(p, "primary"), attemptsAt(p, "bad"), attemptsAt(p, "third"))
	}
	return nginx, ours
}

func attemptsAt(p *reports.Policy, upstream string) float64 {
	return float64(p.Upstreams[upstream][metrics.Attempts])
}

func TestNginxAndBalanceShareOutCallsAlike(t *testing.T) {
	nginx, ours := againstNginx(t, "1s", "status: 503", "max_fails=0", 1, "timeout: 5s")
	for _, p := range []*reports.Policy{nginx, ours} {
		assert.Equal(t, metrics.Values{"ok": 40, "503": 20}, p.Outcomes, p.Name)
		assert.Equal(t, []float64{20, 20, 20}, []float64{attemptsAt(p, "primary"), attemptsAt(p, "bad"), attemptsAt(p, "third")}, p.Name)
	}
}

func TestNginxAndBalanceRetryAtAnotherReplica(t *testing.T) {
	nginx, ours := againstNginx(t, "1s", "status: 503", "max_fails=0", 2, "timeout: 5s")
	assert.Equal(t, metrics.Values{"ok": 60}, nginx.Outcomes)
	assert.Equal(t, nginx.Outcomes, ours.Outcomes)
	assert.InEpsilon(t, float64(nginx.Metrics[metrics.Amplification]), float64(ours.Metrics[metrics.Amplification]), 0.05)
}

// nginx counts fail_timeout in whole seconds of the wall clock, so 1s keeps a server out for one to two.
const (
	nginxEjects   = "max_fails=3 fail_timeout=1s"
	breakerEjects = "breaker: {failure_threshold: 3, open_for: 1500ms, half_open_max_calls: 1, success_threshold: 1}"
)

func TestNginxAndABreakerEjectTheBadReplica(t *testing.T) {
	nginx, ours := againstNginx(t, "2500ms", "status: 503", nginxEjects, 2, breakerEjects)
	for _, p := range []*reports.Policy{nginx, ours} {
		assert.Equal(t, metrics.Values{"ok": 150}, p.Outcomes, p.Name)
		assert.InDelta(t, 4, attemptsAt(p, "bad"), 1, "%s: three failures, and one probe", p.Name)
		assert.InDelta(t, 75, attemptsAt(p, "third"), 10, "%s: the others share its calls", p.Name)
	}
}

func TestNginxAndABreakerTakeBackAReplicaThatHeals(t *testing.T) {
	nginx, ours := againstNginx(t, "3s", "{status: 503, until: 800ms}", nginxEjects, 2, breakerEjects)
	for _, p := range []*reports.Policy{nginx, ours} {
		assert.Equal(t, metrics.Values{"ok": 180}, p.Outcomes, p.Name)
		assert.InDelta(t, 183, float64(p.Metrics[metrics.Attempts]), 1, p.Name)
		// It gets 20 calls a second, from between 1.1s and 2.2s on.
		assert.InDelta(t, 30, attemptsAt(p, "bad"), 13, p.Name)
	}
}

package conformance

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/drovertest"
)

// nginxExample is the example of docs/gateways.md, moved to free ports.
type nginxExample struct {
	folder string
	ports  *strings.Replacer
}

// startNginx runs the example's configuration, with pairs of old and new text changed, until the test ends.
func startNginx(t *testing.T, changes ...string) *nginxExample {
	t.Helper()
	var pairs []string
	var held []net.Listener
	for _, address := range []string{"127.0.0.1:9100", "127.0.0.1:9101", "127.0.0.1:9102", "127.0.0.1:9103"} {
		spare, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		pairs, held = append(pairs, address, spare.Addr().String()), append(held, spare)
	}
	for _, spare := range held {
		spare.Close()
	}
	n := &nginxExample{folder: t.TempDir(), ports: strings.NewReplacer(pairs...)}
	config := n.write(t, "nginx.conf", strings.NewReplacer(changes...).Replace(gatewayExample(t, "nginx.conf")))

	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // Debian's, which is not on an ordinary user's path
	}
	// With no master there is one process, and killing it leaves nothing behind.
	nginx := exec.Command(program, "-p", n.folder, "-c", config, "-e", "stderr", "-g", "daemon off; master_process off; error_log stderr crit;")
	nginx.Stderr = t.Output()
	require.NoError(t, nginx.Start(), "install nginx")
	t.Cleanup(func() {
		assert.NoError(t, nginx.Process.Kill())
		assert.ErrorContains(t, nginx.Wait(), "killed")
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", pairs[1])
		return err == nil && conn.Close() == nil
	}, 10*time.Second, 10*time.Millisecond)
	return n
}

func gatewayExample(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", "docs", "examples", "gateway", name))
	require.NoError(t, err)
	return string(text)
}

func (n *nginxExample) write(t *testing.T, name, text string) string {
	path := filepath.Join(n.folder, name)
	require.NoError(t, os.WriteFile(path, []byte(n.ports.Replace(text)), 0o600))
	return path
}

func TestNginxFailsOverAsAFallbackDoes(t *testing.T) {
	scenario := startNginx(t).write(t, "gateway.yaml", gatewayExample(t, "gateway.yaml"))
	s := drovertest.Run(t, scenario, drovertest.Expect("nginx",
		"attempts(primary) == 200", "attempts(backup) == in-the-client.attempts(backup)",
		"succeeded(primary) == in-the-client.succeeded(primary)", "succeeded(backup) == in-the-client.succeeded(backup)")).Scenarios[0]
	assert.Empty(t, s.Problems)
	assert.Equal(t, "7 passed", wording.Score(&s))
}

// Each case has two turns, so nginx's idle connections to the first turn's mock are dead in the second.
func TestNginxAmplifiesAsItsConfigurationImplies(t *testing.T) {
	fourServers := []string{"keepalive 16;", strings.Repeat("server 127.0.0.1:9101 max_fails=0;", 2) + "keepalive 16;"}
	idempotentOnly := []string{" non_idempotent;", ";"}
	for name, c := range map[string]struct {
		changes         []string
		fault, load     string
		primary, backup metrics.Value // attempts for each call
		outcome         metrics.Name
	}{
		"every server in turn": {fourServers, "status: 503", "", 3, 1, "503"},
		"at most three tries":  {append([]string{"proxy_buffering", "proxy_next_upstream_tries 3; proxy_buffering"}, fourServers...), "status: 503", "", 3, 0, "503"},
		"an unlisted status":   {nil, "status: 500", "", 1, 0, "500"},
		"a POST is sent once":  {idempotentOnly, "status: 503", "", 1, 0, "503"},
		"a GET is not":         {idempotentOnly, "status: 503", ", targets: get.txt", 1, 1, "503"},
		"resets":               {nil, "kind: reset", "", 1, 1, "502"},
		"its own timeout":      {[]string{"proxy_buffering", "proxy_read_timeout 200ms; proxy_buffering"}, "kind: timeout", "", 1, 1, "504"},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNginx(t, c.changes...)
			n.write(t, "get.txt", "GET http://shop.example/items?page=2")
			s := drovertest.Run(t, n.write(t, "down.yaml", `
load: {bursts: {at: 0, calls: 20}`+c.load+`}
upstreams:
  primary: {listen: 127.0.0.1:9101, api: plain, faults: {`+c.fault+`}}
  backup: {listen: 127.0.0.1:9102, api: plain, faults: {`+c.fault+`}}
policies:
  nginx: [via: http://127.0.0.1:9100]
  retried: [retry: {max_retries: 1, base_delay: 1ms}, via: http://127.0.0.1:9100]`)).Scenarios[0]
			assert.Empty(t, s.Problems)
			for policy, times := range map[string]metrics.Value{"nginx": 1, "retried": 2} {
				p := s.Policy(policy)
				assert.Equal(t, metrics.Values{c.outcome: 20}, p.Outcomes, policy)
				assert.Equal(t, times*(c.primary+c.backup), p.Metrics["amplification"], policy)
				assert.Equal(t, times*c.backup, p.Upstreams["backup"]["amplification"], policy)
			}
		})
	}
}

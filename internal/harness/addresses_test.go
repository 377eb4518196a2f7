package harness

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/scenarios"
)

// checkAddresses does no I/O, so nothing is sent and no name is looked up even if it fails.
func TestOtherHostsNeedTheFlag(t *testing.T) {
	parse := func(upstream, policy, more string) (*scenarios.Scenario, error) {
		text := "load: {calls: 1}\nupstreams: {primary: {" + upstream + "}}\npolicies: {p: [" + policy + "]}\n" + more
		return scenarios.Parse("s.yaml", []byte(text), scenarios.Options{})
	}
	for _, c := range [][2]string{
		{"", "via: 'http://gateway.invalid'"},
		{"", "via: 'https://localhost.invalid:8443/v1'"},
		{"", "via: 'http://127.0.0.1.invalid'"},
		{"", "via: 'http://192.0.2.1'"},
		{"", "via: 'http://[2001:db8::1]'"},
		{"", "fallback: {to: [primary, {upstream: primary, with: [via: 'http://gateway.invalid']}]}"},
		{"listen: ':9100'", ""},
		{"listen: '0.0.0.0:9100'", ""},
	} {
		scenario, err := parse(c[0], c[1], "")
		require.NoError(t, err)
		require.ErrorContains(t, CheckAddresses(scenario, false), "pass --allow-remote", c)
		require.NoError(t, CheckAddresses(scenario, true), c)
	}
	for _, url := range []string{"http://localhost:1", "http://127.0.0.2", "http://[::1]:1"} {
		scenario, err := parse("", "via: '"+url+"'", "")
		require.NoError(t, err)
		require.NoError(t, CheckAddresses(scenario, false), url)
	}
	_, err := parse("", "", "allow_remote: true")
	require.ErrorContains(t, err, "unknown key")
	_, err = parse("", "via: {url: 'http://gateway.invalid', allow_remote: true}", "")
	require.ErrorContains(t, err, "unknown key")
}

package policies_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

const overBoth = "balance: {to: [primary, backup]}"

func hostsOf(base *scriptedBase) (hosts []string) {
	for _, request := range base.requests {
		hosts = append(hosts, request.URL.Host)
	}
	return hosts
}

func TestABalanceSendsAnUnsafeRequestOnceAndWithoutForeignCredentials(t *testing.T) {
	transport, base := twoProviders(t, "[retry: {base_delay: 0}, "+overBoth+", breaker]", replyWith(503, ""))
	for range 2 {
		request := requestOf(t, "POST", "http://primary.test/v1/orders", "{}")
		request.Header.Set("Authorization", "hush")
		require.NoError(t, fetch(transport, request).err)
	}
	assert.ElementsMatch(t, []string{"primary.test", "backup.test"}, hostsOf(base))
	for _, request := range base.requests {
		want := http.Header{"Authorization": {"hush"}, "X-Primary-Key": {"hush"}}
		if request.URL.Host == "backup.test" {
			want = http.Header{"Api-Key": {"its-own"}}
		}
		assert.Equal(t, want, request.Header)
	}
	assert.Len(t, transport.Health(), 2)
}

func TestAMemberThatWouldLoseTheQueryIsPassedOver(t *testing.T) {
	transport, base := twoProviders(t, overBoth, replyWith(200, "{}"))
	for range 2 {
		require.NoError(t, fetch(transport, requestOf(t, "GET", "http://primary.test/v1/orders?id=7", "")).err)
	}
	assert.Equal(t, []string{"primary.test", "primary.test"}, hostsOf(base))
}

func TestATransportRefusesLayersThatWouldDoNothing(t *testing.T) {
	config := policies.TransportConfig{Upstreams: map[string]policies.Upstream{"east": {BaseURL: "http://east.test"}}}
	_, err := policies.NewTransport(policies.Policy{policies.NewBalance()}, config)
	require.ErrorContains(t, err, "balance lists no members")
	_, err = policies.NewTransport(policies.Policy{policies.NewByUpstream(policies.NamedLayers{Name: "eats"})}, config)
	assert.ErrorContains(t, err, "by_upstream.eats: is not among TransportConfig.Upstreams")
}

package harness_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/scenarios"
)

func TestShardsShareTheLimitOnForwarding(t *testing.T) {
	t.Parallel()
	g := newRealService(t)
	text := "runs: 3\nload: {calls: 10, clients: 1}\nupstreams: {primary: {api: plain, proxy: '" + g.URL + "'}}\npolicies: {p: []}"
	for index, sum := range []int64{8, 12} {
		results, err := g.try(t, harness.Options{MaxForwarded: 12, Shard: &harness.Shard{Index: index, Count: 2}}, text)
		require.NoError(t, err)
		assert.Equal(t, sum, g.requests.Load())
		assert.Contains(t, strings.Join(results.Scenarios[0].Problems, ""), "this shard's share of --max-forwarded 12")
	}
	_, err := g.try(t, harness.Options{MaxForwarded: 1, Shard: &harness.Shard{Index: 1, Count: 2}}, text)
	require.NoError(t, err)
	assert.EqualValues(t, 12, g.requests.Load(), "a share of none is not an absent limit")
}

func TestAServiceThatIsStartingReachesTheRealOneWithinTheLimit(t *testing.T) {
	t.Parallel()
	g := newRealService(t)
	service, err := harness.ParseService(g.URL, false)
	require.NoError(t, err)
	var bodies []string
	service.Start = func(_ context.Context, _ *scenarios.Scenario, _ string, addresses []string) (live.Process, error) {
		for range 2 {
			response, err := (&http.Client{Transport: g.proxy.Transport}).Get("http://" + addresses[0] + "/settings") //nolint:noctx // the mock ends it
			require.NoError(t, err)
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			bodies = append(bodies, string(body))
		}
		return nil, errors.New("it has no settings")
	}
	results, err := g.try(t, harness.Options{Service: service, MaxForwarded: 1},
		"load: {calls: 1}\nupstreams: {primary: {api: plain, proxy: '"+g.URL+"', faults: [{status: 503}]}}\npolicies: {p: []}")
	require.NoError(t, err)
	assert.Equal(t, "<p>hunter2</p>", bodies[0])
	assert.EqualValues(t, 1, g.requests.Load())
	assert.Contains(t, strings.Join(results.Scenarios[0].Problems, ""), "--max-forwarded 1 was reached")
}

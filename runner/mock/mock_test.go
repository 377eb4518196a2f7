package mock_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

func TestAClientIsServedCountedAndJudged(t *testing.T) {
	scenario, err := scenarios.Parse("test", []byte(`
upstreams: {primary: {api: plain, faults: [{status: 503, first: 1}]}}
expect: {client: [success_rate == 100%, amplification == 2]}`), scenarios.Options{Serving: true})
	require.NoError(t, err)
	_, err = mock.Start(scenario, mock.Options{Listen: "no port"})
	require.ErrorContains(t, err, "not an address")

	served, err := mock.Start(scenario, mock.Options{})
	require.NoError(t, err)
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, served.URL()+"/orders", nil)
		require.NoError(t, err)
		request.Header.Set("X-Drover-Call", "1")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode)
	}
	assert.EqualValues(t, 2, served.Counts().Attempts)

	results, err := served.Stop()
	require.NoError(t, err)
	assert.True(t, results.Passed)
	assert.Equal(t, 2, results.Judged)
}

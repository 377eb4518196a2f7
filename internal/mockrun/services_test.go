package mockrun

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

func TestAServiceTakesItsStepsForAnOutsideClient(t *testing.T) {
	mock := serve(t, `
upstreams:
  primary: {api: plain, replicas: 3, steps: [{upstream: llm, times: 2}, db], faults: [{status: 503, replicas: [3]}]}
  llm: {}
  db: {faults: [{kind: refuse, first: 1}]}`, DefaultLimits)
	post := func(replica string) int {
		status, _ := mock.do(http.MethodPost, "/", "", "X-Drover-Call", "1", server.ReplicaHeader, replica)
		return status
	}
	assert.Equal(t, http.StatusMisdirectedRequest, post("4"))
	assert.Equal(t, http.StatusBadGateway, post("1"))
	mock.Reset()
	assert.Equal(t, []int{503, 502, 200}, []int{post("3"), post("1"), post("2")})

	seen := client(mock.results())
	assert.Equal(t, metrics.Values{"ok": 1}, seen.Outcomes)
	assert.Equal(t, metrics.Value(9.0/4), seen.Metrics[metrics.Amplification])
	assert.Equal(t, metrics.Value(2), seen.Upstreams["llm"][metrics.Amplification])
	require.Len(t, seen.System.Hops, 3)
	toLLM := seen.System.Hops[1]
	assert.Equal(t, []metrics.Value{4, 2, 0}, []metrics.Value{toLLM.Attempts, toLLM.Repeats, toLLM.Retries})
}

func TestServicesHaveTheLayersOfTheFirstOrTheChosenPolicy(t *testing.T) {
	const text = `
upstreams:
  primary: {api: plain, steps: [db]}
  db: {faults: [{status: 503, first: 1}]}
policies:
  today: {client: [timeout: 1ns], services: {primary: [retry: {base_delay: 1ms}]}}
  bare: []`
	for _, c := range []struct {
		only   []string
		name   string
		status int
	}{{nil, "today", http.StatusOK}, {[]string{"bare"}, "bare", http.StatusBadGateway}} {
		scenario, err := scenarios.Parse("test", []byte(text), scenarios.Options{Serving: true, Only: c.only})
		require.NoError(t, err)
		m, err := Start(scenario, Options{}, DefaultLimits)
		require.NoError(t, err)
		mock := served{m, t, &http.Transport{}}
		assert.Equal(t, c.status, mock.status())
		assert.Contains(t, tableWords(t, mock.results()), `the layers of the policy "`+c.name+`"`)
	}
	_, err := scenarios.Parse("test", []byte(text), scenarios.Options{Serving: true, Only: []string{"other"}})
	require.ErrorContains(t, err, "unknown policy")
	_, err = scenarios.Parse("test", []byte(upstream("")+"\npolicies: {a: []}"), scenarios.Options{Serving: true, Only: []string{"a"}})
	require.ErrorContains(t, err, "chooses the layers of services")
}

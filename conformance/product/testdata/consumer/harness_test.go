package consumer

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/runner/drovertest"
	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

const firstAttemptFails = `
load: {calls: 20}
upstreams:
  primary:
    faults: [{status: 503, first: 1}]
`

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(path, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type refusing struct{}

var errOpen = errors.New("the breaker is open")

func (refusing) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOpen }

func TestAClientOfYourOwn(t *testing.T) {
	retrying := func() http.RoundTripper {
		return clientOf("retry: {base_delay: 1ms}", policies.TransportConfig{}).Transport
	}
	results := drovertest.RunYAML(t, firstAttemptFails, drovertest.Engine(scenarios.Live),
		drovertest.Client("mine", retrying),
		drovertest.Policy("shut", policies.NewTimeout(5*time.Second), &live.Client{
			New: func() http.RoundTripper { return refusing{} },
			Classify: func(err error) policies.Outcome {
				if errors.Is(err, errOpen) {
					return policies.BreakerOpen
				}
				return policies.OK
			},
		}),
		drovertest.Expect("mine", "success_rate > shut.success_rate", "amplification == 2"),
		drovertest.Expect("shut", "outcome(breaker_open) == 20"))
	equal(t, "succeeded", float64(results.Scenarios[0].Policy("mine").Metrics["succeeded"]), 20)
}

func TestLayersInBothEngines(t *testing.T) {
	registerSecondChance()
	results := drovertest.RunYAML(t, firstAttemptFails+"policies: {in-yaml: [second_chance: {pause: 1ms}]}",
		drovertest.Policy("in-go", &secondChance{}), drovertest.Engine(scenarios.Both))
	equal(t, "the entries", len(results.Scenarios), 2)
	for _, scenario := range results.Scenarios {
		for _, policy := range scenario.Policies {
			equal(t, scenario.Engine+" "+policy.Name, float64(policy.Metrics["attempts"]), 40)
		}
	}
}

func TestTheOptionsOfRun(t *testing.T) {
	results := drovertest.Run(t, "flapping", drovertest.Engine(scenarios.Sim),
		drovertest.PoliciesFile(file(t, "mine.yaml", "policies: {one: [timeout: 1s], two: [timeout: 2s]}")),
		drovertest.Only("two"), drovertest.Set("duration=3s"), drovertest.Seed(7), drovertest.Runs(2))
	equal(t, "passed", results.Passed, true)
	equal(t, "the policies", len(results.Scenarios[0].Policies), 1)
	equal(t, "p99 is known", results.Scenarios[0].Policy("two").Metrics["p99"] > 0, true)
}

func TestARunOutsideATestAndItsReport(t *testing.T) {
	var options scenarios.Options
	options.AddPolicy("mine", policies.Policy{policies.NewTimeout(30 * time.Second), policies.NewRetry()})
	options.AddExpectations("mine", "success_rate == 100%")
	selection := must(scenarios.Open([]string{file(t, "first.yaml", firstAttemptFails)}, options))
	var results *reports.Results = must(runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Sim}))
	equal(t, "passed", results.Passed, true)

	var page strings.Builder
	must(results, reports.Write(&page, results, reports.HTML))
	equal(t, "the page is HTML", strings.Contains(page.String(), "<html"), true)
}

func TestTheMockFromGo(t *testing.T) {
	selection := must(scenarios.Open([]string{file(t, "first.yaml", firstAttemptFails)}, scenarios.Options{Serving: true}))
	server := must(mock.Start(selection.Scenarios[0], mock.Options{}))
	request := must(http.NewRequest(http.MethodPost, server.URL()+"/v1/chat/completions", strings.NewReader(`{"model":"m","messages":[]}`)))
	request.Header.Set("X-Drover-Call", "1")
	equal(t, "the status", statusOf(clientOf("retry: {base_delay: 1ms}", policies.TransportConfig{}).Do(request)), 200)
	equal(t, "the attempts", server.Counts().Attempts, 2)
	equal(t, "the calls", float64(server.Counts().Calls), 1)
	equal(t, "succeeded", float64(must(server.Stop()).Scenarios[0].Policy("client").Metrics["succeeded"]), 1)
}

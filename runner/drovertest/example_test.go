package drovertest_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/runner/drovertest"
	"github.com/drover/drover/scenarios"
)

// exampleT stands in for the *testing.T of a test of yours.
type exampleT struct{}

func (exampleT) Helper()                           {}
func (exampleT) Context() context.Context          { return context.Background() }
func (exampleT) Logf(string, ...any)               {}
func (exampleT) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

var t exampleT

const firstAttemptFails = `
load: {calls: 20}
upstreams:
  primary:
    faults: [{status: 503, first: 1}]
`

// twice is a client of your own, which tries once more after a 503.
type twice struct{ base http.RoundTripper }

func (c twice) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.base.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusServiceUnavailable {
		return response, err
	}
	response.Body.Close()
	again := request.Clone(request.Context())
	if again.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	return c.base.RoundTrip(again)
}

func ExampleClient() {
	drovertest.RunYAML(t, firstAttemptFails,
		drovertest.Client("mine", func() http.RoundTripper { return twice{&http.Transport{}} }),
		drovertest.Expect("mine", "success_rate == 100%", "amplification < 1.5"))
	// Output: inline (live): mine: expected amplification < 1.5: measured 2
}

func ExampleRun() {
	breaker := policies.NewBreaker()
	breaker.OpenFor = policies.Duration(100 * time.Millisecond)

	results := drovertest.Run(t, "flapping", drovertest.Engine(scenarios.Sim),
		drovertest.Policy("mine", policies.NewTimeout(time.Second), breaker),
		drovertest.Expect("mine", "success_rate > open-5s.success_rate"))
	fmt.Println(results.Passed, results.Scenarios[0].Policy("mine").Metrics["calls"])
	// Output: true 600
}

// secondChance is a layer of your own, which tries a failed call once more after a pause.
type secondChance struct {
	Pause policies.Duration `json:"pause"`
}

func (*secondChance) Kind() string { return "second_chance" }

func (s *secondChance) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		result := next.Do(call)
		if !result.Committed && policies.Transient().Has(result) && call.Sleep(s.Pause.Std()) == policies.WaitElapsed {
			return next.Do(call)
		}
		return result
	})
}

func init() { policies.Register(func() policies.Layer { return new(secondChance) }) }

func ExampleRunYAML() {
	results := drovertest.RunYAML(t, firstAttemptFails+`
policies:
  in-yaml: [second_chance: {pause: 1ms}]
`,
		drovertest.Policy("in-go", &secondChance{}),
		drovertest.Engine(scenarios.Both))
	for _, scenario := range results.Scenarios {
		for _, policy := range scenario.Policies {
			fmt.Println(scenario.Engine, policy.Name, policy.Metrics["succeeded"], policy.Metrics["attempts"])
		}
	}
	// Output:
	// live in-yaml 20 40
	// live in-go 20 40
	// sim in-yaml 20 40
	// sim in-go 20 40
}

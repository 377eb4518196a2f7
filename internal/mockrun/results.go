package mockrun

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/internal/version"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// stop returns the results, with an expectation for the command if there was one.
func (m *Mock) stop(command *ending) (*document.Results, error) {
	m.close()
	s := m.session.Load()
	s.lock.Lock()
	defer s.lock.Unlock()
	summary, err := s.summary()
	if err != nil {
		return nil, err
	}
	scenario, err := s.describe()
	if err != nil {
		return nil, err
	}
	scenario.Policies = []document.Policy{harness.Pool(scenarios.OutsideClient, []document.Run{{Seed: scenario.Seed, Whole: summary}}, false)}
	scenario.Valid, scenario.Partial = len(s.refusals) == 0, command != nil && command.interrupted
	scenario.Problems = slices.Concat(s.problems(), s.caveats())
	scenario.Expectations = harness.Judge(&scenario, m.scenario.Claims, false)
	if unserved := s.server.Unserved(); len(unserved) > 0 {
		scenario.Expectations = append(scenario.Expectations, document.Expectation{
			Policy: scenarios.OutsideClient, Text: "the mock serves every request", Status: document.Failed,
			Value: metrics.NoData(), Bound: metrics.NoData(), Reason: fmt.Sprintf("it could not serve %d: %s", unserved.Total(), unserved),
		})
	}
	if command != nil {
		scenario.Expectations = append(scenario.Expectations, command.expectation())
		scenario.Command += harness.CommandPlaceholder
	}
	results := &document.Results{Format: document.FormatVersion, Version: version.String(), Scenarios: []document.Scenario{scenario}}
	harness.Conclude(results)
	return results, nil
}

func (s *session) summary() (*metrics.Summary, error) {
	s.calls.Close()
	summary, err := s.recorder.Finish(s.calls.Last)
	if err != nil {
		return nil, err
	}
	summary.Metrics[metrics.FutileRetries] = metrics.Value(s.calls.Violations.Futile)
	summary.Metrics[metrics.InstantRetries] = metrics.Value(s.calls.Violations.Instant)
	unknown := s.unknown()
	if !s.started {
		// A client that sent its requests elsewhere must not pass as one that caused no trouble.
		unknown.Add(facts.EveryMatch, whyNoAttempts)
	}
	if summary.MayCollapse() && s.mock.scenario.CapacityDependsOnTokens() {
		unknown.Add(facts.UpstreamCapacity, whyCapacity)
	}
	unknown.Forget(summary, s.mock.scenario.Wanted())
	return summary, nil
}

// problems lists what makes the run invalid.
func (s *session) problems() (problems []string) {
	for _, why := range slices.Sorted(maps.Keys(s.refusals)) {
		if cause := s.refusals[why]; cause != nil {
			why += ": " + cause.Error()
		}
		problems = append(problems, "the mock turned requests away, as "+why)
	}
	return problems
}

// loadEnd is just after the last that was seen of the client.
func (s *session) loadEnd() time.Duration {
	return s.calls.Last.Truncate(time.Millisecond) + time.Millisecond
}

// describe draws the faults over the time that the client was there, whatever the scenario's duration.
func (s *session) describe() (document.Scenario, error) {
	m := s.mock
	described, err := harness.Describe(m.scenario, document.Mock)
	if err != nil {
		return described, err
	}
	served := *m.scenario
	served.Duration = units.Duration(s.loadEnd())
	asServed, err := harness.Describe(&served, document.Mock)
	described.Stage, described.Runs, described.Command = asServed.Stage, 1, harness.Command(m.scenario, document.Mock, m.options.Read)
	described.Windows = nil
	if !s.started {
		described.Duration = 0
		return described, err
	}
	for _, window := range asServed.Windows {
		if at, changed := s.changed[window.Upstream]; changed {
			if window.From >= at.Seconds() {
				continue
			}
			if end := metrics.Value(at.Seconds()); !(window.Until <= end) {
				window.Until = end
			}
		}
		described.Windows = append(described.Windows, window)
	}
	return described, err
}

// caveats lists what a reader must know about a run that is valid.
func (s *session) caveats() (caveats []string) {
	if !s.started {
		caveats = append(caveats, "NO ATTEMPTS: no request reached an upstream's API. Is the client's base URL the mock's?")
	} else if len(s.changed) == 0 && !s.wasShut {
		caveats = append(caveats, s.mock.scenario.LateFaultWarnings(s.loadEnd())...)
	}
	for _, policy := range s.mock.scenario.Policies {
		caveats = append(caveats, fmt.Sprintf("The services had the layers of the policy %q. Choose another with --policy.", policy.Name))
	}
	caveats = append(caveats, s.calls.Caveats(s.unknown())...)
	for _, upstream := range slices.Sorted(maps.Keys(s.changed)) {
		caveats = append(caveats, fmt.Sprintf("The faults of %s were replaced through the control API, first at %s.",
			upstream, s.changed[upstream].Round(time.Millisecond)))
	}
	return caveats
}

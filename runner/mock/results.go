package mock

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/internal/version"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// stop returns the results, which tell of the command too if there was one.
func (m *Mock) stop(command *ending) (*reports.Results, error) {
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
	scenario.Policies = []reports.Policy{runner.Pool(scenarios.OutsideClient, []reports.Run{{Seed: scenario.Seed, Whole: summary}}, false)}
	scenario.Valid, scenario.Partial = len(s.problems) == 0, command != nil && command.interrupted
	scenario.Problems = slices.Concat(s.problems, s.caveats())
	scenario.Expectations = runner.Judge(&scenario, m.scenario.Claims, false)
	if command != nil {
		scenario.Expectations = append(scenario.Expectations, command.expectation())
	}
	results := &reports.Results{Format: reports.FormatVersion, Version: version.String(), Scenarios: []reports.Scenario{scenario}}
	runner.Conclude(results)
	return results, nil
}

func (s *session) summary() (*metrics.Summary, error) {
	l := s.ledger
	l.closeAll()
	summary, err := s.recorder.Finish(l.last)
	if err != nil {
		return nil, err
	}
	summary.Metrics["futile_retries"], summary.Metrics["instant_retries"] = metrics.Value(l.manners.futile), metrics.Value(l.manners.instant)
	doubts := l.verdict()
	if !s.started {
		// A client that went elsewhere must not pass for one that caused no trouble.
		doubts.raise(everyTie, whyNoAttempts)
	}
	doubts.erase(summary, s.mock.scenario.Wanted())
	return summary, nil
}

// describe draws the faults over the time that the client was there, whatever the scenario's duration.
func (s *session) describe() (reports.Scenario, error) {
	m := s.mock
	described, err := runner.Describe(m.scenario, reports.Mock)
	if err != nil {
		return described, err
	}
	served := *m.scenario
	served.Duration = units.Duration(s.ledger.last.Truncate(time.Millisecond) + time.Millisecond)
	asServed, err := runner.Describe(&served, reports.Mock)
	described.Stage, described.Runs, described.Command = asServed.Stage, 1, runner.Command(m.scenario, reports.Mock, m.options.Read)
	if described.Windows = nil; !s.started {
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

// caveats lists what a reader must know about figures that are sound.
func (s *session) caveats() (caveats []string) {
	if !s.started {
		caveats = append(caveats, "NO ATTEMPTS: no request reached an upstream's API. Is the client's base URL the mock's?")
	}
	if doubts := s.ledger.verdict(); s.ledger.tiedByBody && doubts[repeats] == "" {
		caveats = append(caveats, "A request that had failed and came again is counted as a retry, since nothing else ties this client's attempts. "+
			"If new calls can repeat a request, "+naming+".")
	}
	if restarts := s.ledger.restarts; restarts > 0 {
		caveats = append(caveats, fmt.Sprintf("%d of the calls had the body of one that had failed, and are counted as new since the SDK said so. "+
			"If they are retries that the program makes around the SDK, %s.", restarts, naming))
	}
	for _, upstream := range slices.Sorted(maps.Keys(s.changed)) {
		caveats = append(caveats, fmt.Sprintf("The faults of %s were replaced through the control API, first at %s.",
			upstream, s.changed[upstream].Round(time.Millisecond)))
	}
	return caveats
}

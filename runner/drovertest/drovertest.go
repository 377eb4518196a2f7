// Package drovertest runs drover's scenarios from go test, against an
// http.RoundTripper of your own or against policies made in Go.
//
//	func TestClientSurvivesAnOutage(t *testing.T) {
//		drovertest.Run(t, "testdata/outage.yaml",
//			drovertest.Client("mine", newTransport),
//			drovertest.Expect("mine", "success_rate >= 99%", "amplification < 1.5"))
//	}
//
// The table is logged, and each expectation that does not hold fails the test with the value that was measured.
package drovertest

import (
	"context"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// T is what this package uses of a *testing.T or a *testing.B.
type T interface {
	Helper()
	Context() context.Context
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Run runs a scenario, named as for "drover run": a file, a folder, a built-in name, or "all".
// Bad input and an invalid run end the test at once.
func Run(t T, scenario string, options ...Option) *reports.Results {
	t.Helper()
	return run(t, options, func(read scenarios.Options) (*scenarios.Selection, error) {
		return scenarios.Open([]string{scenario}, read)
	})
}

// RunYAML is [Run] for the text of a scenario, indented with spaces. Files that it names are found from the working folder.
func RunYAML(t T, text string, options ...Option) *reports.Results {
	t.Helper()
	return run(t, options, func(read scenarios.Options) (*scenarios.Selection, error) {
		// A raw string often ends with the tabs before its closing quote.
		scenario, err := scenarios.Parse("inline", []byte(strings.TrimRight(text, "\t")), read)
		if err != nil {
			return nil, err
		}
		entries, err := scenario.Entries()
		return &scenarios.Selection{Scenarios: entries, Options: read}, err
	})
}

func run(t T, options []Option, open func(scenarios.Options) (*scenarios.Selection, error)) *reports.Results {
	t.Helper()
	var s settings
	for _, option := range options {
		option(&s)
	}
	if s.hasClient && s.run.Engine == "" {
		s.run.Engine = scenarios.Live
	}
	selection, err := open(s.read)
	if err != nil {
		t.Fatalf("drover: %v", err)
		return nil
	}
	for _, warning := range selection.Warnings {
		t.Logf("drover: %s", warning)
	}
	ctx, cancel := contextOf(t)
	defer cancel()
	results, err := runner.Run(ctx, selection, s.run)
	var table strings.Builder
	if err == nil {
		replayByTest(t, results)
		err = reports.Write(&table, results, reports.Table)
	}
	if err != nil {
		t.Fatalf("drover: %v", err)
		return nil
	}
	t.Logf("\n%s", table.String())
	for i := range results.Scenarios {
		s.judge(t, &results.Scenarios[i])
	}
	return results
}

// replayByTest replaces each scenario's "drover run" command, which would lack what was given in Go.
func replayByTest(t T, results *reports.Results) {
	command := []string{"go", "test"}
	if test, ok := t.(interface{ Name() string }); ok {
		command = append(command, "-run", "^"+regexp.QuoteMeta(test.Name())+"$")
	}
	for i := range results.Scenarios {
		results.Scenarios[i].Command = shellescape.QuoteCommand(command)
	}
}

// contextOf ends a little before go test's timeout, which would give a stack dump in place of the figures.
func contextOf(t T) (context.Context, context.CancelFunc) {
	const margin = 2 * time.Second
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, set := timed.Deadline(); set && time.Until(deadline) > 2*margin {
			return context.WithDeadline(t.Context(), deadline.Add(-margin))
		}
	}
	return context.WithCancel(t.Context())
}

func (s *settings) judge(t T, scenario *reports.Scenario) {
	t.Helper()
	name := scenario.Name + " (" + scenario.Engine + ")"
	switch {
	case !scenario.Valid:
		t.Fatalf("%s: the run is invalid: %s", name, strings.Join(scenario.Problems, "; "))
		return
	case len(scenario.NotRun) > 0:
		t.Fatalf("%s: %s", name, scenario.NotRun[0])
		return
	case scenario.Partial:
		t.Fatalf("%s: the run was cut short; if calls hang, give the policy a timeout or the scenario a drain", name)
		return
	}
	// Those given in Go come last. One that is skipped would pass in silence, so it fails.
	firstInGo := len(scenario.Expectations) - s.expectations
	for i, e := range scenario.Expectations {
		if e.Status == document.Failed || e.Status == document.NotJudged && i >= firstInGo {
			t.Errorf("%s: %s: expected %s: %s", name, e.Policy, e.Text, wording.Measured(scenario, e))
		}
	}
}

package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/junit"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// writeCSV writes a row for each margin of each policy, or for each cell of a sweep.
func (r *Result) writeCSV(w io.Writer) error {
	rows := [][]string{{"scenario", "policy", "margin", "unit", "status", "value", "low", "high", "fails_at", "holds_again_at", "gave_way", "command"}}
	if len(r.Scenarios) > 0 && r.Scenarios[0].isSweep() {
		rows[0] = slices.Concat(
			[]string{"scenario", "policy"}, slicex.Map(r.Scenarios[0].Axes, func(axis Axis) string { return escape.Formula(axis.Path) }),
			[]string{"state", "runs", "agreeing_runs", "success_rate", "amplification", "p99", "gave_way", "command"})
	}
	for _, s := range r.Scenarios {
		for _, p := range s.Policies {
			add := func(parts ...[]string) {
				rows = append(rows, slices.Concat(words(s.Name, p.Name), slices.Concat(parts...)))
			}
			for _, c := range p.Cells {
				add(words(c.Values...), []string{string(c.State), strconv.Itoa(s.Runs), strconv.Itoa(c.Agreeing)},
					numbers(c.SuccessRate, c.Amplification, c.P99), words(c.GaveWay, c.Command))
			}
			for _, margin := range All {
				if m, ok := p.Details[margin.Name]; ok {
					add(words(string(margin.Name), string(margin.Unit), string(m.Status)), m.csvCells())
				}
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (m Margin) csvCells() []string {
	failsAt, again, failure := metrics.NoData(), metrics.NoData(), Failure{GaveWay: m.Reason}
	if m.Failure != nil {
		failsAt, failure = metrics.Value(m.Failure.At), *m.Failure
	}
	if m.HoldsAgainAt > 0 {
		again = metrics.Value(m.HoldsAgainAt)
	}
	return append(numbers(m.Value, m.Low, m.High, failsAt, again), words(failure.GaveWay, failure.Command)...)
}

func words(texts ...string) []string { return slicex.Map(texts, escape.Formula) }

func numbers(values ...metrics.Value) []string { return slicex.Map(values, wording.CSVNumber) }

// writeJUnit writes a suite for each scenario, with a test case for each expectation.
func (r *Result) writeJUnit(w io.Writer) error {
	report := junit.Report{Name: "drover margins"}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		cases := slicex.Map(s.Expectations, s.junitCase)
		if r.Partial {
			cases = append(cases, junit.Case{Name: "the search is whole", Error: &junit.Message{Message: r.Conclusion()}})
		} else if len(cases) == 0 {
			cases = append(cases, junit.Case{Name: "an expectation is judged", Skipped: &junit.Message{Message: "no --expect was given"}})
		}
		report.AddSuite(s.Name+" (margins)", cases)
	}
	for _, skipped := range r.Skipped {
		report.AddSuite(skipped.Name, []junit.Case{{Name: "the scenario runs", Skipped: &junit.Message{Message: skipped.Reason}}})
	}
	return report.Write(w)
}

func (s *Scenario) junitCase(e document.Expectation) junit.Case {
	c := junit.Case{Name: e.Policy + ": " + e.Text}
	switch e.Status {
	case document.Failed:
		c.Failure = &junit.Message{Message: e.Measured()}
		if failure := s.policy(e.Policy).Details[metrics.Name(e.Metric)].Failure; failure != nil {
			c.Failure.Details = text.Join("\n", failure.GaveWay, failure.Command)
		}
	case document.NotJudged:
		c.Skipped = &junit.Message{Message: e.Measured()}
	default:
		c.Output = e.Measured()
	}
	return c
}

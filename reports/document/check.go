package document

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/metrics"
)

// largest is far beyond any real figure, and keeps sums and squares finite.
const largest = 1e30

// check finds what no run could have written. The renderers rely on it.
func (r *Results) check() error {
	if shard := r.Shard; shard != nil && (shard.Index < 0 || shard.Index >= shard.Count) {
		return fmt.Errorf("there is no shard %d of %d", shard.Index, shard.Count)
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if err := s.check(); err != nil {
			return fmt.Errorf("scenario %q: %w", s.Name, err)
		}
		if r.Passed && s.Trouble() != "" {
			return fmt.Errorf("they say that they passed, but scenario %q did not", s.Name)
		}
	}
	return nil
}

func (s *Scenario) check() error {
	if !slices.Contains([]string{Live, Sim, Mock}, s.Engine) {
		return fmt.Errorf("unknown engine %q", s.Engine)
	}
	if s.Runs < 0 || !plausible(s.Duration) {
		return errors.New("its runs or its duration are out of range")
	}
	seen := map[string]bool{}
	for i := range s.Policies {
		p := &s.Policies[i]
		if seen[p.Name] {
			return fmt.Errorf("policy %q is there twice", p.Name)
		}
		seen[p.Name] = true
		if err := p.check(s.Runs); err != nil {
			return fmt.Errorf("policy %q: %w", p.Name, err)
		}
	}
	for _, e := range s.Expectations {
		if e.Status != Passed && e.Status != Failed && e.Status != NotJudged {
			return fmt.Errorf("expectation %q has the unknown status %q", e.Text, e.Status)
		}
	}
	return nil
}

func (p *Policy) check(runs int) error {
	problems := []error{checkSummary(&p.Summary)}
	for _, name := range slicex.SortedKeys(p.Noise.Metrics) {
		values := p.Noise.Metrics[name]
		if len(values) != len(p.Noise.Seeds) || slices.ContainsFunc(values, func(v metrics.Value) bool { return v.Known() && !plausible(float64(v)) }) {
			return fmt.Errorf("the noise runs' values of %s do not fit their seeds", name)
		}
	}
	for i, run := range p.Runs {
		if run.Index < 0 || run.Index >= runs || i > 0 && run.Index <= p.Runs[i-1].Index {
			return fmt.Errorf("run %d is out of order, or not one of the scenario's %d", run.Index, runs)
		}
		problems = append(problems, checkValues(run.Metrics))
		if run.Whole != nil {
			problems = append(problems, checkSummary(run.Whole))
		}
	}
	return cmp.Or(problems...)
}

func checkSummary(s *metrics.Summary) error {
	if len(s.Metrics) == 0 {
		return errors.New("it has no metrics")
	}
	problems := []error{checkValues(s.Metrics), checkValues(s.Outcomes), checkValues(s.Answers), checkTimeline(s.Timeline)}
	for _, family := range []map[string]metrics.Values{s.Upstreams, s.Classes, s.Spans} {
		for _, name := range slicex.SortedKeys(family) {
			problems = append(problems, checkValues(family[name]))
		}
	}
	for _, latencies := range s.Histograms {
		problems = append(problems, checkHistogram(latencies.OK), checkHistogram(latencies.Other),
			checkHistogram(latencies.Unfinished), checkHistogram(latencies.FirstContent))
	}
	return cmp.Or(problems...)
}

func checkValues(values metrics.Values) error {
	for _, name := range slicex.SortedKeys(values) {
		value, metric := values[name], metrics.Lookup(name)
		isShare := metric != nil && (metric.Unit == metrics.Share || metric.Unit == metrics.Verdict)
		if value.Known() && !plausible(float64(value)) || isShare && value > 1 {
			return fmt.Errorf("%s cannot be %g", name, value)
		}
	}
	calls, parts := values.Get(metrics.Calls), values.Get(metrics.Succeeded)+values.Get(metrics.Degraded)+values.Get(metrics.Failed)
	if math.Abs(float64(calls-parts)) > 1e-6*float64(calls) {
		return fmt.Errorf("there were %g calls, but %g succeeded, were degraded or failed", calls, parts)
	}
	return nil
}

func checkHistogram(h metrics.Histogram) error {
	if len(h.Values) != len(h.Counts) || !slices.IsSorted(h.Values) || !plausible(h.Min) || !plausible(h.Max) || h.Min > h.Max ||
		slices.ContainsFunc(h.Counts, isNoCount) || slices.ContainsFunc(h.Values, func(v float64) bool { return !plausible(v) }) {
		return errors.New("a histogram's values and counts do not fit together")
	}
	return nil
}

func checkTimeline(t *metrics.Timeline) error {
	if t == nil {
		return nil
	}
	counts := [][]int64{t.Calls, t.Succeeded}
	for _, u := range t.Upstreams {
		counts = append(counts, u.FirstTries, u.Repeats, u.PeakRPS, u.PeakRetryRPS, u.Queue)
		if u.Served != nil {
			counts = append(counts, u.Served)
		}
	}
	if t.OpenCalls != nil {
		counts = append(counts, t.OpenCalls)
	}
	if t.BreakersOpen != nil || t.BreakersHalfOpen != nil {
		counts = append(counts, t.BreakersOpen, t.BreakersHalfOpen)
	}
	steps := len(t.Calls)
	if t.Step < 1e-6 || !plausible(t.Step) || len(t.OKP50) != steps || len(t.OKP99) != steps ||
		slices.ContainsFunc(counts, func(series []int64) bool { return len(series) != steps || slices.ContainsFunc(series, isNoCount) }) {
		return errors.New("the timeline's series do not fit together")
	}
	return nil
}

func plausible(x float64) bool { return x >= 0 && x <= largest }

func isNoCount(n int64) bool { return n < 0 || n > 1<<48 }

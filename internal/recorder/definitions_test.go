package recorder_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// These tests work each figure out from its definition, with every record at hand and no care for speed.

func count[Record any](records []Record, test func(*Record) bool) (n float64) {
	for i := range records {
		if test(&records[i]) {
			n++
		}
	}
	return n
}

func within(at, from, length time.Duration) bool { return at >= from && at < from+length }

func isRepeat(a *recorder.Attempt) bool { return a.Number > 1 }

func anyAttempt(*recorder.Attempt) bool { return true }

// arrivals counts the chosen attempts in any stretch of time.
func (h *history) arrivals(choose func(*recorder.Attempt) bool) func(from, length time.Duration) float64 {
	var times []time.Duration
	for i := range h.attempts {
		if choose(&h.attempts[i]) {
			times = append(times, h.attempts[i].Arrived)
		}
	}
	slices.Sort(times)
	return func(from, length time.Duration) float64 {
		first, _ := slices.BinarySearch(times, from)
		last, _ := slices.BinarySearch(times, from+length)
		return float64(last - first)
	}
}

func (h *history) dueIn(from, length time.Duration) float64 {
	return count(h.calls, func(c *recorder.Call) bool { return within(c.Due, from, length) })
}

func (h *history) peak(choose func(*recorder.Attempt) bool) (peak float64) {
	in, end := h.arrivals(choose), h.end()
	for at := time.Duration(0); at <= end; at += 10 * ms {
		peak = max(peak, 10*in(at, 100*ms))
	}
	return peak
}

func poissonTail(atLeast, mean float64) (chance float64) {
	for k := atLeast; k < atLeast+500 && mean > 0; k++ {
		logFactorial, _ := math.Lgamma(k + 1)
		chance += math.Exp(k*math.Log(mean) - mean - logFactorial)
	}
	return chance
}

func (h *history) herd() bool {
	waited := h.arrivals(func(a *recorder.Attempt) bool { return isRepeat(a) || a.HeldBack })
	end := h.end()
	for _, width := range []time.Duration{10 * ms, 100 * ms} {
		for at := -width; at <= end; at += 10 * ms {
			inside := waited(at, width)
			earlier, later := waited(at-5*width, 5*width)/5, waited(at+width, 5*width)/5
			around := (waited(at-5*width, 11*width) - inside) / 10
			if inside >= 10 && inside >= 3*around && poissonTail(inside, around) < 1e-9 && poissonTail(inside, max(earlier, later)) < 1e-4 &&
				h.outrunsCalls(at, width) {
				return true
			}
		}
	}
	return false
}

func (h *history) outrunsCalls(at, width time.Duration) bool {
	var rate float64
	near := min(at, h.plan.Duration)
	for from := max(0, near-2*second).Truncate(second); from <= near+2*second; from += second {
		rate = max(rate, h.dueIn(from, second))
	}
	expected := rate * width.Seconds()
	for n := 1; n < 10; n++ {
		nth := count(h.attempts, func(a *recorder.Attempt) bool {
			return a.Number == n && (n > 1 || a.HeldBack) && within(a.Arrived, at, width)
		})
		if nth > 0 && nth >= 2*expected && poissonTail(nth, expected) < 1e-6 {
			return true
		}
	}
	return false
}

func (h *history) peakAmplification() (peak float64) {
	amplification := func(from, until time.Duration) float64 {
		return count(h.attempts, func(a *recorder.Attempt) bool { return within(a.Due, from, until-from) }) / h.dueIn(from, until-from)
	}
	var previous, from time.Duration
	for until := second; until <= h.plan.Duration; until += second {
		if h.dueIn(from, until-from) >= 20 {
			peak, previous, from = max(peak, amplification(from, until)), from, until
		}
	}
	return max(peak, amplification(previous, h.plan.Duration))
}

func (h *history) storm() bool {
	repeats, meanRate, inARow := h.arrivals(isRepeat), float64(len(h.calls))/h.plan.Duration.Seconds(), 0
	for at, end := time.Duration(0), h.end(); at <= end; at += second {
		if inARow++; repeats(at, second) < 0.75*max(h.dueIn(at, second), meanRate) {
			inARow = 0
		}
		calls := h.dueIn(at-4*second, 5*second)
		attempts := count(h.attempts, func(a *recorder.Attempt) bool { return within(a.Due, at-4*second, 5*second) })
		if inARow >= 5 || calls >= 20 && attempts >= 5*calls {
			return true
		}
	}
	return false
}

// collapse covers only the end of the load, since the histories are shorter than 30 s.
func (h *history) collapse() bool {
	from, length := h.plan.Duration-10*second, 10*second
	calls, attempts := h.dueIn(from, length), h.arrivals(anyAttempt)(from, length)
	succeeded := count(h.calls, func(c *recorder.Call) bool { return within(c.Due, from, length) && c.Outcome == policies.OK })
	capacity := 10 * h.plan.Capacity[0][0].Rate
	unfaulted := h.arrivals(func(a *recorder.Attempt) bool { return !a.Faulted })(from, length)
	return h.plan.Duration >= 20*second && succeeded < calls/2 && attempts >= 1.05*calls && unfaulted > attempts/2 &&
		calls <= capacity && attempts > capacity
}

func okLatencies(calls []recorder.Call) (latencies []float64) {
	for _, c := range calls {
		if c.Outcome == policies.OK {
			latencies = append(latencies, (c.Ended - c.Due).Seconds())
		}
	}
	slices.Sort(latencies)
	return latencies
}

func nearestRank(sorted []float64, permille int) float64 {
	return sorted[(len(sorted)*permille+999)/1000-1]
}

func fallsShort(group, before []recorder.Call, margin float64) bool {
	n0, n := float64(len(before)), float64(len(group))
	ok0, ok := float64(len(okLatencies(before))), float64(len(okLatencies(group)))
	share := (ok0 + ok) / (n0 + n)
	return ok0/n0-ok/n > margin+3*math.Sqrt(share*(1-share)*(1/n0+1/n))
}

func succeedsAsBefore(before, group []recorder.Call) bool {
	return !fallsShort(group, before, 0.05) && (len(okLatencies(group)) > 0 || len(group)*len(okLatencies(before)) <= 3*len(before))
}

func isAsQuickAsBefore(before, group []recorder.Call) bool {
	latencies := okLatencies(group)
	return len(latencies) > 0 && nearestRank(latencies, 500) <= 2*nearestRank(okLatencies(before), 500)
}

// recovery gives the time, or else the reason why there is none.
func (h *history) recovery(healthy func(before, group []recorder.Call) bool, takenTogether bool) (float64, string) {
	disturbed := h.plan.Disturbed
	var before []recorder.Call
	var groups [][]recorder.Call
	starts := []time.Duration{disturbed.Until}
	for _, c := range slices.SortedStableFunc(slices.Values(h.calls), func(a, b recorder.Call) int { return cmp.Compare(a.Due, b.Due) }) {
		switch last := len(groups) - 1; {
		case c.Due < disturbed.From:
			before = append(before, c)
		case c.Due < disturbed.Until:
		case last < 0:
			groups = append(groups, []recorder.Call{c})
		case len(groups[last]) >= 50 && c.Due >= starts[last]+second && c.Due > groups[last][len(groups[last])-1].Due:
			groups, starts = append(groups, []recorder.Call{c}), append(starts, c.Due)
		default:
			groups[last] = append(groups[last], c)
		}
	}
	if last := len(groups) - 1; last > 0 && len(groups[last]) < 50 {
		groups = append(groups[:last-1], append(groups[last-1], groups[last]...))
	}
	switch {
	case len(before) < 10:
		return math.NaN(), metrics.TooFewBefore
	case len(groups) == 0:
		return math.NaN(), metrics.NoneAfter
	}
	first := len(groups)
	for first > 0 && healthy(before, groups[first-1]) {
		first--
	}
	for i := first; i < len(groups); i++ {
		skipped, rest := slices.Concat(groups[first:i]...), slices.Concat(groups[i:]...)
		if !takenTogether || !fallsShort(rest, before, 0.005) && (i == first || fallsShort(skipped, rest, 0)) {
			return (starts[i] - disturbed.Until).Seconds(), ""
		}
	}
	return math.NaN(), metrics.NeverRecovered
}

func TestFiguresMatchTheirDefinitions(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(120) {
		h := randomHistory(seed)
		got := h.record(t)
		for name, want := range map[metrics.Name]bool{"herd": h.herd(), "storm": h.storm(), "collapse": h.collapse()} {
			require.Equal(t, want, got.Metrics[name] == 1, "%s with seed %d", name, seed)
			seen[fmt.Sprint(name, " ", want)]++
		}
		for name, healthy := range map[metrics.Name]func(before, group []recorder.Call) bool{"recovery": succeedsAsBefore, "latency_recovery": isAsQuickAsBefore} {
			want, why := h.recovery(healthy, name == metrics.Recovery)
			require.InDelta(t, want, float64(got.Metrics[name]), 1e-6, "%s with seed %d", name, seed)
			require.Equal(t, why, got.NoData[name], "%s with seed %d", name, seed)
			seen[fmt.Sprint(name, " ", want > 0, why)]++
		}
		latencies := okLatencies(h.calls)
		requireFigures(t, map[metrics.Name]float64{
			"peak_amplification": h.peakAmplification(),
			"downtime":           float64(len(h.calls)-len(latencies)) / (float64(len(h.calls)) / h.plan.Duration.Seconds()),
			"peak_rps":           h.peak(anyAttempt), "peak_retry_rps": h.peak(isRepeat),
			"success_rate": float64(len(latencies)) / float64(len(h.calls)), "amplification": float64(len(h.attempts)) / float64(len(h.calls)),
		}, got.Metrics)
		for name, permille := range map[metrics.Name]int{"ok_p50": 500, "ok_p90": 900, "ok_p95": 950, "ok_p99": 990, "ok_p999": 999, "ok_max": 1000} {
			if len(latencies) > 0 {
				require.InEpsilon(t, nearestRank(latencies, permille), float64(got.Metrics[name]), 0.01, "%s with seed %d", name, seed)
			}
		}
	}
	// Both sides of three verdicts, and five kinds of result for two recoveries.
	assert.Len(t, seen, 16, "the histories must reach every case: %v", seen)
}

package recorder_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

const (
	ms     = time.Millisecond
	second = time.Second

	unavailable policies.Outcome = 503
)

// history is every record of a run, which the tests write by hand or draw at random.
type history struct {
	plan     recorder.Plan
	calls    []recorder.Call
	attempts []recorder.Attempt
}

func newHistory(duration time.Duration) *history {
	return &history{plan: recorder.Plan{Upstreams: []string{"primary"}, Duration: duration, Detailed: true}}
}

// call adds a call with an attempt at each of the given times after it was due.
func (h *history) call(due, latency time.Duration, outcome policies.Outcome, attemptsAfter ...time.Duration) *recorder.Call {
	origin := recorder.Origin{Call: uint64(len(h.calls)), Due: due}
	for i, after := range attemptsAfter {
		h.attempts = append(h.attempts, recorder.Attempt{Origin: origin, Number: i + 1, Arrived: due + after, Ended: due + after, Outcome: outcome})
	}
	h.calls = append(h.calls, recorder.Call{Origin: origin, Sent: due, FirstContent: recorder.None, Ended: due + latency, Outcome: outcome})
	return &h.calls[len(h.calls)-1]
}

func (h *history) end() time.Duration {
	end := h.plan.Duration
	for _, call := range h.calls {
		end = max(end, call.Ended)
	}
	return end
}

// record plays the history to a recorder in order of time.
func (h *history) record(t testing.TB) *metrics.Summary {
	t.Helper()
	type event struct {
		at  time.Duration
		act func()
	}
	rec := recorder.New(h.plan)
	var events []event
	for i := range h.calls {
		events = append(events, event{h.calls[i].Due, func() { rec.CallDue(&h.calls[i]) }})
	}
	for i := range h.attempts {
		attempt := &h.attempts[i]
		events = append(events,
			event{attempt.Arrived, func() { rec.AttemptArrived(attempt) }}, event{attempt.Ended, func() { rec.AttemptEnded(attempt) }})
	}
	for i := range h.calls {
		events = append(events, event{h.calls[i].Ended, func() { rec.CallEnded(&h.calls[i]) }})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range events {
		e.act()
	}
	summary, err := rec.Finish(h.end())
	require.NoError(t, err)
	return summary
}

// randomHistory is a run with a spell of trouble, whose size and retries put it on either side of each verdict.
func randomHistory(seed uint64) *history {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...time.Duration) time.Duration { return choices[r.IntN(len(choices))] }
	h := newHistory(pick(8*second, 19*second, 20*second, 26*second))
	gap, grain := pick(15*ms, 40*ms, 200*ms), pick(1, 1, 250*ms)
	from, until := pick(100*ms, 3*second, 4*second), pick(5*second, 6500*ms, 30*second)
	h.plan.Disturbed = &recorder.Window{From: from, Until: until}
	sickUntil, slowUntil := until+pick(0, 2*second, 7*second, time.Hour), until+pick(0, 4*second, time.Hour)
	failing, faulted, retries := 0.3+0.7*r.Float64(), r.Float64(), r.IntN(8)
	delay, jitter := pick(0, 300*ms, second), pick(1, 50*ms, second)

	add := func(due time.Duration) {
		fails := r.Float64() < 0.03 || due >= from && due < sickUntil && r.Float64() < failing
		outcome, service, times := policies.OK, 20*ms+time.Duration(r.Int64N(int64(10*ms))), []time.Duration{0}
		if due >= from && due < slowUntil {
			service *= 4
		}
		for fails && len(times) <= retries {
			times = append(times, times[len(times)-1]+delay+time.Duration(r.Int64N(int64(jitter))))
		}
		if fails {
			outcome = unavailable
		}
		h.call(due, times[len(times)-1]+service, outcome, times...)
		for i := range times {
			attempt := &h.attempts[len(h.attempts)-1-i]
			attempt.Faulted, attempt.HeldBack = fails && r.Float64() < faulted, r.Float64() < 0.02
		}
	}
	for at := time.Duration(0); at < h.plan.Duration; at += time.Duration(r.ExpFloat64() * float64(gap)) {
		add(at.Truncate(grain))
	}
	for range r.IntN(2) * r.IntN(60) {
		add(from)
	}
	h.plan.Capacity = [][]recorder.Level{{{Rate: (0.7 + 2*r.Float64()) / gap.Seconds()}}}
	return h
}

// requireFigures checks figures exactly. NaN stands for no data.
func requireFigures(t *testing.T, want map[metrics.Name]float64, got metrics.Values) {
	t.Helper()
	for name, value := range want {
		require.InDelta(t, value, float64(got.Get(name)), 1e-9, name)
	}
}

var names = expect.Vocabulary{Upstreams: []string{"primary", "backup"}, Classes: []string{"chat", "batch"}}

package recorder_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
)

func TestTimelineIsTheSameHoweverOftenItWasFolded(t *testing.T) {
	for seed := range uint64(12) {
		h := randomHistory(seed)
		// One call ends, or falls due, long after the rest, and so folds what is already there.
		if late := time.Duration(seed*seed) * 7 * second; seed%2 == 0 {
			h.call(0, late, policies.TimedOut, 0)
		} else {
			h.call(late, ms, policies.OK, 0)
		}
		got := h.record(t).Timeline
		step, primary := time.Duration(got.Step*1000)*ms, got.Upstreams["primary"]
		require.LessOrEqual(t, len(got.Calls), 600)
		require.InDelta(t, h.end().Seconds(), got.Step*float64(len(got.Calls)), got.Step)

		all, repeats := h.arrivals(anyAttempt), h.arrivals(isRepeat)
		for i := range got.Calls {
			from := time.Duration(i) * step
			due := slices.DeleteFunc(slices.Clone(h.calls), func(c recorder.Call) bool { return !within(c.Due, from, step) })
			latencies := okLatencies(due)
			var peak, peakRepeats float64
			for at := from; at < from+step; at += 100 * ms {
				peak, peakRepeats = max(peak, 10*all(at, 100*ms)), max(peakRepeats, 10*repeats(at, 100*ms))
			}
			require.Equal(t,
				[]int64{int64(len(due)), int64(len(latencies)), int64(all(from, step) - repeats(from, step)), int64(repeats(from, step)), int64(peak), int64(peakRepeats)},
				[]int64{got.Calls[i], got.Succeeded[i], primary.FirstTries[i], primary.Repeats[i], primary.PeakRPS[i], primary.PeakRetryRPS[i]},
				"seed %d, step %d", seed, i)
			var open, served int64
			for _, call := range h.calls {
				if call.Due < from+step && call.Ended > from+step {
					open++
				}
				if within(call.Due, from, step) && call.Outcome == policies.OK && call.Upstream == 0 {
					served++
				}
			}
			require.Equal(t, open, got.OpenCalls[i], "seed %d, step %d", seed, i)
			if len(got.Upstreams) > 1 {
				require.Equal(t, served, primary.Served[i], "seed %d, step %d", seed, i)
			}
			require.Equal(t, len(latencies) > 0, got.OKP99[i].Known())
			if len(latencies) > 0 {
				require.InEpsilon(t, nearestRank(latencies, 500), float64(got.OKP50[i]), 0.07)
				require.InEpsilon(t, nearestRank(latencies, 990), float64(got.OKP99[i]), 0.07)
			}
		}
	}
}

func TestASpikeShowsInTheTimelineOfADay(t *testing.T) {
	h := newHistory(24 * time.Hour)
	for range 500 {
		h.call(13*time.Hour, ms, policies.OK, 0)
	}
	got := h.record(t).Timeline
	assert.EqualValues(t, 5000, got.Upstreams["primary"].PeakRPS[int(13*3600/got.Step)])
}

func TestQueueKeepsItsLevelAndItsHighestThroughFolding(t *testing.T) {
	rec := recorder.New(newHistory(second).plan)
	rec.QueueChanged(0, 210*ms, 9)
	rec.QueueChanged(0, 220*ms, 4)
	rec.QueueChanged(0, 850*ms, 0)
	rec.QueueChanged(0, 99900*ms, 2)
	got, err := rec.Finish(100200 * ms)
	require.NoError(t, err)
	queue := got.Timeline.Upstreams["primary"].Queue
	assert.Equal(t, 0.2, got.Timeline.Step)
	assert.Equal(t, []int64{0, 9, 4, 4, 4, 0}, queue[:6])
	assert.Equal(t, []int64{0, 2, 2}, queue[498:])
}

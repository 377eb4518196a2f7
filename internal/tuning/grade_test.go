package tuning

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/reports/metrics"
)

// largeRuns returns an evaluator that requires 99.9%, and what makes a trial whose runs of 270,000 calls had some success rates.
func largeRuns(t *testing.T) (*evaluator, func(rates ...metrics.Value) *trial) {
	p := openProblem(t, 1, tunespec.Tune{Require: []string{"success_rate >= 99.9%"}}, filesOf(t, coin+steady)...)
	return &evaluator{Problem: p, divisors: []int{1}}, func(rates ...metrics.Value) *trial {
		made := &trial{}
		for _, rate := range rates {
			run := &metrics.Summary{Metrics: metrics.Values{metrics.Calls: 270_000, metrics.SuccessRate: rate, metrics.P99: 1}}
			made.Samples = append(made.Samples, []sample{p.goals[0].sample(run, nil, false)})
		}
		return made
	}
}

func TestTwoRunsThatAgreeByLuckLeaveNoRoomForChance(t *testing.T) {
	e, trialOf := largeRuns(t)
	by := criterion{deviations: usualDeviations, fullMarginAt: 2}
	// A run of this size varies by 0.006 points.
	assert.Equal(t, marginal, e.grade(trialOf(0.99910, 0.99911), by).tier)
	assert.Equal(t, safe, e.grade(trialOf(0.99930, 0.99931), by).tier)
}

func TestOneMissedRunDoesNotMakeANarrowWinnerSurer(t *testing.T) {
	e, trialOf := largeRuns(t)
	by := criterion{deviations: usualDeviations, fullMarginAt: 2}
	narrow, missesOnce := trialOf(0.99901, 0.99910, 0.99912, 0.99920), trialOf(0.99899, 0.99908, 0.99910, 0.99918)
	assert.False(t, e.isSurer(narrow, missesOnce, by))
	assert.True(t, e.isSurer(trialOf(0.9997, 0.9997, 0.9997, 0.9997), missesOnce, by))
	assert.True(t, e.isSurer(narrow, trialOf(0.99899, 0.99898, 0.99910, 0.99918), by))
}

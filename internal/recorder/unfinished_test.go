package recorder_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

func TestUnfinishedCallsRankLastForAnExpectation(t *testing.T) {
	for _, test := range []struct {
		unfinished int
		waited     time.Duration
		claim      string
		passed     bool
	}{
		{10, time.Minute, "p99 < 1s", true},
		{10, ms, "p99 < 1s", true},
		{11, ms, "p99 < 1s", false},
		{1, ms, "max < 1h", false},
		{400, time.Minute, "p50 < 1s", true},
	} {
		h := newHistory(second)
		for i := range 1000 {
			if i < test.unfinished {
				h.call(0, test.waited, policies.Unfinished)
			} else {
				h.call(0, 100*ms, policies.OK)
			}
		}
		claim, err := expect.Parse(test.claim, names)
		require.NoError(t, err)
		judgement := claim.Judge(metrics.Pool([]*metrics.Summary{h.record(t), h.record(t)}), nil)
		assert.Equal(t, test.passed, judgement.Passed, "%+v", test)
		assert.Equal(t, !test.passed, judgement.Unproven, "%+v", test)
	}
}

// withUnfinished returns a run of 1,000 calls that took 100 ms, but for some that had not ended after 10 s.
func withUnfinished(t *testing.T, unfinished int) *metrics.Summary {
	h := newHistory(second)
	for i := range 1000 {
		if i < unfinished {
			h.call(0, 10*second, policies.Unfinished)
		} else {
			h.call(0, 100*ms, policies.OK)
		}
	}
	return h.record(t)
}

func TestOnlyWhatUnfinishedCallsCouldRaiseIsALowerBound(t *testing.T) {
	summary := withUnfinished(t, 30)
	for name, want := range map[metrics.Name]bool{
		metrics.P50: false, metrics.P99: true, metrics.Max: true, metrics.Elapsed: true, metrics.OKP99: false, metrics.SuccessRate: false,
	} {
		figure := summary.Figure(name.Ref())
		assert.Equal(t, want, figure.IsLowerBound(), name)
		assert.Equal(t, want, !figure.Exact().Known(), name)
	}
	assert.Equal(t, "≥10s", summary.Figure(metrics.P99.Ref()).Format(metrics.Seconds))
}

func TestALowerBoundProvesNothingOnEitherSide(t *testing.T) {
	hanging, slow := withUnfinished(t, 30), withUnfinished(t, 0)
	slow.Metrics[metrics.P99] = 60
	for _, c := range []struct {
		own, rival *metrics.Summary
		text       string
		passed     bool
	}{
		{slow, hanging, "p99 > other.p99", false},
		{hanging, slow, "p99 < other.p99", false},
		{hanging, hanging, "p99 == other.p99", false},
		{hanging, hanging, "p99 >= other.p99", false},
		{slow, hanging, "p99 < 7 * other.p99", true},
		{hanging, slow, "p99 > 0.1 * other.p99", true},
		{hanging, nil, "p99 between 1s and 1h", false},
		{hanging, nil, "elapsed < 1h", false},
		{hanging, nil, "p50 < 1s", true},
	} {
		e, err := expect.Parse(c.text, expect.Vocabulary{Policies: []string{"other"}})
		require.NoError(t, err)
		judgement := e.Judge(c.own, c.rival)
		assert.Equal(t, c.passed, judgement.Passed, c.text)
		assert.Equal(t, !c.passed, strings.Contains(judgement.Reason, "only a lower bound"), c.text)
	}
}

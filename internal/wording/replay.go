package wording

import (
	"slices"
	"time"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// answerIn is [Answer] for a report. The entry of a replay first says whether its ranking holds with the other cause too.
func answerIn(r *document.Results, s *document.Scenario) string {
	i := slices.IndexFunc(r.Scenarios, func(other document.Scenario) bool {
		return s.Cause != "" && other.Cause != "" && other.Engine == s.Engine &&
			(other.Name == s.Name+document.OverloadSuffix || s.Name == other.Name+document.OverloadSuffix)
	})
	if i < 0 || len(s.Policies) < 2 || !s.Valid || s.Partial {
		return Answer(s)
	}
	other, here := &r.Scenarios[i], "With "+causeNames[s.Cause]+": "+Answer(s)
	switch ours, theirs := leaderNames(s), leaderNames(other); {
	case !other.Valid || other.Partial:
		return here
	case compare.Rank(s, metrics.SuccessRate).Undecided:
		return here
	case compare.Rank(other, metrics.SuccessRate).Undecided:
		return "No policy wins yet, because there are too few runs to tell which leads with " + causeNames[other.Cause] + "; " + moreRuns + ". " + here
	case !slices.Equal(ours, theirs):
		return "No policy wins, because the lead depends on why the recorded calls failed; set replay.cause if you know. " + here
	case len(ours) == 1 && hasWideLead(s) != hasWideLead(other):
		return "No policy wins, because with one cause " + ours[0] + " leads by under a point; set replay.cause if you know why the recorded calls failed. " + here
	case len(ours) == 1:
		return ours[0] + " succeeded most often with both causes. " + here
	}
	return here
}

// hasWideLead reports whether the best policy is a point ahead of the next. Under an overload,
// a policy that is no help in the incident can still gain a little from the few errors around it.
func hasWideLead(s *document.Scenario) bool {
	ranking := compare.Rank(s, metrics.SuccessRate)
	return len(ranking.Behind) > 0 && ranking.Leaders[0].Metrics.Get(metrics.SuccessRate)-ranking.Behind[0].Metrics.Get(metrics.SuccessRate) >= 0.01
}

var causeNames = map[string]string{"random": "random errors", "overload": "an overload"}

func leaderNames(s *document.Scenario) []string {
	return slices.Sorted(slices.Values(slicex.Map(compare.Rank(s, metrics.SuccessRate).Leaders, named)))
}

// wallClock writes the times of a replay as its file's own clock showed them.
type wallClock struct {
	start time.Time
	dated bool // whether the run is long enough for a time of day to come twice
}

const day = 24 * time.Hour

// wallClockOf returns nil if the scenario has no clock of its own.
func wallClockOf(s *document.Scenario) *wallClock {
	start, err := time.Parse(document.StartLayout, s.Start)
	if err != nil {
		return nil
	}
	return &wallClock{start: start, dated: s.Duration >= day.Seconds()}
}

// timeOfDay is the seconds from midnight to time 0.
func (c *wallClock) timeOfDay() float64 { return c.start.Sub(c.start.Truncate(day)).Seconds() }

func (c *wallClock) text(seconds float64) string {
	at := c.start.Add(time.Duration(seconds * float64(time.Second))).Round(time.Millisecond)
	return at.Format(text.If(c.dated, "Jan 2 ") + "15:04" + text.If(at.Second() != 0 || at.Nanosecond() != 0, ":05.999"))
}

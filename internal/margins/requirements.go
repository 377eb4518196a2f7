package margins

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const defaultRequirement = "success_rate >= 99%"

// requirements are what must hold in a run for a policy to be within its margin.
type requirements []expect.Expectation

func parseRequirements(s *scenarios.Scenario, texts []string) (requirements, error) {
	if len(texts) == 0 {
		texts = []string{defaultRequirement}
	}
	var parsed requirements
	for _, text := range texts {
		requirement, err := expect.Parse(text, s.Vocabulary())
		if err != nil {
			return nil, fmt.Errorf("--require %q: %w", text, err)
		}
		if requirement.Rival != "" {
			return nil, fmt.Errorf("--require %q: each policy is searched alone; compare with a fixed value", text)
		}
		parsed = append(parsed, requirement)
	}
	return parsed, nil
}

// fixed returns a requirement that is written in this package.
func fixed(text string) expect.Expectation {
	requirement, err := expect.Parse(text, expect.Vocabulary{})
	if err != nil {
		panic(err)
	}
	return requirement
}

func (r requirements) texts() []string {
	return slicex.Map(r, func(requirement expect.Expectation) string { return requirement.Text })
}

func (r requirements) refs() []metrics.Ref {
	return slicex.Map(r, func(requirement expect.Expectation) metrics.Ref { return requirement.Ref })
}

// afterAnEvent are the metrics that have no data unless something begins and ends during the run.
var afterAnEvent = []metrics.Name{metrics.Recovery, metrics.LatencyRecovery, metrics.TimeToOpen, metrics.TimeToClose}

// sustained returns those that can be judged under a stress that never ends, or else the default one.
func (r requirements) sustained() requirements {
	kept := slicex.Filter(r, func(e expect.Expectation) bool { return !slices.Contains(afterAnEvent, e.Ref.Metric.Name) })
	if len(kept) == 0 {
		return requirements{fixed(defaultRequirement)}
	}
	return kept
}

// within narrows to a span of due times each requirement that can be narrowed.
func (r requirements) within(span metrics.Scope) requirements {
	return slicex.Map(r, func(e expect.Expectation) expect.Expectation {
		if e.Ref.Scope != (metrics.Scope{}) || e.Ref.Metric.CheckScope(span) != nil {
			return e
		}
		e.Ref.Scope = span
		// The comparison stays as it was written, so that it is read back to the same bound.
		start := strings.Index(strings.ToLower(e.Text), string(expect.Between))
		if e.Operator != expect.Between {
			start = strings.IndexAny(e.Text, "<>=≤≥")
		}
		e.Text = e.Ref.String() + " " + e.Text[start:]
		return e
	})
}

// firstBroken returns the first requirement that a summary does not meet, or nil.
func (r requirements) firstBroken(summary *metrics.Summary) *expect.Expectation {
	return slicex.Find(r, func(e expect.Expectation) bool { return !e.Judge(summary, nil).Passed })
}

// callsToSee is how many calls it takes to see so many failures at the edge of the strictest success rate.
func (r requirements) callsToSee(failures float64) float64 {
	const usual, strictest = 0.01, 0.001
	allowed := usual
	for _, e := range r {
		if e.Ref.Metric.Name == metrics.SuccessRate && e.Bound < 1 {
			allowed = min(allowed, 1-e.Bound)
		}
	}
	return math.Round(failures / max(allowed, strictest))
}

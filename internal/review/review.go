// Package review works out the worst that one call can come to under a policy,
// and finds the settings that cannot work.
//
// It sees a policy as a graph of steps, each with a rule that holds only what
// bears on attempts and time. It walks the graph three times: with answers that
// are as slow as the timeouts allow, with the longest Retry-After that would be
// obeyed as well, and with failures that come at once.
package review

import (
	"fmt"
	"math"
	"time"

	"github.com/drover/drover/internal/units"
)

// Step is a layer with all that lies under it. Nil is the attempt itself.
type Step struct {
	Path string
	// Rule is nil for a layer that adds nothing, or that sends a call down one of its branches.
	Rule     Rule
	Next     *Step   // unused if there are branches
	Branches []*Step // each leads on to the layers after this one
}

// Rule is what one kind of layer does to a call.
type Rule interface {
	review(r *reviewer, at *Step, within limits) cost
}

// Worst is the most that one call can come to. Here and throughout, lengths are
// nanoseconds, in floats so that they saturate.
type Worst struct {
	Attempts, Wait, HintedWait, Backoff float64
	Warnings                            []Warning
}

// Warning is a setting that cannot work as it is written.
type Warning struct{ Layer, Reason string }

// Of reviews the policy that starts at first. stream is true if some answers are streamed.
func Of(first *Step, stream bool) Worst {
	walk := func(assume assumption) (cost, *reviewer) {
		r := &reviewer{stream: stream, assume: assume, seen: map[visit]cost{}, findings: map[string]*finding{}}
		never := math.Inf(1)
		return r.walk(first, limits{deadline: never, firstToken: never, copies: 1}), r
	}
	slow, findings := walk(slowAnswers)
	hinted, _ := walk(longHints)
	instant, _ := walk(instantFailures)
	return Worst{hinted.attempts, slow.longest, hinted.longest, instant.longest, findings.warnings()}
}

// shown writes a length for a warning.
func shown(nanoseconds float64) units.Duration {
	return units.Duration(time.Duration(min(nanoseconds, 1<<61)).Round(time.Microsecond))
}

// assumption is how upstreams are taken to fail.
type assumption uint8

const (
	slowAnswers assumption = iota
	longHints
	instantFailures
)

// limits is what the outer layers impose.
type limits struct {
	deadline, firstToken float64
	copies               float64 // how many times one call can come here
	timed                bool    // some timeout is set
}

// cost is the most that one pass through some layers can come to.
type cost struct {
	attempts, longest float64
	hung              float64 // the time taken, with the shortest backoffs, if no upstream ever answers
	refusal           float64 // the longest that it takes to be refused with no attempt made
	timesOut          bool    // some timeout applies
}

type visit struct {
	from   *Step
	within limits
}

// finding stands only if it holds on every route to its layer.
type finding struct {
	Warning
	holds bool
}

type reviewer struct {
	stream   bool
	assume   assumption
	seen     map[visit]cost // keeps branches that meet again from multiplying the work
	findings map[string]*finding
	order    []*finding
}

func (r *reviewer) walk(from *Step, within limits) cost {
	if from == nil {
		return r.attempt(within)
	}
	total, done := r.seen[visit{from, within}]
	if done {
		return total
	}
	if from.Rule != nil {
		total = from.Rule.review(r, from, within)
	} else {
		total = r.under(from, within)
	}
	total.longest, total.hung = min(total.longest, within.deadline), min(total.hung, within.deadline)
	total.refusal = min(total.refusal, within.deadline)
	r.seen[visit{from, within}] = total
	return total
}

// under is the cost of what a layer passes a call to.
func (r *reviewer) under(at *Step, within limits) cost {
	if len(at.Branches) > 0 {
		return r.worstBranch(at, within)
	}
	return r.walk(at.Next, within)
}

// worstBranch is for a layer that sends each call down one of its branches.
func (r *reviewer) worstBranch(at *Step, within limits) cost {
	worst := cost{hung: math.Inf(1)}
	for _, branch := range at.Branches {
		route := r.walk(branch, within)
		worst.attempts, worst.longest = max(worst.attempts, route.attempts), max(worst.longest, route.longest)
		worst.refusal = max(worst.refusal, route.refusal)
		worst.hung, worst.timesOut = min(worst.hung, route.hung), worst.timesOut || route.timesOut
	}
	return worst
}

func (r *reviewer) attempt(within limits) cost {
	silence := min(within.deadline, within.firstToken)
	one := cost{attempts: 1, longest: silence, hung: silence, timesOut: within.timed}
	if r.assume == instantFailures {
		one.longest = 0
	} else if r.stream {
		one.longest = within.deadline
	}
	return one
}

// warnIf records one route's view of the check that topic names.
func (r *reviewer) warnIf(holds bool, at *Step, topic, format string, args ...any) {
	key := at.Path + " " + topic
	if r.findings[key] == nil {
		r.findings[key] = &finding{Warning{at.Path, fmt.Sprintf(format, args...)}, true}
		r.order = append(r.order, r.findings[key])
	}
	r.findings[key].holds = r.findings[key].holds && holds
}

func (r *reviewer) warnings() (warnings []Warning) {
	for _, found := range r.order {
		if found.holds {
			warnings = append(warnings, found.Warning)
		}
	}
	return warnings
}

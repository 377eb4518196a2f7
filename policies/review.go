package policies

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/review"
)

// Facts is what [Policy.Review] may assume about the traffic. A zero means that it is not known.
type Facts struct {
	Clients    int
	Classes    []string // those of the traffic, if every call has one
	Calls      int64    // the most that the whole fleet makes in the run
	PeakRate   float64  // calls a second in the whole fleet, leaving out BurstCalls
	BurstCalls int64    // calls that come in bursts, on top of that rate
	Tokens     int64    // of the largest request
	Stream     bool     // some answers are streamed, so first_token does not bound them

	// Upstreams are where calls go unless a layer says otherwise. The worst of them is taken.
	Upstreams []string
	// Replicas returns how many replicas an upstream has. It may be nil.
	Replicas func(upstream string) int
	// Counts returns what one attempt at an upstream counts as, such as itself and all
	// that it causes further on. If it is nil, each counts as one.
	Counts func(upstream string) float64
}

// Unbounded is a number of attempts that nothing limits.
const Unbounded int64 = math.MaxInt64

// Review is the worst that one call can come to under a policy, and what is wrong with the policy.
type Review struct {
	Attempts   int64         // or Unbounded
	Wait       time.Duration // until the call ends, if no server gives a hint; or Forever
	HintedWait time.Duration // the same with the longest hints that would be obeyed
	Backoff    time.Duration // Wait if every attempt fails at once and no call queues
	Warnings   []Warning
}

// Warning is a setting that cannot work as it is written.
type Warning struct {
	Layer  string // as in a [Setting]'s path: "retry", "timeout.2"
	Reason string
}

func (w Warning) String() string { return w.Layer + ": " + w.Reason }

// Review works out the worst case of a valid policy. The figures are upper
// bounds: they leave out what budgets and breakers would save, and take a layer
// of your own to add nothing.
func (p Policy) Review(facts Facts) Review {
	worst := review.Of(facts.start(p.tree()), facts.Stream)
	result := Review{Attempts: Unbounded, Wait: lengthOf(worst.Wait), HintedWait: lengthOf(worst.HintedWait), Backoff: lengthOf(worst.Backoff)}
	if worst.Attempts < float64(Unbounded) {
		result.Attempts = int64(worst.Attempts)
	}
	for _, warning := range worst.Warnings {
		result.Warnings = append(result.Warnings, Warning(warning))
	}
	return result
}

func lengthOf(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(Forever)))
}

// place is a node, or with nil the attempt itself, with what the routers above it have settled.
type place struct {
	node     *Node
	upstream string
	members  int // that the balances above spread calls over
}

// start describes a whole policy to the review, with a branch for each upstream.
func (f Facts) start(first *Node) *review.Step {
	start, made := new(review.Step), map[place]*review.Step{}
	for _, upstream := range f.Upstreams {
		start.Branches = append(start.Branches, f.step(place{first, upstream, 1}, made))
	}
	if len(f.Upstreams) == 0 {
		start.Next = f.step(place{first, "", 1}, made)
	}
	return start
}

// step describes a place to the review. made keeps branches that meet again as one.
func (f Facts) step(at place, made map[place]*review.Step) *review.Step {
	node := at.node
	switch {
	case made[at] != nil:
	case node != nil:
		step := review.Step{Path: node.Path, Branches: f.branches(at, made)}
		if len(step.Branches) == 0 {
			step.Next = f.step(place{node.next, at.upstream, at.members}, made)
		}
		rules := []review.Rule{f.rule(at)}
		if stated, ok := node.Layer.(review.Stated); ok {
			rules = stated.WorstCase()
		}
		made[at] = review.Chain(step, rules)
	case f.Counts != nil:
		made[at] = &review.Step{Rule: &review.Attempt{Count: f.Counts(at.upstream)}}
	}
	return made[at]
}

// branches describes those of a router that some call can take.
func (f Facts) branches(at place, made map[place]*review.Step) (steps []*review.Step) {
	first, members := 0, at.members
	switch layer := at.node.Layer.(type) {
	case *ByClass:
		if layer.covers(f.Classes) {
			first = len(at.node.branches) - len(layer.Classes)
		}
	case *Balance:
		members *= max(1, len(layer.To), f.replicasUnder(layer, at.upstream))
	}
	for i, branch := range at.node.branches {
		if i >= first && at.node.takes(i, at.upstream) {
			steps = append(steps, f.step(place{branch.first, cmp.Or(branch.Target.Upstream, at.upstream), members}, made))
		}
	}
	return steps
}

// replicasUnder returns how many replicas a balance picks from: 0 if it lists its members, or if that is not known.
func (f Facts) replicasUnder(balance *Balance, upstream string) int {
	if balance.To != nil || f.Replicas == nil {
		return 0
	}
	return max(1, f.Replicas(upstream))
}

// covers reports whether there are classes, and the layer lists all of them.
func (b *ByClass) covers(classes []string) bool {
	return len(classes) > 0 && !slices.ContainsFunc(classes, func(class string) bool { return cases(b.Classes).named().Index(class) < 0 })
}

func (f Facts) rule(at place) review.Rule {
	switch l := at.node.Layer.(type) {
	case *Timeout:
		return &review.Timeout{Total: l.Total, Connect: l.Connect, FirstToken: l.FirstToken, Idle: l.Idle, InPreset: at.node.Expanded}
	case *Fallback:
		return &review.Fallback{OnTimeout: l.movesOn(Result{Outcome: TimedOut}), Degrade: l.Degrade}
	case *Hedge:
		return &review.Hedge{After: l.After, MaxHedges: l.MaxHedges}
	case *Limiter:
		return &review.Limiter{Tokens: l.Tokens, Request: f.Tokens, MaxWait: l.MaxWait}
	case *Bulkhead:
		return &review.Bulkhead{Queue: l.capacity(), MaxWait: l.MaxWait}
	case *Breaker:
		return l.rule(f, at.members)
	case *Balance:
		return &review.Balance{Replicas: f.replicasUnder(l, at.upstream), Expanded: at.node.Expanded}
	case *Retry:
		return l.rule()
	}
	return nil
}

func (b *Breaker) rule(facts Facts, members int) *review.Breaker {
	rule := &review.Breaker{
		Threshold: b.threshold(), SlowCall: valueOr(b.SlowCall, 0), OnlyTimeouts: slices.Equal(b.FailOn, Matches{Match(TimedOut)}),
		Calls: facts.Calls, BurstCalls: facts.BurstCalls, PeakRate: facts.PeakRate, Members: members,
	}
	if b.FailureRate != nil {
		rule.MinCalls, rule.WindowCalls, rule.Window = b.minCalls(), b.window().Calls, b.window().Length
	}
	if !b.Shared {
		rule.Clients = facts.Clients
	}
	return rule
}

func (r *Retry) rule() *review.Retry {
	rule := &review.Retry{
		MaxRetries: float64(r.MaxRetries), BaseDelay: r.BaseDelay, MaxDelay: r.MaxDelay, OnTimeout: r.repeats(Result{Outcome: TimedOut}),
	}
	for _, refusal := range []Outcome{BreakerOpen, Limited, BulkheadFull, Throttled} {
		rule.OnRefusal = rule.OnRefusal || r.repeats(Result{Outcome: refusal})
	}
	if r.MaxRetries == Unlimited {
		rule.MaxRetries = math.Inf(1)
	}
	shortest, longest := r.extremes()
	anyCause := *r
	anyCause.RetryAfterOn = nil
	for _, backoff := range longest {
		plain, _ := anyCause.withHint(lengthOf(backoff), Result{Outcome: http.StatusTooManyRequests})
		hinted, _ := anyCause.withHint(lengthOf(backoff), Result{HasHint: true, Hint: r.MaxRetryAfter.Std(), Outcome: http.StatusTooManyRequests})
		rule.Longest, rule.LongestHinted = append(rule.Longest, max(backoff, float64(plain))), append(rule.LongestHinted, max(backoff, float64(hinted)))
	}
	rule.Shortest, rule.ShortestHinted = shortest, slices.Clone(shortest)
	if r.RetryAfter == ExactHint && r.MinRetryAfter <= r.MaxRetryAfter {
		// A hint can also be shorter than the backoff.
		for i, backoff := range shortest {
			rule.ShortestHinted[i] = min(backoff, float64(r.MinRetryAfter))
		}
	}
	return rule
}

// extremes returns the delays with the least and with the greatest draw and delay_factor.
func (s *Schedule) extremes() (shortest, longest review.Delays) {
	least, most := OK, OK // which stand for a factor of 1
	factor := func(cause Outcome) float64 {
		if cause == OK {
			return 1
		}
		return s.DelayFactor[cause]
	}
	for _, cause := range slices.Sorted(maps.Keys(s.DelayFactor)) {
		if factor(cause) < factor(least) {
			least = cause
		}
		if factor(cause) > factor(most) {
			most = cause
		}
	}
	shortest, _ = s.series(least, 0)
	longest, settled := s.series(most, 1)
	if !settled {
		longest = append(longest, float64(s.longest()))
	}
	return shortest, longest
}

// series follows the schedule until it stops growing, or for so long that it may never.
func (s *Schedule) series(cause Outcome, uniform float64) (all review.Delays, settled bool) {
	const followed = 2000
	var p backoffState
	for len(all) < followed {
		all = append(all, float64(s.delay(&p, cause, uniform)))
	}
	settled = all[followed/2] == all[followed-1]
	for len(all) > 1 && all[len(all)-1] == all[len(all)-2] {
		all = all[:len(all)-1]
	}
	return all, settled
}

package policies

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/drover/drover/internal/conf"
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
	walk := func(assume assumption) (reach, *reviewer) {
		r := &reviewer{Facts: facts, assume: assume, seen: map[visit]reach{}, findings: map[string]*finding{}}
		never := math.Inf(1)
		return r.walk(stepsOf(p, "", nil), limits{deadline: never, firstToken: never, copies: 1}), r
	}
	slow, findings := walk(slowAnswers)
	hinted, _ := walk(longHints)
	instant, _ := walk(instantFailures)
	review := Review{
		Attempts: Unbounded, Warnings: findings.warnings(),
		Wait: lengthOf(slow.longest), HintedWait: lengthOf(hinted.longest), Backoff: lengthOf(instant.longest),
	}
	if hinted.attempts < float64(Unbounded) {
		review.Attempts = int64(hinted.attempts)
	}
	return review
}

func lengthOf(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(Forever)))
}

// shown writes a length for a warning.
func shown(nanoseconds float64) Duration {
	return Duration(lengthOf(nanoseconds).Round(time.Microsecond))
}

// assumption is how upstreams are taken to fail.
type assumption uint8

const (
	slowAnswers assumption = iota
	longHints
	instantFailures
)

// limits is what the outer layers impose. Here and in reach, lengths are
// nanoseconds, in floats so that they saturate.
type limits struct {
	deadline, firstToken float64
	copies               float64 // how many times one call can come here
	timed                bool    // some timeout is set
}

// reach is what one pass through some layers can come to.
type reach struct {
	attempts, longest float64
	hung              float64 // the time taken, with the shortest backoffs, if no upstream ever answers
	timesOut          bool    // some timeout applies
}

// step is a layer with its name and all that lies under it.
type step struct {
	layer    Layer
	name     string
	isPreset bool
	next     *step
}

func stepsOf(policy Policy, prefix string, rest *step) *step {
	var steps []*step
	count := map[string]int{}
	for _, written := range policy {
		_, isPreset := written.(recipe)
		for _, layer := range (Policy{written}).Expand() {
			name := prefix + layer.Kind()
			if count[name]++; count[name] > 1 {
				name += "." + strconv.Itoa(count[name])
			}
			steps = append(steps, &step{layer: layer, name: name, isPreset: isPreset})
		}
	}
	for i := len(steps) - 1; i >= 0; i-- {
		steps[i].next, rest = rest, steps[i]
	}
	return rest
}

type visit struct {
	from   *step
	within limits
}

// finding stands only if it holds on every route to its layer.
type finding struct {
	Warning
	holds bool
}

type reviewer struct {
	Facts
	assume   assumption
	seen     map[visit]reach // keeps branches that meet again from multiplying the work
	findings map[string]*finding
	order    []*finding
}

// reviewed is a layer that [Policy.Review] knows.
type reviewed interface {
	review(r *reviewer, at *step, within limits) reach
}

func (r *reviewer) walk(from *step, within limits) reach {
	if from == nil {
		return r.attempt(within)
	}
	total, done := r.seen[visit{from, within}]
	if done {
		return total
	}
	if layer, ok := from.layer.(reviewed); ok {
		total = layer.review(r, from, within)
	} else {
		total = r.walk(from.next, within)
	}
	total.longest, total.hung = min(total.longest, within.deadline), min(total.hung, within.deadline)
	r.seen[visit{from, within}] = total
	return total
}

// branch walks a list that stands under the given keys of a layer, then the layers after that one.
func (r *reviewer) branch(at *step, layers Policy, keys string, within limits) reach {
	return r.walk(stepsOf(layers, at.name+"."+keys+".", at.next), within)
}

func (r *reviewer) attempt(within limits) reach {
	silence := min(within.deadline, within.firstToken)
	one := reach{attempts: 1, longest: silence, hung: silence, timesOut: within.timed}
	if r.assume == instantFailures {
		one.longest = 0
	} else if r.Stream {
		one.longest = within.deadline
	}
	return one
}

// warnIf records one route's view of the check that topic names.
func (r *reviewer) warnIf(holds bool, at *step, topic, format string, args ...any) {
	key := at.name + " " + topic
	if r.findings[key] == nil {
		r.findings[key] = &finding{Warning{at.name, fmt.Sprintf(format, args...)}, true}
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

func (t *Timeout) review(r *reviewer, at *step, within limits) reach {
	bound := func(key string, length *Duration) float64 {
		if length == nil {
			return math.Inf(1)
		}
		// A preset's timeouts are not the user's choice, and it is usual to put a shorter one around them.
		r.warnIf(!at.isPreset && float64(*length) >= within.deadline, at, key,
			"its %s of %s never applies, since the %s deadline around it comes first; shorten it or remove it",
			key, *length, shown(within.deadline))
		return float64(*length)
	}
	within.deadline = min(within.deadline, bound("total", t.Total))
	bound("connect", t.Connect)
	firstToken, idle := bound("first_token", t.FirstToken), bound("idle", t.Idle)
	if r.Stream && t.FirstToken == nil {
		firstToken = idle
	}
	within.firstToken, within.timed = min(within.firstToken, firstToken), true
	return r.walk(at.next, within)
}

func (f *Fallback) review(r *reviewer, at *step, within limits) (total reach) {
	entries := f.entries()
	movesOn := f.movesOn(Result{Outcome: TimedOut})
	for i, entry := range entries {
		route := r.branch(at, entry.With, "to."+conf.Item(i)+".with", within)
		total.attempts += route.attempts
		total.longest += route.longest
		total.timesOut = total.timesOut || route.timesOut
		if i == 0 || movesOn {
			total.hung += route.hung
		}
		// Later entries are tried only after another failure, and one that hangs as well is no fault of the settings.
		if i == 0 && movesOn && (len(entries) > 1 || f.Degrade) {
			r.warnIf(route.hung >= within.deadline && !math.IsInf(within.deadline, 1), at, "time",
				"a call whose first choice hangs spends all of the %s deadline on it, which leaves no time to fall back; "+
					"put a shorter timeout under the fallback", shown(within.deadline))
		}
	}
	return total
}

func (b *ByClass) review(r *reviewer, at *step, within limits) (worst reach) {
	classes := b.Classes
	if classes.Find(DefaultClass) == nil && !r.covers(classes.Names()) {
		classes = append(conf.Named[Policy]{{Name: DefaultClass}}, classes...)
	}
	worst.hung = math.Inf(1)
	for _, class := range classes {
		route := r.branch(at, class.Value, class.Name, within)
		worst.attempts, worst.longest = max(worst.attempts, route.attempts), max(worst.longest, route.longest)
		worst.hung, worst.timesOut = min(worst.hung, route.hung), worst.timesOut || route.timesOut
	}
	return worst
}

// covers reports whether every call is known to be of one of the given classes.
func (f Facts) covers(classes []string) bool {
	for _, class := range f.Classes {
		if !hasName(classes, class) {
			return false
		}
	}
	return len(f.Classes) > 0
}

func (h *Hedge) review(r *reviewer, at *step, within limits) reach {
	after := float64(h.After)
	hedges := min(float64(h.MaxHedges), math.Ceil(within.deadline/after)-1)
	within.copies *= 1 + hedges
	under := r.walk(at.next, within)
	r.warnIf(h.MaxHedges > 0 && under.longest <= after, at, "time",
		"it never starts a copy, since the timeouts end a call within %s and it waits %s; shorten after", shown(under.longest), h.After)
	total := under
	if under.longest > after {
		total.attempts *= 1 + hedges
		total.longest += hedges * after
	}
	if under.hung > after {
		total.hung += hedges * after
	}
	return total
}

func (l *Limiter) review(r *reviewer, at *step, within limits) reach {
	_, tokens := l.Meters()
	r.warnIf(tokens != nil && r.Tokens > tokens.Size(), at, "size",
		"a request of %d tokens never fits its limit of %s, and is always refused; raise tokens or use a longer unit", r.Tokens, l.Tokens)
	return r.queued(l.MaxWait, r.walk(at.next, within))
}

func (b *Bulkhead) review(r *reviewer, at *step, within limits) reach {
	r.warnIf(b.room() == 0 && valueOr(b.MaxWait, 0) > 0, at, "queue", "max_wait never applies, since the queue is 0; raise queue or remove it")
	if b.room() == 0 {
		return r.walk(at.next, within)
	}
	return r.queued(b.MaxWait, r.walk(at.next, within))
}

func (r *reviewer) queued(maxWait *Duration, under reach) reach {
	switch {
	case r.assume == instantFailures:
	case maxWait == nil:
		under.longest = math.Inf(1)
	default:
		under.longest += float64(*maxWait)
	}
	return under
}

package review

import (
	"math"

	"github.com/drover/drover/internal/units"
)

// Timeout bounds the steps under it. A nil field sets no bound.
type Timeout struct {
	Total, Connect, FirstToken, Idle *units.Duration
	InPreset                         bool
}

func (t *Timeout) review(r *reviewer, at *Step, within limits) cost {
	bound := func(key string, length *units.Duration) float64 {
		if length == nil {
			return math.Inf(1)
		}
		// A preset's timeouts are not the user's choice, and it is usual to put a shorter one around them.
		r.warnIf(!t.InPreset && float64(*length) >= within.deadline, at, key,
			"its %s of %s never applies, since the %s deadline around it comes first; shorten it or remove it",
			key, *length, shown(within.deadline))
		return float64(*length)
	}
	within.deadline = min(within.deadline, bound("total", t.Total))
	bound("connect", t.Connect)
	firstToken, idle := bound("first_token", t.FirstToken), bound("idle", t.Idle)
	if r.stream && t.FirstToken == nil {
		firstToken = idle
	}
	within.firstToken, within.timed = min(within.firstToken, firstToken), true
	return r.under(at, within)
}

// Fallback tries its branches in order.
type Fallback struct{ OnTimeout, Degrade bool }

func (f *Fallback) review(r *reviewer, at *Step, within limits) (total cost) {
	for i, branch := range at.Branches {
		route := r.walk(branch, within)
		total.attempts += route.attempts
		total.longest += route.longest
		total.refusal += route.refusal
		total.timesOut = total.timesOut || route.timesOut
		if i == 0 || f.OnTimeout {
			total.hung += route.hung
		}
		// Later entries are tried only after another failure, and one that hangs as well is no fault of the settings.
		if i == 0 && f.OnTimeout && (len(at.Branches) > 1 || f.Degrade) {
			r.warnIf(route.hung >= within.deadline && !math.IsInf(within.deadline, 1), at, "time",
				"a call whose first choice hangs spends all of the %s deadline on it, which leaves no time to fall back; "+
					"put a shorter timeout under the fallback", shown(within.deadline))
		}
	}
	return total
}

// Hedge starts copies of the steps under it.
type Hedge struct {
	After     units.Duration
	MaxHedges int
}

func (h *Hedge) review(r *reviewer, at *Step, within limits) cost {
	after := float64(h.After)
	hedges := min(float64(h.MaxHedges), math.Ceil(within.deadline/after)-1)
	within.copies *= 1 + hedges
	under := r.under(at, within)
	r.warnIf(h.MaxHedges > 0 && under.longest <= after, at, "time",
		"it never starts a copy, since the timeouts end a call within %s and it waits %s; shorten after", shown(under.longest), h.After)
	total := under
	if under.longest > after {
		total.attempts *= 1 + hedges
		total.longest += hedges * after
	}
	if under.refusal > after {
		total.refusal += hedges * after
	}
	if under.hung > after {
		total.hung += hedges * after
	}
	return total
}

// Limiter makes calls wait for their turn.
type Limiter struct {
	Tokens  units.Rate
	Request int64 // the tokens of the largest request
	MaxWait *units.Duration
}

func (l *Limiter) review(r *reviewer, at *Step, within limits) cost {
	r.warnIf(!l.Tokens.IsZero() && l.Request > max(1, int64(l.Tokens.Count)), at, "size",
		"a request of %d tokens never fits its limit of %s, and is always refused; raise tokens or use a longer unit", l.Request, l.Tokens)
	return r.queued(l.MaxWait, r.under(at, within))
}

// Bulkhead makes calls wait for a slot.
type Bulkhead struct {
	Queue   int
	MaxWait *units.Duration
}

func (b *Bulkhead) review(r *reviewer, at *Step, within limits) cost {
	r.warnIf(b.Queue == 0 && b.MaxWait != nil && *b.MaxWait > 0, at, "queue", "max_wait never applies, since the queue is 0; raise queue or remove it")
	if b.Queue == 0 {
		return r.under(at, within)
	}
	return r.queued(b.MaxWait, r.under(at, within))
}

func (r *reviewer) queued(maxWait *units.Duration, under cost) cost {
	switch {
	case r.assume == instantFailures:
	case maxWait == nil:
		under.longest, under.refusal = math.Inf(1), math.Inf(1)
	default:
		under.longest, under.refusal = under.longest+float64(*maxWait), under.refusal+float64(*maxWait)
	}
	return under
}

// Balance sends a call to one of its members, and on to another if that one's layers refuse it.
type Balance struct {
	// Replicas is how many members its one branch stands for. It is 0 if each member has a branch, or if it is not known.
	Replicas int
	// Expanded is true if the user did not write the layer, and so cannot act on a warning about it.
	Expanded bool
}

func (b *Balance) review(r *reviewer, at *Step, within limits) cost {
	r.warnIf(b.Replicas == 1 && !b.Expanded, at, "members", "it has nothing to choose from, since the upstream has one replica; list members in to, or add replicas")
	total := r.worstBranch(at, within)
	total.refusal = 0
	var beyondRefusal float64
	for _, branch := range at.Branches {
		member := r.walk(branch, within)
		total.refusal += float64(max(1, b.Replicas)) * member.refusal
		if member.longest > member.refusal {
			beyondRefusal = max(beyondRefusal, member.longest-member.refusal)
		}
	}
	// Every other member may keep the call waiting and refuse it, before one takes it.
	total.longest = total.refusal + beyondRefusal
	return total
}

// Attempt is an attempt that counts as some number other than one.
type Attempt struct{ Count float64 }

func (a *Attempt) review(r *reviewer, _ *Step, within limits) cost {
	one := r.attempt(within)
	one.attempts = a.Count
	return one
}

package litellm

import "github.com/drover/drover/internal/review"

// maxVisits bounds the groups that one call may walk through, since cycles in 1.82 make that grow exponentially.
const maxVisits = 2000

// visits lists the groups that a call which fails everywhere goes to, or at most one over maxVisits of them.
func (r *router) visits() (groups []*group) {
	r.walk(func(g *group) bool {
		groups = append(groups, g)
		return len(groups) > maxVisits
	})
	return groups
}

// WorstCase implements [review.Stated].
func (r *router) WorstCase() []review.Rule {
	visits := r.visits()
	return []review.Rule{&review.Computed{Total: func(branches []review.Cost, hinted bool) (total review.Cost) {
		for _, g := range visits {
			loops, loop := float64(1+len(r.laterOrders(g))+r.failovers(g)), r.loopCost(g, branches, hinted)
			total.Attempts, total.Longest = total.Attempts+loops*loop.Attempts, total.Longest+loops*loop.Longest
		}
		return total
	}}}
}

// loopCost is the most that one retry loop in a group can come to.
func (r *router) loopCost(g *group, branches []review.Cost, hinted bool) review.Cost {
	var retries int
	var one review.Cost
	for _, d := range g.Deployments {
		own := r.Retries
		if d.Retries != nil {
			own = *d.Retries
		}
		retries = max(retries, own)
		one = review.Cost{Attempts: max(one.Attempts, branches[d.index].Attempts), Longest: max(one.Longest, branches[d.index].Longest)}
	}
	for _, n := range g.RetryPolicy {
		retries = max(retries, n)
	}
	total := review.Cost{Attempts: float64(1+retries) * one.Attempts, Longest: float64(1+retries) * one.Longest}
	// A group of several waits only if a retry policy goes on while all of it is cooling down.
	if retries > 0 && (len(g.Deployments) == 1 || len(g.RetryPolicy) > 0 && r.Cooldown != nil) {
		for retry := range 1 + retries {
			wait := r.backoff(retry, outcome{})
			if hinted {
				wait = longestHint
			}
			total.Longest += float64(wait + jitter)
		}
	}
	return total
}

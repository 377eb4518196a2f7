package review

// Cost is the most attempts and nanoseconds that one pass through some layers can come to.
type Cost struct{ Attempts, Longest float64 }

// Computed is a layer that goes down its branches in an order that no other rule describes.
type Computed struct {
	// Total is given the cost of each branch. hinted is true if servers send the longest Retry-After that is obeyed.
	Total func(branches []Cost, hinted bool) Cost
}

func (c *Computed) review(r *reviewer, at *Step, within limits) cost {
	branches := make([]Cost, len(at.Branches))
	for i := range branches {
		branches[i].Attempts = 1
	}
	within.copies *= c.Total(branches, false).Attempts
	for i, branch := range at.Branches {
		route := r.walk(branch, within)
		branches[i] = Cost{route.attempts, route.longest}
	}
	total, computed := r.worstBranch(at, within), c.Total(branches, r.assume == longHints)
	total.attempts, total.longest, total.refusal = computed.Attempts, computed.Longest, computed.Longest
	return total
}

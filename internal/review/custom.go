package review

// Stated is a layer of another package that states its own worst case.
type Stated interface {
	// WorstCase returns what the layer does to a call as rules of this package, outermost first.
	// The last of them gets the layer's branches, if it has any.
	WorstCase() []Rule
}

// Chain returns the step of a layer that follows several rules. last holds its path and what lies under it.
func Chain(last Step, rules []Rule) *Step {
	step := &last
	for i := len(rules) - 1; i >= 0; i-- {
		if i < len(rules)-1 {
			step = &Step{Path: last.Path, Next: step}
		}
		step.Rule = rules[i]
	}
	return step
}

// Delay is a wait that a layer adds once to a call, such as a backoff after the last attempt.
type Delay struct {
	// The longest that it is, with no Retry-After and with any that it obeys.
	Longest, LongestHinted float64
}

func (d *Delay) review(r *reviewer, at *Step, within limits) cost {
	length := d.Longest
	if r.assume == longHints {
		length = max(length, d.LongestHinted)
	}
	under := r.under(at, within)
	under.longest, under.refusal = under.longest+length, under.refusal+length
	return under
}

// Warn is a warning that a layer has worked out for itself.
type Warn struct{ Reason string }

func (w *Warn) review(r *reviewer, at *Step, within limits) cost {
	r.warnIf(true, at, w.Reason, "%s", w.Reason)
	return r.under(at, within)
}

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

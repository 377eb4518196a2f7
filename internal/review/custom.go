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

package review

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

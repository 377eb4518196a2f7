package mock

// chain is a list of calls that hold their own links, so that, unlike container/list, it allocates nothing.
// The zero value is empty.
type chain struct {
	first, last *link
	length      int
}

// link is a call's place in at most one chain.
type link struct {
	call           *call
	chain          *chain
	earlier, later *link
}

// front returns nil if the chain is empty.
func (c *chain) front() *call {
	if c.first == nil {
		return nil
	}
	return c.first.call
}

func (c *chain) moveToBack(owner *call, l *link) {
	l.remove()
	*l = link{call: owner, chain: c, earlier: c.last}
	if c.last == nil {
		c.first = l
	} else {
		c.last.later = l
	}
	c.last = l
	c.length++
}

func (l *link) remove() {
	c := l.chain
	if c == nil {
		return
	}
	if l.earlier == nil {
		c.first = l.later
	} else {
		l.earlier.later = l.later
	}
	if l.later == nil {
		c.last = l.earlier
	} else {
		l.later.earlier = l.earlier
	}
	c.length--
	*l = link{}
}

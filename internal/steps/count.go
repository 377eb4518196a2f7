package steps

import (
	"slices"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
)

// counter counts the attempts that each call would make if nothing failed. It is not safe for concurrent use.
type counter struct {
	graph   *Graph
	hops    []recorder.Demand
	choices [][][]rotation // by service, step and class
}

func newCounter(g *Graph) *counter {
	c := &counter{graph: g, choices: make([][][]rotation, len(g.services))}
	for i, upstream := range g.upstreams {
		for _, step := range g.services[i].steps {
			c.choices[i] = append(c.choices[i], c.rotations(i, g.policy.Of(upstream.Name), step.Upstream))
		}
	}
	return c
}

// hop returns the index in hops of a caller and an upstream, which it adds if they are new.
func (c *counter) hop(from, to int) int {
	i := slices.IndexFunc(c.hops, func(hop recorder.Demand) bool { return hop.From == from && hop.To == to })
	if i < 0 {
		i, c.hops = len(c.hops), append(c.hops, recorder.Demand{From: from, To: to})
	}
	return i
}

// rotations returns, for each class, the first choices of a caller's layers. upstream is their default.
func (c *counter) rotations(from int, layers policies.Policy, upstream string) []rotation {
	byClass := make([]rotation, len(c.graph.classes))
	for i, class := range c.graph.classes {
		for target, share := range layers.FirstChoices(upstream, class) {
			byClass[i].add(c.hop(from, c.graph.indexOf(target)), share)
		}
	}
	return byClass
}

// count returns the attempts of a call that begins with the given hop. They are valid until the next use.
func (c *counter) count(hop, class int, call uint64) []recorder.Demand {
	for i := range c.hops {
		c.hops[i].Attempts = 0
	}
	c.add(hop, class, call)
	return c.hops
}

// add counts one request, and all that follow from it. It draws as a [Task] does.
func (c *counter) add(hop, class int, id uint64) {
	c.hops[hop].Attempts++
	upstream := c.hops[hop].To
	s := &c.graph.services[upstream]
	for i := range s.steps {
		step, key := &s.steps[i], s.key.With(id)
		for nth := range step.times(key) {
			c.add(c.choices[upstream][i][class].next(), class, uint64(step.requestID(key, nth)))
		}
	}
}

// rotation deals requests to hops, so that at any time each has had very nearly its share.
type rotation []turn

type turn struct {
	hop           int
	share, credit float64
}

func (r *rotation) add(hop int, share float64) {
	if i := slices.IndexFunc(*r, func(t turn) bool { return t.hop == hop }); i >= 0 {
		(*r)[i].share += share
	} else {
		*r = append(*r, turn{hop: hop, share: share})
	}
}

func (r rotation) next() (hop int) {
	due := &r[0]
	for i := range r {
		r[i].credit += r[i].share
		if r[i].credit > due.credit {
			due = &r[i]
		}
	}
	due.credit--
	return due.hop
}

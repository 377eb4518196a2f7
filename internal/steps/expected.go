package steps

import (
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// ForLoad tells a recorder what the calls of a load would do if nothing failed.
// upstream is their default. It returns nil if there are no steps and no replicas.
func (g *Graph) ForLoad(upstream string) *recorder.System {
	var entries [][]int
	for _, class := range g.classes {
		entries = append(entries, g.targets(forClass(g.policy.Client, class), upstream))
	}
	counter := newCounter(g)
	first := counter.rotations(recorder.None, g.policy.Client, upstream)
	return g.describe(entries, func(call *recorder.Call) []recorder.Demand {
		return counter.count(first[call.Class].next(), call.Class, call.Call)
	})
}

// ForOutsideClient is [Graph.ForLoad] for calls that are noted as due with the Upstream of their first attempt.
// upstream is the index of the one that the client is most likely to call.
func (g *Graph) ForOutsideClient(upstream int) *recorder.System {
	counter := newCounter(g)
	return g.describe([][]int{{upstream}}, func(call *recorder.Call) []recorder.Demand {
		return counter.count(counter.hop(recorder.None, call.Upstream), 0, call.Call)
	})
}

// forClass puts the layers that one class meets in the place of each by_class.
func forClass(policy policies.Policy, class string) (own policies.Policy) {
	for _, layer := range policy.Expand() {
		if byClass, ok := layer.(*policies.ByClass); ok {
			own = append(own, forClass(byClass.LayersOf(class), class)...)
		} else {
			own = append(own, layer)
		}
	}
	return own
}

// describe is given, for each kind of call, the upstreams that it can go to, the first choice first.
func (g *Graph) describe(entries [][]int, expected func(*recorder.Call) []recorder.Demand) *recorder.System {
	hasReplicas := slices.ContainsFunc(g.upstreams, func(u conf.Entry[mockupstream.Config]) bool { return u.Value.ReplicaCount() > 1 })
	if !g.HasSteps() && !hasReplicas {
		return nil
	}
	return &recorder.System{Positions: g.positions(entries), Order: g.calleesFirst(), Expected: expected}
}

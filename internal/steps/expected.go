package steps

import (
	"slices"
	"strings"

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
			own = append(own, forClass(layersOf(byClass, class), class)...)
		} else {
			own = append(own, layer)
		}
	}
	return own
}

func layersOf(byClass *policies.ByClass, class string) (layers policies.Policy) {
	for _, entry := range byClass.Classes {
		if strings.EqualFold(entry.Name, class) {
			return entry.Value
		} else if strings.EqualFold(entry.Name, policies.DefaultClass) {
			layers = entry.Value
		}
	}
	return layers
}

// describe is given, for each kind of call, the upstreams that it can go to, the first choice first.
func (g *Graph) describe(entries [][]int, expected func(*recorder.Call) []recorder.Demand) *recorder.System {
	hasReplicas := slices.ContainsFunc(g.upstreams, func(u conf.Entry[mockupstream.Config]) bool { return u.Value.ReplicaCount() > 1 })
	if !g.HasSteps() && !hasReplicas {
		return nil
	}
	return &recorder.System{Positions: g.positions(entries), Order: g.calleesFirst(), Expected: expected}
}

// calleesFirst orders the upstreams so that each comes before all that can call it.
func (g *Graph) calleesFirst() (order []int) {
	var visit func(upstream int)
	visit = func(upstream int) {
		if slices.Contains(order, upstream) {
			return
		}
		for _, step := range g.services[upstream].steps {
			for _, target := range step.targets {
				visit(target)
			}
		}
		order = append(order, upstream)
	}
	for i := range g.services {
		visit(i)
	}
	return order
}

func (g *Graph) positions(entries [][]int) []recorder.Position {
	positions := make([]recorder.Position, len(g.services))
	for i := range positions {
		positions[i] = recorder.Position{Replicas: g.upstreams[i].Value.ReplicaCount(), IsService: len(g.services[i].steps) > 0, Basis: recorder.None}
	}
	order := g.calleesFirst()
	for _, upstream := range order {
		g.lookDown(positions, upstream)
	}
	slices.Reverse(order)

	// The upstreams that calls reach if nothing fails are measured against their own expected attempts.
	for _, targets := range entries {
		positions[targets[0]].IsEntry = true
	}
	for _, upstream := range order {
		p := &positions[upstream]
		if p.IsEntry || p.Basis == upstream {
			p.Basis, p.PerBasis, p.Group = upstream, 1, upstream
			for _, step := range g.services[upstream].steps {
				positions[step.targets[0]].Basis = step.targets[0]
			}
		}
	}
	// The others are measured against the upstream whose place they, or a caller of theirs, can take.
	for _, targets := range entries {
		standIn(positions, targets)
		positions[targets[0]].Rounds = 1
	}
	for _, upstream := range order {
		if positions[upstream].Basis == recorder.None {
			standIn(positions, []int{entries[0][0], upstream}) // only a gateway or an outside client can reach it
		}
		g.passDown(positions, upstream)
	}
	return positions
}

// lookDown sets what is below an upstream, from the positions of those that it calls.
func (g *Graph) lookDown(positions []recorder.Position, upstream int) {
	p := &positions[upstream]
	for _, step := range g.services[upstream].steps {
		for _, target := range step.targets {
			p.Reaches[target] = true
			for i, reached := range positions[target].Reaches {
				p.Reaches[i] = p.Reaches[i] || reached
			}
		}
		if callee := step.targets[0]; !step.Optional && len(step.targets) == 1 {
			p.Needs[callee] += step.MeanTimes()
			for i, attempts := range positions[callee].Needs {
				p.Needs[i] += step.MeanTimes() * attempts
			}
		}
	}
}

// passDown completes the positions of the upstreams that one calls, from its own.
func (g *Graph) passDown(positions []recorder.Position, upstream int) {
	caller := &positions[upstream]
	caller.Rounds = max(1, caller.Rounds)
	for _, stage := range g.services[upstream].stages {
		for _, step := range stage.steps {
			if first := &positions[step.targets[0]]; first.Basis == recorder.None {
				first.Basis, first.PerBasis, first.Group = caller.Basis, caller.PerBasis*step.MeanTimes(), step.targets[0]
			}
			standIn(positions, step.targets)
			rounds := caller.Rounds
			if !stage.parallel {
				rounds *= step.MeanTimes()
			}
			for _, target := range step.targets {
				positions[target].Rounds += rounds
			}
		}
	}
}

// standIn notes that the later of some upstreams can take the place of the first.
func standIn(positions []recorder.Position, targets []int) {
	first := &positions[targets[0]]
	for _, target := range targets[1:] {
		p := &positions[target]
		first.SharesLoad, p.SharesLoad = true, true
		if p.Basis == recorder.None {
			p.Basis, p.PerBasis, p.Group = first.Basis, first.PerBasis, first.Group
		}
	}
}

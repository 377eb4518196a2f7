package steps

import (
	"slices"

	"github.com/drover/drover/internal/recorder"
)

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

// positions says where each upstream stands in the system, and which attempts its load is measured against.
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

package tuning

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
)

// batchSize is how many candidates get more seeds at once. It is fixed, so that no result depends on the number of cores.
const batchSize = 2

// leastGain is the least gain, as a share of the objective, for which a candidate gets more seeds.
const leastGain = 0.003

// explore spends the budget, asking at first that the requirements hold in every run.
func (t *tuner) explore(ctx context.Context) {
	if t.budget.time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.budget.time)
		defer cancel()
	}
	strategy := t.options.Strategy
	if strategy == nil {
		strategy = optimizer.Search
	}
	seed := draw.Seed(t.goals[0].Seed).Named("tune")
	random, scorer := rand.New(rand.NewPCG(uint64(seed), uint64(seed.With(1)))), oracle{t, ctx}
	t.search.trial(t.start())
	t.challenge(ctx, slices.Clone(t.search.order))
	strategy(t.space, scorer, random)
	if t.shouldRelax() && ctx.Err() == nil {
		t.criterion.deviations = 0
		t.leader = t.selectBest(ctx, t.shortlist(), nil, t.seeds.full)
		strategy(t.space, scorer, random)
	}
}

// selectBest returns the best of the pool and the leader, which may be nil. Every candidate gets one seed. Those
// that could still beat the leader then get twice as many, best first, until they have n seeds or fall behind.
func (t *tuner) selectBest(ctx context.Context, pool []*trial, leader *trial, n int) *trial {
	t.search.runTo(ctx, 1, pool...)
	for {
		for _, next := range pool {
			if next.Seeds() >= n && t.takesLead(ctx, next, leader) {
				leader = next
			}
		}
		pool = slicex.Filter(pool, func(next *trial) bool { return next.Seeds() < n && t.mayBeat(next, leader) })
		if len(pool) == 0 || ctx.Err() != nil || t.search.failure != nil {
			return leader
		}
		t.sort(pool, leader)
		batch := pool[:min(batchSize, len(pool))]
		if guard := t.search.guard; guard != nil {
			guard.screen(ctx, t.tolerated(leader), slicex.Filter(batch, func(next *trial) bool { return t.grade(next).tier <= harmful })...)
			batch = slicex.Filter(batch, func(next *trial) bool { return t.mayBeat(next, leader) })
		}
		t.search.extend(ctx, batch, func(next *trial) int { return min(n, 2*next.Seeds()) })
	}
}

// takesLead reports whether a candidate beats the leader, which may be nil, once its harm is settled.
func (t *tuner) takesLead(ctx context.Context, next, leader *trial) bool {
	beats := func() bool { return leader == nil || t.score(next, leader) < t.score(leader, leader) }
	if t.search.guard != nil && beats() && t.grade(next).tier <= harmful {
		t.search.guard.settle(ctx, t.tolerated(leader), next)
	}
	return beats()
}

func (t *tuner) grade(of *trial) grade { return t.search.grade(of, t.criterion) }

// score orders candidates, lowest first. It compares one with the leader on the seeds that both
// have had, because the first few seeds may be easy or hard for every candidate.
func (t *tuner) score(of, leader *trial) float64 {
	own := t.grade(of)
	if leader != nil && own.tier == safe && t.grade(leader).tier == safe {
		own.amount = t.grade(leader).amount + t.search.gap(of, leader)
	}
	return own.score()
}

func (t *tuner) sort(pool []*trial, leader *trial) {
	scores := make(map[*trial]float64, len(pool))
	for _, next := range pool {
		scores[next] = t.score(next, leader)
	}
	slices.SortStableFunc(pool, func(a, b *trial) int { return cmp.Compare(scores[a], scores[b]) })
}

// mayBeat reports whether a candidate is within one standard error of beating the leader.
// An exact tie means that the two behave alike, so more seeds would tell nothing.
func (t *tuner) mayBeat(next, leader *trial) bool {
	switch own := t.grade(next); {
	case own.tier == unusable || leader == nil:
		return own.tier != unusable
	case own.tier != safe || t.grade(leader).tier != safe:
		return own.score() < t.grade(leader).score()
	}
	gap := t.search.gap(next, leader)
	return gap != 0 && gap-t.standardError(next, leader) < -leastGain*t.scale(t.grade(leader).amount)
}

// standardError is that of the gap between two trials. With too few seeds to pair them,
// it uses the leader's own spread, which overestimates it.
func (t *tuner) standardError(next, leader *trial) float64 {
	const fewestPairs = 4
	n := min(next.Seeds(), leader.Seeds())
	values := t.search.objectives(leader, leader.Seeds())
	if n >= fewestPairs {
		values = floats.SubTo(values[:n], values[:n], t.search.objectives(next, n))
	}
	if len(values) < 2 {
		return 0
	}
	return stat.StdErr(stat.StdDev(values, nil), float64(n))
}

// oracle scores the points that the optimizer proposes, and charges them to the budget.
type oracle struct {
	*tuner
	ctx context.Context
}

// Score implements optimizer.Oracle.
func (o oracle) Score(points []optimizer.Point) []float64 {
	// A candidate that cannot be run gives its trial back, so the points may take several rounds.
	for rest := points; len(rest) > 0 && o.counted() < o.budget.trials && o.ctx.Err() == nil; {
		had := len(o.search.order)
		for ; len(rest) > 0 && o.counted() < o.budget.trials; rest = rest[1:] {
			o.search.trial(rest[0])
		}
		o.challenge(o.ctx, o.search.order[had:])
	}
	o.advance(o.spent())
	return slicex.Map(points, func(point optimizer.Point) float64 {
		if t := o.bestAt(point); t != nil {
			return o.score(t, o.leader)
		}
		return grade{tier: unusable}.score()
	})
}

// PenalizedScore implements optimizer.Oracle. It adds a penalty for missed requirements to the cost.
func (o oracle) PenalizedScore(point optimizer.Point) float64 {
	const missCost, harmCost = 20.0, 0.3
	t := o.bestAt(point)
	if t == nil || o.grade(t).tier == unusable {
		return math.Inf(1)
	}
	own, cost := o.grade(t), o.search.cost(t, t.Seeds())
	switch {
	case own.tier == safe:
		return cost
	case math.IsNaN(cost):
		return math.Inf(1)
	}
	// The leader gives the scale, since a candidate that fails at once may cost nothing.
	scale := cost
	if o.leader != nil && o.grade(o.leader).tier == safe {
		scale = o.grade(o.leader).amount
	}
	weight := missCost
	if own.tier == harmful {
		weight = harmCost
	}
	return cost + weight*own.amount*max(math.Abs(cost), cmp.Or(math.Abs(scale), 1))
}

// challenge lets new candidates take the lead.
func (t *tuner) challenge(ctx context.Context, added []*trial) {
	t.leader = t.selectBest(ctx, added, t.leader, t.seeds.full)
	t.unrunnable += slicex.Count(added, func(next *trial) bool { return next.Err != nil })
	t.remedy(ctx, added)
}

// Best implements optimizer.Oracle.
func (o oracle) Best() optimizer.Point {
	if o.leader == nil {
		return o.start()
	}
	return o.leader.point[:len(o.space)]
}

// Spent implements optimizer.Oracle.
func (o oracle) Spent() float64 {
	if o.ctx.Err() != nil || o.search.failure != nil || o.shouldRelax() {
		return 1
	}
	return o.spent()
}

// start is the baseline, or the middle of any range that leaves it out.
func (t *tuner) start() optimizer.Point {
	return slicex.Map(t.search.parameters, func(param parameter) int {
		if param.baselineIndex < 0 {
			return len(param.values) / 2
		}
		return param.baselineIndex
	})
}

package tuning

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/tuning/lattice"
)

// abreast is how many contenders get more seeds at once. It is not the number of cores, on which no result may depend.
const abreast = 2

// worthHaving is the least gain, as a share of the objective, for which a candidate gets more seeds.
const worthHaving = 0.003

// race returns the best of the pool and the leader, which may be nil. Every candidate gets one seed, and then the
// best that could still beat the leader get twice as many, until they have all the laps or fall behind.
func (t *tuner) race(ctx context.Context, pool []*trial, leader *trial, laps int) *trial {
	t.search.runTo(ctx, 1, pool...)
	for {
		for _, next := range pool {
			if len(next.laps) >= laps && (leader == nil || t.score(next, leader) < t.score(leader, leader)) {
				leader = next
			}
		}
		pool = filtered(pool, func(next *trial) bool { return len(next.laps) < laps && t.mayBeat(next, leader) })
		if len(pool) == 0 || ctx.Err() != nil || t.search.failure != nil {
			return leader
		}
		t.sort(pool, leader)
		t.search.extend(ctx, pool[:min(abreast, len(pool))], func(next *trial) int { return min(laps, 2*len(next.laps)) })
	}
}

func (t *tuner) standing(of *trial) standing { return t.search.standing(of, t.standard) }

// score sorts candidates. It sets one against the leader on the same seeds, since the first few may be kind or harsh to all.
func (t *tuner) score(of, leader *trial) float64 {
	own := t.standing(of)
	if leader != nil && own.tier == holds && t.standing(leader).tier == holds {
		own.amount = t.standing(leader).amount + t.search.gap(of, leader)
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

// mayBeat gives a candidate that holds the benefit of a standard error. One that ties exactly behaves as the leader does.
func (t *tuner) mayBeat(next, leader *trial) bool {
	switch own := t.standing(next); {
	case own.tier == unusable || leader == nil:
		return own.tier != unusable
	case own.tier != holds || t.standing(leader).tier != holds:
		return own.score() < t.standing(leader).score()
	}
	gap := t.search.gap(next, leader)
	return gap != 0 && gap-t.doubt(next, leader) < -worthHaving*math.Abs(t.standing(leader).amount)
}

// doubt is the standard error of the gap between two trials. Until there are enough
// seeds to pair, it goes by how much the leader varies, which is more.
func (t *tuner) doubt(next, leader *trial) float64 {
	const fewestPairs = 4
	laps := min(len(next.laps), len(leader.laps))
	values := t.search.objectives(leader, len(leader.laps))
	if laps >= fewestPairs {
		values = floats.SubTo(values[:laps], values[:laps], t.search.objectives(next, laps))
	}
	if len(values) < 2 {
		return 0
	}
	return stat.StdErr(stat.StdDev(values, nil), float64(laps))
}

// budget is when a search ends: at the first of its limits.
type budget struct {
	trials int
	// steps, if set, ends a search of a heavy scenario early, but not before leastTrials.
	steps uint64
	start time.Time
	time  time.Duration // 0 for no limit
}

const (
	leastTrials = 60
	// Broken candidates are free, up to this many for each trial.
	brokenForEachTrial = 5
	// A search that has found nothing to hold in every run by this share of its budget settles for what holds on average.
	settleAt = 0.6
)

// oracle lets a strategy spend the budget.
type oracle struct {
	*tuner
	ctx context.Context
}

// Score implements lattice.Oracle.
func (o oracle) Score(points []lattice.Point) []float64 {
	// Broken candidates give their places back, so the points may take several turns.
	for rest := points; len(rest) > 0 && o.counted() < o.budget.trials && o.ctx.Err() == nil; {
		had := len(o.search.order)
		for ; len(rest) > 0 && o.counted() < o.budget.trials; rest = rest[1:] {
			o.search.trial(rest[0])
		}
		o.enter(o.ctx, o.search.order[had:])
	}
	o.advance(o.spent())
	return mapped(points, func(point lattice.Point) float64 {
		if t := o.search.trials[keyOf(point)]; t != nil {
			return o.score(t, o.leader)
		}
		return standing{tier: unusable}.score()
	})
}

// Promise implements lattice.Oracle. It charges a miss to the cost, where a score puts it behind every candidate that holds.
func (o oracle) Promise(point lattice.Point) float64 {
	const missCost = 20
	t := o.search.trials[keyOf(point)]
	if t == nil || o.standing(t).tier == unusable {
		return math.Inf(1)
	}
	own, cost := o.standing(t), o.search.cost(t, len(t.laps))
	switch {
	case own.tier == holds:
		return cost
	case math.IsNaN(cost):
		return math.Inf(1)
	}
	// The leader gives the scale, since a candidate that fails at once may cost nothing.
	scale := cost
	if o.leader != nil && o.standing(o.leader).tier == holds {
		scale = o.standing(o.leader).amount
	}
	return cost + missCost*own.amount*max(math.Abs(cost), cmp.Or(math.Abs(scale), 1))
}

// enter races new candidates against the leader.
func (t *tuner) enter(ctx context.Context, fresh []*trial) {
	t.leader = t.race(ctx, fresh, t.leader, t.effort.full)
	t.broken += len(filtered(fresh, func(next *trial) bool { return next.broken != nil }))
}

// Best implements lattice.Oracle.
func (o oracle) Best() lattice.Point {
	if o.leader == nil {
		return o.start()
	}
	return o.leader.point
}

// Spent implements lattice.Oracle.
func (o oracle) Spent() float64 {
	if o.ctx.Err() != nil || o.search.failure != nil || o.shouldSettle() {
		return 1
	}
	return o.spent()
}

func (t *tuner) shouldSettle() bool {
	return t.standard.everyRun() && t.spent() >= settleAt && (t.leader == nil || t.standing(t.leader).tier != holds)
}

// counted is the trials that have been charged to the budget.
func (t *tuner) counted() int {
	return len(t.search.order) - min(t.broken, brokenForEachTrial*t.budget.trials)
}

func (t *tuner) spent() float64 {
	b := t.budget
	spent := max(float64(t.counted())/float64(b.trials), float64(len(t.search.order))/t.space.Size())
	if b.steps > 0 {
		spent = max(spent, min(float64(t.search.steps)/float64(b.steps), float64(t.counted())/leastTrials))
	}
	if b.time > 0 {
		spent = max(spent, float64(time.Since(b.start))/float64(b.time))
	}
	return spent
}

// start is the baseline, or the middle of any range that leaves it out.
func (t *tuner) start() lattice.Point {
	return mapped(t.search.ladders, func(l ladder) int {
		if l.home < 0 {
			return len(l.values) / 2
		}
		return l.home
	})
}

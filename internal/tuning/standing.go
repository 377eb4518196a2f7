package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/reports/metrics"
)

// sample is what the search keeps of one run.
type sample struct {
	objective metrics.Value // no data for a lower bound, or a policy could win by never finishing its slow calls
	tradeOff  tradeOff
	marks     []mark           // for each requirement
	whole     *metrics.Summary // nil unless the trial keeps it
}

// tradeOff is the failure rate, the tail latency and the amplification. Lower is better in each.
type tradeOff [3]float64

// mark is how one requirement came out.
type mark struct {
	metrics.Judgement
	// slack is how far the value is on the right side of its bound, in units of a miss that matters. It is NaN for no data.
	slack float64
}

func (a *arena) sample(summary *metrics.Summary, rivals conf.Named[*metrics.Summary], keep bool) sample {
	s := sample{objective: summary.Figure(a.objective).Exact(), tradeOff: tradeOffOf(summary)}
	s.marks = mapped(a.requirements, func(r requirement) mark { return r.judge(summary, rivals) })
	if keep {
		s.whole = summary
	}
	return s
}

func tradeOffOf(s *metrics.Summary) tradeOff {
	return tradeOff{1 - float64(s.Get(successRate)), float64(s.Figure(tailLatency).Exact()), float64(s.Get(amplification))}
}

func (r requirement) judge(own *metrics.Summary, rivals conf.Named[*metrics.Summary]) mark {
	var rival *metrics.Summary
	if r.Rival != "" {
		rival = *rivals.Find(r.Rival)
	}
	m := mark{Judgement: r.Judge(own, rival)}
	if m.Unproven {
		m.slack = math.NaN()
		return m
	}
	bound := math.Abs(float64(m.Bound))
	scale := max(bound, 1e-3)
	switch r.Ref.Metric.Unit {
	case metrics.Share:
		scale = max(min(bound, 1-bound), 0.01)
	case metrics.Count, metrics.Verdict:
		scale = max(bound, 1)
	}
	if m.slack = math.Abs(float64(m.Value-m.Bound)) / scale; !m.Passed {
		m.slack = -max(m.slack, 1e-6) // a strict bound is missed by nothing
	}
	return m
}

// standard is how surely a requirement must hold.
type standard struct {
	// deviations is how many standard deviations of one run must lie between the mean and the bound,
	// with hardly a run on the wrong side. If it is 0, the requirement need only hold on average.
	deviations float64
	// sureAt is the runs from which the whole margin is asked for.
	sureAt int
}

const (
	usualDeviations  = 3
	rareDeviations   = 2 // between the mean and the bound, for a miss to count as rare
	fewestForASpread = 12
	standardErrors   = 2 // the margin of a requirement that need only hold on average
	noDataMiss       = 10
	warningCost      = 0.03 // of the objective, so that a setting that cannot work loses a tie
)

func (s standard) everyRun() bool { return s.deviations > 0 }

// tier sorts candidates coarsely, the best first.
type tier int

const (
	holds tier = iota
	thin       // it passes, but too near a bound to be sure of other seeds
	misses
	unusable
)

// standing is how a candidate did. Of two in one tier, the lower amount is better.
type standing struct {
	tier   tier
	amount float64 // the cost if it holds, and otherwise how far it is from that
}

// score is a number that sorts standings.
func (s standing) score() float64 {
	const tierWidth = 200 // over twice the asinh of any figure
	return tierWidth*float64(s.tier) + math.Asinh(s.amount)
}

func (c *course) standing(t *trial, by standard) standing {
	if t.broken != nil || len(t.laps) == 0 {
		return standing{tier: unusable}
	}
	if t.judged.laps == len(t.laps) && t.judged.standard == by {
		return t.judged.standing
	}
	var missed, lacking float64
	for scenario, a := range c.arenas {
		for i := range a.requirements {
			miss, lack := a.shortfall(t, scenario, i, by)
			missed, lacking = missed+math.Log1p(miss), lacking+math.Log1p(lack)
		}
	}
	cost := c.cost(t, len(t.laps))
	if math.IsNaN(cost) {
		missed += math.Log1p(noDataMiss)
	}
	result := standing{holds, cost}
	if missed > 0 {
		result = standing{misses, missed}
	} else if lacking > 0 {
		result = standing{thin, lacking}
	}
	t.judged.laps, t.judged.standard, t.judged.standing = len(t.laps), by, result
	return result
}

// rareMisses is how many of so many runs may miss a requirement that keeps its margin all the same.
// With none, the more seeds a sound candidate was given, the likelier it would be to fail.
func rareMisses(runs int) int { return 1 + runs/100 }

// shortfall gives how far a trial misses one requirement, and how much margin it lacks if it does not.
func (a *arena) shortfall(t *trial, scenario, index int, by standard) (miss, lack float64) {
	n, missedRuns := float64(len(t.laps)), 0
	slacks := mapped(t.laps, func(lap []sample) float64 { return lap[scenario].marks[index].slack })
	for i := range slacks {
		if math.IsNaN(slacks[i]) {
			slacks[i] = -noDataMiss
		}
		if slacks[i] < 0 {
			miss, missedRuns = miss-slacks[i]/n, missedRuns+1
		}
	}
	mean, deviation := stat.MeanStdDev(slacks, nil)
	// The spread of a few runs is uncertain, so it gets some benefit of the doubt.
	deviations := by.deviations * min(1, math.Pow(n/float64(by.sureAt), 1.0/8))
	margin := deviations * deviation
	switch {
	case !by.everyRun() || a.requirements[index].implied:
		miss, margin = max(0, -mean), standardErrors*deviation/math.Sqrt(n)
	case missedRuns > 0 && missedRuns <= rareMisses(len(t.laps)) && rareDeviations*deviation < mean:
		// Every candidate meets the same seeds, so one freak among them would otherwise narrow the whole search.
		miss, margin = 0, deviations*stat.StdDev(filtered(slacks, func(slack float64) bool { return slack >= 0 }), nil)
	}
	if len(t.laps) >= max(2, min(fewestForASpread, by.sureAt)) && margin > mean+1e-9 {
		lack = margin - mean
	}
	return miss, lack
}

// objectiveOf is the mean of a figure over the scenarios in which the objective can be measured.
func (p *Problem) objectiveOf(in func(scenario int) metrics.Value) float64 {
	var sum, count float64
	for scenario, a := range p.arenas {
		if a.counts {
			sum, count = sum+float64(in(scenario)), count+1
		}
	}
	return sum / count
}

// objectives lists the objective on each of a trial's first laps.
func (c *course) objectives(t *trial, laps int) []float64 {
	return mapped(t.laps[:laps], func(lap []sample) float64 {
		return c.objectiveOf(func(scenario int) metrics.Value { return lap[scenario].objective })
	})
}

// cost is the mean objective on a trial's first laps, turned so that lower is better.
func (c *course) cost(t *trial, laps int) float64 {
	cost := c.sign() * stat.Mean(c.objectives(t, laps), nil)
	return cost + math.Abs(cost)*warningCost*float64(t.warnings)
}

// gap is how much more a trial costs than another, on the seeds that both have had.
func (c *course) gap(t, other *trial) float64 {
	laps := min(len(t.laps), len(other.laps))
	return c.cost(t, laps) - c.cost(other, laps)
}

// worstMiss names the requirement that a trial misses by the most.
func (c *course) worstMiss(t *trial, by standard) string {
	if t.broken != nil {
		return "cannot run: " + t.whyBroken()
	}
	worst, most := c.arenas[0].objective.String()+" has no data", 0.0
	for scenario, a := range c.arenas {
		for i, r := range a.requirements {
			if miss, _ := a.shortfall(t, scenario, i, by); miss > most {
				worst, most = c.where(r, a), miss
			}
		}
	}
	return worst
}

// where words a requirement, with its scenario if there are several.
func (p *Problem) where(r requirement, a *arena) string {
	if len(p.arenas) > 1 {
		return r.Text + " in " + a.Name
	}
	return r.Text
}

// missed reports whether any run of a lap failed one of the user's requirements.
func (p *Problem) missed(lap []sample) bool {
	for scenario, a := range p.arenas {
		for i, r := range a.requirements {
			if !r.implied && !lap[scenario].marks[i].Passed {
				return true
			}
		}
	}
	return false
}

// meanTradeOff is over a trial's laps and scenarios.
func (t *trial) meanTradeOff() (mean tradeOff) {
	samples := slices.Concat(t.laps...)
	for i := range mean {
		mean[i] = stat.Mean(mapped(samples, func(s sample) float64 { return s.tradeOff[i] }), nil)
	}
	return mean
}

package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

// sample is what the search keeps of one run.
type sample struct {
	objective metrics.Value // no data for a lower bound, or a policy could win by never finishing its slow calls
	tradeOff  report.TradeOff
	checks    []check          // for each requirement
	whole     *metrics.Summary // nil unless the trial is detailed
}

// check is how one requirement came out in one run.
type check struct {
	expect.Judgement
	// slack is the distance from the value to its bound, scaled so that requirements can be compared.
	// It is negative for a miss, and NaN for no data.
	slack float64
	// deviation is how much the slack of a success rate varies if calls fail independently. It is 0 for other figures.
	deviation float64
}

func (g *goal) sample(summary *metrics.Summary, rivals conf.Named[*metrics.Summary], keep bool) sample {
	s := sample{objective: summary.Figure(g.objective).Exact(), tradeOff: tradeOffOf(summary)}
	s.checks = slicex.Map(g.requirements, func(r requirement) check { return r.judge(summary, rivals) })
	if keep {
		s.whole = summary
	}
	return s
}

func tradeOffOf(s *metrics.Summary) report.TradeOff {
	return report.TradeOff{1 - float64(s.Get(successRate)), float64(s.Figure(tailLatency).Exact()), float64(s.Get(amplification))}
}

func (r requirement) judge(own *metrics.Summary, rivals conf.Named[*metrics.Summary]) check {
	var rival *metrics.Summary
	if r.Rival != "" {
		rival = *rivals.Find(r.Rival)
	}
	m := check{Judgement: r.Judge(own, rival)}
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
	m.slack = math.Abs(float64(m.Value-m.Bound)) / scale
	calls := own.Get(metrics.Calls.In(r.Ref.Scope))
	if r.Ref.Metric.Name == metrics.SuccessRate && r.Rival == "" && calls > 0 {
		m.deviation = math.Sqrt(float64(m.Value*(1-m.Value)/calls)) / scale
	}
	if !m.Passed {
		m.slack = -max(m.slack, 1e-6) // a value that equals a strict bound still misses it
	}
	return m
}

// criterion is how surely a requirement must hold.
type criterion struct {
	// deviations is how many standard deviations of one run must lie between the mean and the bound,
	// with hardly a run on the wrong side. If it is 0, the requirement need only hold on average.
	deviations float64
	// fullMarginAt is the number of runs from which the whole margin is asked for.
	fullMarginAt int
}

const (
	usualDeviations    = 3
	rareDeviations     = 2 // a miss is rare if the mean is this many deviations from the bound
	fewestForDeviation = 12
	standardErrors     = 2    // the margin of a requirement that need only hold on average
	noDataMiss         = 10   // the size of the miss when a figure has no data
	warningCost        = 0.03 // the share of the objective that a warning costs, so that it loses a tie
)

func (s criterion) everyRun() bool { return s.deviations > 0 }

// tier orders candidates by the requirements and then by harm, best first. The objective decides only within the best tier.
type tier int

const (
	safe     tier = iota // meets the requirements with margin to spare, and is not known to do harm
	harmful              // meets them as surely, but does worse than the baseline under a stress
	marginal             // meets them, but so narrowly that other seeds may fail
	failing              // misses a requirement
	unusable             // cannot be run, or has not been
)

// grade is how a candidate did. Of two in one tier, the lower amount is better.
type grade struct {
	tier   tier
	amount float64 // the cost in the safe tier, and otherwise the distance from the next better tier
}

// score is a number that sorts grades.
func (s grade) score() float64 {
	const tierWidth = 200 // over twice the asinh of any figure
	return tierWidth*float64(s.tier) + math.Asinh(s.amount)
}

func (e *evaluator) grade(t *trial, by criterion) grade {
	own := e.gradeRuns(t, by)
	if own.tier == safe && t.harm > 0 {
		return grade{harmful, t.harm}
	}
	return own
}

// gradeRuns leaves harm aside.
func (e *evaluator) gradeRuns(t *trial, by criterion) grade {
	if t.Err != nil || t.Seeds() == 0 {
		return grade{tier: unusable}
	}
	if t.graded.seeds == t.Seeds() && t.graded.criterion == by {
		return t.graded.grade
	}
	var missed, marginLacking float64
	for scenario, g := range e.goals {
		for i := range g.requirements {
			miss, lack := e.shortfall(t, scenario, i, by)
			missed, marginLacking = missed+math.Log1p(miss), marginLacking+math.Log1p(lack)
		}
	}
	cost := e.cost(t, t.Seeds())
	if math.IsNaN(cost) {
		missed += math.Log1p(noDataMiss)
	}
	result := grade{safe, cost}
	if missed > 0 {
		result = grade{failing, missed}
	} else if marginLacking > 0 {
		result = grade{marginal, marginLacking}
	}
	t.graded.seeds, t.graded.criterion, t.graded.grade = t.Seeds(), by, result
	return result
}

// rareMisses is how many runs may miss a requirement that otherwise keeps its margin. If none
// could, a sound candidate would grow likelier to fail with each seed that it was given.
func rareMisses(runs int) int { return 1 + runs/100 }

// shortfall gives how far a trial misses one requirement, and how much margin it lacks if it does not.
func (e *evaluator) shortfall(t *trial, scenario, index int, by criterion) (miss, lack float64) {
	n, missedRuns := float64(t.Seeds()), 0
	slacks := slicex.Map(t.Samples, func(samples []sample) float64 { return samples[scenario].checks[index].slack })
	for i := range slacks {
		if math.IsNaN(slacks[i]) {
			slacks[i] = -noDataMiss
		}
		if slacks[i] < 0 {
			miss, missedRuns = miss-slacks[i]/n, missedRuns+1
		}
	}
	mean, deviation := stat.MeanStdDev(slacks, nil)
	if 0 < n && n < fewestForDeviation {
		// So few runs may agree by luck, and a large scenario gets no more.
		deviation = max(deviation, t.Samples[0][scenario].checks[index].deviation)
	}
	// A deviation from few runs is uncertain, so less margin is asked of them.
	deviations := by.deviations * min(1, math.Pow(n/float64(by.fullMarginAt), 1.0/8))
	margin := deviations * deviation
	switch {
	case !by.everyRun() || e.goals[scenario].requirements[index].implied:
		miss, margin = max(0, -mean), standardErrors*deviation/math.Sqrt(n)
	case e.divisors[scenario] > 1:
		// One run of the whole is like the mean of so many runs of the smaller fleet, and varies that much less.
		miss, margin = max(0, -mean), max(margin/math.Sqrt(float64(e.divisors[scenario])), standardErrors*deviation/math.Sqrt(n))
	case missedRuns > 0 && missedRuns <= rareMisses(t.Seeds()) && rareDeviations*deviation < mean:
		// The misses are left out of the deviation. All candidates share the seeds, so one outlier would fail them all.
		miss, margin = 0, deviations*stat.StdDev(slicex.Filter(slacks, func(slack float64) bool { return slack >= 0 }), nil)
	}
	if t.Seeds() >= max(2, min(fewestForDeviation, by.fullMarginAt)) && margin > mean+1e-9 {
		lack = margin - mean
	}
	return miss, lack
}

// objectiveOf is the mean of a figure over the scenarios in which the objective can be measured.
func (p *Problem) objectiveOf(in func(scenario int) metrics.Value) float64 {
	var sum, count float64
	for scenario, g := range p.goals {
		if g.hasObjective {
			sum, count = sum+float64(in(scenario)), count+1
		}
	}
	return sum / count
}

// objectives lists the objective on each of a trial's first n seeds.
func (e *evaluator) objectives(t *trial, n int) []float64 {
	return slicex.Map(t.Samples[:n], func(samples []sample) float64 {
		return e.objectiveOf(func(scenario int) metrics.Value { return samples[scenario].objective })
	})
}

// cost is the mean objective on a trial's first n seeds, with a sign that makes lower better.
func (e *evaluator) cost(t *trial, n int) float64 {
	cost := e.sign() * stat.Mean(e.objectives(t, n), nil)
	return cost + e.scale(cost)*warningCost*float64(t.warnings)
}

// gap is how much more a trial costs than another, on the seeds that both have had.
func (e *evaluator) gap(t, other *trial) float64 {
	n := min(t.Seeds(), other.Seeds())
	return e.cost(t, n) - e.cost(other, n)
}

// worstMiss names the requirement that a trial misses by the most.
func (e *evaluator) worstMiss(t *trial, by criterion) string {
	if t.Err != nil {
		return "cannot run: " + t.whyBroken()
	}
	worst, most := e.goals[0].objective.String()+" has no data", 0.0
	for scenario, g := range e.goals {
		for i, r := range g.requirements {
			if miss, _ := e.shortfall(t, scenario, i, by); miss > most {
				worst, most = e.where(r, g), miss
			}
		}
	}
	return worst
}

// where words a requirement, with its scenario if there are several.
func (p *Problem) where(r requirement, g *goal) string { return p.within(r.Text, g.Name) }

// within adds a scenario's name to some words if there are several scenarios.
func (p *Problem) within(words, scenario string) string {
	return words + text.If(len(p.goals) > 1, " in "+scenario)
}

// missed reports whether any run of a seed failed one of the user's requirements.
func (p *Problem) missed(samples []sample) bool {
	for scenario, g := range p.goals {
		for i, r := range g.requirements {
			if !r.implied && !samples[scenario].checks[i].Passed {
				return true
			}
		}
	}
	return false
}

// meanTradeOff is over a trial's seeds and scenarios.
func (t *trial) meanTradeOff() (mean report.TradeOff) {
	samples := slices.Concat(t.Samples...)
	for i := range mean {
		mean[i] = stat.Mean(slicex.Map(samples, func(s sample) float64 { return s.tradeOff[i] }), nil)
	}
	return mean
}

package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// diffRisk is the chance that a diff of two equal jobs shows any change at all, better or worse.
const diffRisk = 0.004

// Tolerances are the changes that are too small to matter, even where they are beyond noise.
type Tolerances struct {
	// Success is a difference in success rate: 0.01 is one point. The rest are shares of the old figure.
	Success float64 `json:"success"`
	Latency float64 `json:"latency"`
	Load    float64 `json:"load"`
	Cost    float64 `json:"cost"`
	// WeakerExpectations lets the diff pass although an expectation was deleted or loosened.
	WeakerExpectations bool `json:"weaker_expectations"`
}

// DefaultTolerances are those of "drover diff" with no flags.
func DefaultTolerances() Tolerances {
	return Tolerances{Success: 0.001, Latency: 0.1, Load: 0.05, Cost: 0.05}
}

func (t Tolerances) allowed(unit metrics.Unit, old metrics.Value) float64 {
	switch unit {
	case metrics.Share:
		return t.Success
	case metrics.Seconds:
		return t.Latency * float64(old)
	case metrics.Dollars:
		return t.Cost * float64(old)
	case metrics.Verdict:
		return 0
	}
	return t.Load * float64(old)
}

var diffMetrics = []metrics.Name{
	metrics.SuccessRate, metrics.Unfinished, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.TTFTP99,
	metrics.Amplification, metrics.PeakRetryRPS, metrics.Cost, metrics.Recovery, metrics.Herd, metrics.Storm, metrics.Collapse,
}

// The standings that only a diff has.
const (
	// WithinNoise is a change that chance could explain, or none.
	WithinNoise Standing = "noise"
	// Tolerated is a change beyond noise that is within its tolerance.
	Tolerated Standing = "within tolerance"
	// ByFailing is a figure that fell while more calls failed. Failing is quick and cheap, so that is no gain.
	ByFailing Standing = "lower by failing"
	// ScenarioChanged is a figure that improved while the load, the upstreams or the engine changed, which is no credit to the policy.
	ScenarioChanged Standing = "scenario changed"
)

// Why a diff cannot pass, besides a regression.
var (
	ErrInvalidRun      = errors.New("a run was invalid, so its figures measure the harness; run it again")
	ErrIncomplete      = errors.New("the results are partial or an unmerged shard; finish or merge them first")
	ErrNothingCompared = errors.New("nothing was compared: the two files have no scenario and policy in common")
)

// Diff is what changed from one set of results to another.
type Diff struct {
	// Passed is true if something was compared, all of it could be trusted, nothing got worse, and no expectation was weakened.
	Passed bool `json:"passed"`
	// Problem is the text of [Diff.Err].
	Problem    string     `json:"problem,omitempty"`
	Tolerances Tolerances `json:"tolerances"`
	// Notes say how the two sides differ in what they ran.
	Notes    []string   `json:"notes"`
	Changes  []Change   `json:"changes"`
	Weakened []Weakened `json:"weakened_expectations"`

	err error
}

// Change is one figure of one policy on both sides.
type Change struct {
	Scenario string `json:"scenario"`
	// Engine is "sim" or "live", or "live → sim" if the sides differ.
	Engine string       `json:"engine"`
	Policy string       `json:"policy"`
	Metric metrics.Name `json:"metric"`
	// Upstream is set if the figure is that at one upstream of a system.
	Upstream        string        `json:"upstream,omitempty"`
	Old             metrics.Value `json:"old"`
	New             metrics.Value `json:"new"`
	OldIsLowerBound bool          `json:"old_is_lower_bound,omitempty"`
	NewIsLowerBound bool          `json:"new_is_lower_bound,omitempty"`
	// OldNever and NewNever are the shares of the runs that never recovered.
	OldNever metrics.Value `json:"old_never,omitempty"`
	NewNever metrics.Value `json:"new_never,omitempty"`
	// Margin is the largest change that is put down to chance.
	Margin   metrics.Value `json:"margin"`
	Standing Standing      `json:"standing"`
}

// Err says why the diff can be neither passed nor failed, or is nil.
func (d *Diff) Err() error { return d.err }

// ChangesThat lists the changes with any of these standings.
func (d *Diff) ChangesThat(standings ...Standing) []Change {
	return slicex.Filter(d.Changes, func(c Change) bool { return slices.Contains(standings, c.Standing) })
}

// NewDiff compares each policy of each scenario with its earlier self.
func NewDiff(older, newer *document.Results, tolerances Tolerances) *Diff {
	d := &Diff{Tolerances: tolerances, Notes: []string{}, Changes: []Change{}}
	var pairs []policyPair
	scenarios := d.matchScenarios(older, newer)
	d.Weakened = weakenedExpectations(older, newer, scenarios)
	for _, pair := range scenarios {
		pairs = append(pairs, d.matchPolicies(pair)...)
	}
	// The risk is shared among all the figures, so that a larger job raises no more false alarms.
	figures := 0
	for _, pair := range pairs {
		figures += len(pair.metrics())
	}
	for _, pair := range pairs {
		d.Changes = append(d.Changes, pair.changes(diffRisk/float64(figures), tolerances)...)
	}
	d.allowForFailing()

	both := slices.Concat(older.Scenarios, newer.Scenarios)
	switch {
	case older.Partial || newer.Partial || older.Shard != nil || newer.Shard != nil || slices.ContainsFunc(both, func(s document.Scenario) bool { return s.Partial }):
		d.err = ErrIncomplete
	case older.IsInvalid() || newer.IsInvalid():
		d.err = ErrInvalidRun
	case len(d.ChangesThat(Incomparable)) == len(d.Changes):
		d.err = ErrNothingCompared
	}
	if d.err != nil {
		d.Problem = d.err.Error()
	}
	d.Passed = d.err == nil && len(d.ChangesThat(Worse)) == 0 && (len(d.Weakened) == 0 || tolerances.WeakerExpectations)
	return d
}

// allowForFailing gives no credit for lower latency, load or cost, or for a verdict that has gone, to a policy that loses more calls.
// Nor does it blame one that loses fewer for sending the calls that it used to refuse.
func (d *Diff) allowForFailing() {
	failsMore, failsLess := map[[3]string]bool{}, map[[3]string]bool{}
	for _, c := range d.Changes {
		switch {
		case c.Standing == Worse && (c.Metric == metrics.SuccessRate || c.Metric == metrics.Unfinished):
			failsMore[c.subject()] = true
		case c.Metric == metrics.SuccessRate && c.New > c.Old && (c.Standing == Better || c.Standing == Undecided):
			failsLess[c.subject()] = true
		}
	}
	for i, c := range d.Changes {
		switch {
		case (c.Standing == Better || c.Standing == ScenarioChanged) && c.Metric != metrics.SuccessRate && failsMore[c.subject()]:
			d.Changes[i].Standing = ByFailing
		case c.Standing == Worse && c.Metric == metrics.Amplification && c.New <= 1 && failsLess[c.subject()]:
			d.Changes[i].Standing = Tolerated
		}
	}
}

func (c Change) subject() [3]string { return [3]string{c.Scenario, c.Engine, c.Policy} }

func (d *Diff) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

type policyPair struct {
	scenarioPair
	older, newer *document.Policy
	upstream     string // "" for the whole run
}

// metrics lists the figures that either side has, and that are not 0 on both.
func (pair policyPair) metrics() []metrics.Name {
	return slicex.Filter(diffMetrics, func(name metrics.Name) bool {
		before, after := pair.older.Metrics.Get(name), pair.newer.Metrics.Get(name)
		neverRecovered := pair.newer.NoData[name] == metrics.NeverRecovered // in how many runs may have changed
		return before > 0 || after > 0 || before.Known() != after.Known() || neverRecovered || name == metrics.SuccessRate && after.Known()
	})
}

func (pair policyPair) changes(risk float64, tolerances Tolerances) []Change {
	older, newer := sideOf(pair.before, pair.older), sideOf(pair.after, pair.newer)
	sameScenario := pair.before.Fingerprint == pair.after.Fingerprint && pair.before.Engine == pair.after.Engine
	engine := pair.after.Engine
	if pair.before.Engine != engine {
		engine = pair.before.Engine + " → " + engine
	}
	var changes []Change
	for _, name := range pair.metrics() {
		metric := metrics.Lookup(name)
		found := significance{risk: risk, isGate: true, tolerances: tolerances}.compare(newer, older, name)
		c := Change{
			Scenario: pair.after.Name, Engine: engine, Policy: pair.newer.Name, Metric: name, Upstream: pair.upstream,
			Old: found.Other.Value, New: found.Value.Value, Margin: found.Margin, Standing: found.Standing,
			OldIsLowerBound: found.Other.IsLowerBound(), NewIsLowerBound: found.Value.IsLowerBound(),
			OldNever: older.neverRecovered(name), NewNever: newer.neverRecovered(name),
		}
		switch {
		case name == metrics.Unfinished && c.New > 0 && c.Old == 0 && older.inSimulator(name).span() == 0:
			c.Standing = Worse // however few they are, since with no seed were there any before
		case c.Standing == Unproven || c.Standing == Undecided:
		case c.Standing == Tie:
			c.Standing = WithinNoise
		case math.Abs(float64(c.New-c.Old)) <= tolerances.allowed(metric.Unit, c.Old):
			c.Standing = Tolerated
		case c.Standing == Better && !sameScenario:
			c.Standing = ScenarioChanged
		}
		changes = append(changes, c)
	}
	return changes
}

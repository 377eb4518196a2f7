// Package report holds the result of a search and renders it in each format.
package report

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/drover/drover/internal/conf"
	margins "github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

// Result is what a search found. As JSON it is also a results document, whose
// scenarios are the runs of the baseline and the winner on the fresh seeds, and live.
type Result struct {
	reports.Results
	// Command repeats the search.
	Command   string        `json:"command,omitempty"`
	Policy    string        `json:"policy"`
	Objective Objective     `json:"objective"`
	Vary      tunespec.Vary `json:"vary"`
	// Baseline has the present value of each varied setting, or "" if it has none.
	Baseline Settings `json:"baseline"`
	// Winner is nil if no candidate met the requirements on the fresh seeds. Closest is then the nearest miss.
	Winner  *Choice `json:"winner"`
	Closest *Choice `json:"closest,omitempty"`
	// Keep is true if the advice is to stay with the baseline. Unchanged is true if the choice has the baseline's own values.
	Keep      bool `json:"keep"`
	Unchanged bool `json:"unchanged"`
	// Guard is true if harm came before the objective. Stresses then has the winner's figures under each stress.
	Guard    bool     `json:"guard"`
	Stresses []Stress `json:"stresses,omitempty"`
	// Harmful is true if the winner does harm under any of them. That does not change Passed, as the requirements come first.
	Harmful bool `json:"harmful"`

	// Margins has those of the baseline and the winner in the first scenario, if the guard was on.
	Margins *margins.Scenario `json:"margins,omitempty"`
	// Rank is set in one shard of a grid.
	Rank *Rank `json:"rank,omitempty"`

	Comparisons []Comparison  `json:"comparisons"`
	Sensitivity []Sensitivity `json:"sensitivity,omitempty"`
	// Front is candidates that no other beats on success rate, p99 and amplification at once.
	Front   []Candidate `json:"front,omitempty"`
	HeatMap *HeatMap    `json:"heat_map,omitempty"`
	// Grid is every cell of a grid, in order.
	Grid  []Candidate `json:"grid,omitempty"`
	Notes []string    `json:"notes,omitempty"`

	// Trials counts the candidates that were charged to the budget. Candidates
	// adds those that could not be run, and the neighbours of the finalists.
	Trials     int `json:"trials"`
	Candidates int `json:"candidates"`
	// Simulated counts the runs, of any size, and Steps the simulator's work in them.
	Simulated int    `json:"simulated_runs"`
	Steps     uint64 `json:"simulated_steps"`

	// Tried has the figures of some of the search's candidates, on its own seeds, for the charts.
	Tried []TradeOff `json:"-"`
}

// Settings is values by their paths.
type Settings = conf.Named[string]

// Objective is the metric that was improved. Over several scenarios it is their mean.
type Objective struct {
	Metric   metrics.Name `json:"metric"`
	Unit     metrics.Unit `json:"unit"`
	Maximize bool         `json:"maximize"`
	// Baseline and Tuned are its values on the fresh seeds.
	Baseline metrics.Value `json:"baseline"`
	Tuned    metrics.Value `json:"tuned"`
}

// Gain is how much better one candidate's objective is than another's.
func (o Objective) Gain(of, over Candidate) float64 {
	gain := float64(over.Metrics.Get(o.Metric) - of.Metrics.Get(o.Metric))
	if o.Maximize {
		return -gain
	}
	return gain
}

// Choice is the policy that a search ended with.
type Choice struct {
	Name     string        `json:"name"`
	Settings Settings      `json:"settings"`
	Layers   system.Policy `json:"-"`
	// LayersJSON is Layers as it is saved. A merge of shards only copies it, since it may name files that are not at hand.
	LayersJSON json.RawMessage `json:"layers"`
	// Set is its changes to the scenarios, as values of --set.
	Set []string `json:"set,omitempty"`
	// YAML is an entry for a scenario's policies, without the keys that keep their defaults.
	YAML string `json:"yaml"`
	// MissedRuns counts the fresh seeds with which it missed any requirement.
	MissedRuns int `json:"missed_runs"`
}

// Comparison is the baseline against the choice, in one scenario and one engine.
type Comparison struct {
	Scenario     string   `json:"scenario"`
	Engine       string   `json:"engine"`
	Seed         uint64   `json:"seed"`
	Runs         int      `json:"runs"`
	Figures      []Figure `json:"figures"`
	Requirements []Check  `json:"requirements"`
}

// Figure is one metric of a [Comparison].
type Figure struct {
	Metric   metrics.Name `json:"metric"`
	Unit     metrics.Unit `json:"unit"`
	Baseline Estimate     `json:"baseline"`
	Tuned    Estimate     `json:"tuned"`
	// Worse is true if the choice gives up some of it.
	Worse bool `json:"worse,omitempty"`
}

// IsWorse reports whether the tuned figure is worse than the baseline's by enough to notice, and beyond both intervals.
func (f Figure) IsWorse(better metrics.Direction) bool {
	const noticeable = 0.05
	low, high := f.Baseline, f.Tuned
	scale := math.Abs(float64(low.Value))
	if better == metrics.HigherIsBetter {
		low, high = high, low
		if f.Unit == metrics.Share {
			scale = max(1-scale, 0.01)
		}
	}
	apart := low.Interval == nil || high.Interval == nil || low.Interval.High < high.Interval.Low
	return better != metrics.Neutral && apart && !low.LowerBound && float64(high.Value-low.Value) > noticeable*scale
}

// Estimate is a figure pooled over runs.
type Estimate struct {
	Value    metrics.Value     `json:"value"`
	Interval *metrics.Interval `json:"interval,omitempty"`
	// LowerBound is true if calls that never finished could make it larger.
	LowerBound bool `json:"lower_bound,omitempty"`
}

// Check is how the choice met one requirement.
type Check struct {
	Text   string       `json:"text"`
	Metric metrics.Name `json:"metric"`
	// Passed is about the pooled runs, and MissedRuns counts those that failed by themselves.
	Passed bool          `json:"passed"`
	Value  metrics.Value `json:"value"`
	Bound  metrics.Value `json:"bound"`
	// Reason says why there is no data, or why a value within the bound failed.
	Reason         string `json:"reason,omitempty"`
	MissedRuns     int    `json:"missed_runs"`
	BaselinePassed bool   `json:"baseline_passed"`
	// Implied is true of the floor under the success rate, which stands in if nothing else is asked of it.
	Implied bool `json:"implied,omitempty"`
}

// Sensitivity is what one setting does while the others keep the winner's values.
type Sensitivity struct {
	Path string `json:"path"`
	// Matters is "much", "some" or "little".
	Matters string `json:"matters"`
	// Passing is the two ends of the range that passes if Ordered, and otherwise each value that does.
	Passing []string `json:"passing"`
	Ordered bool     `json:"ordered"`
	// Least and Most bound the change in the objective over those values.
	Least metrics.Value `json:"least_change"`
	Most  metrics.Value `json:"most_change"`
	// Failing has the nearest values that fail, each with the requirement that it misses by the most, or its worst harm.
	Failing Settings `json:"failing"`
	Runs    int      `json:"runs"`
	// Better is a passing value that seems to beat the winner's, or "", and Lost says why it did not win.
	Better string `json:"better,omitempty"`
	Lost   string `json:"lost,omitempty"`
}

// Candidate is a setting with its figures, pooled over its runs and averaged over the scenarios.
type Candidate struct {
	Settings Settings       `json:"settings"`
	Runs     int            `json:"runs"`
	Metrics  metrics.Values `json:"metrics"`
	// Misses is the requirement that its pooled runs miss, or "".
	Misses string `json:"misses,omitempty"`
	// MissedRuns counts the seeds with which it missed any.
	MissedRuns int `json:"missed_runs"`
	// LowerBounds names the metrics whose true values may be higher, and Unfinished is true if some calls never finished.
	LowerBounds []metrics.Name `json:"lower_bounds,omitempty"`
	Unfinished  bool           `json:"unfinished,omitempty"`
	Chosen      bool           `json:"chosen,omitempty"`
	// Lost says why it did not win, if it passes and has a better objective than the winner.
	Lost string `json:"lost,omitempty"`
}

// Chosen returns the candidate that is the choice, or nil.
func Chosen(candidates []Candidate) *Candidate {
	return slicex.Find(candidates, func(c Candidate) bool { return c.Chosen })
}

// HeatMap is the objective over two settings, while the others keep the choice's values.
type HeatMap struct {
	// Row and Column are the settings' paths. Row is "" if only one setting varies.
	Row    string        `json:"row"`
	Column string        `json:"column"`
	Cells  [][]Candidate `json:"cells"`
}

// Miss is a requirement that the choice failed, and where.
type Miss struct {
	*Comparison
	Check
}

// Misses lists the requirements that the choice failed.
func (r *Result) Misses() (all []Miss) {
	for i := range r.Comparisons {
		for _, check := range r.Comparisons[i].Requirements {
			if !check.Passed {
				all = append(all, Miss{&r.Comparisons[i], check})
			}
		}
	}
	return all
}

// Conclude sets Harmful and Passed. It puts any harm in the scenarios' descriptions, since "drover report" shows nothing but those runs.
func (r *Result) Conclude() {
	r.Harmful = len(r.Harms()) > 0
	r.Passed = r.Winner != nil && !r.Partial && len(r.Misses()) == 0 && !r.IsInvalid()
	for i := 0; r.Harmful && i < len(r.Scenarios); i++ {
		s := &r.Scenarios[i]
		s.Description = text.Join(" ", s.Description, "Tuning found that "+r.Winner.Name+" does harm: it has "+r.harmSentence()+".")
	}
}

// TradeOff is the three figures of the front. Lower is better in each, and NaN is no data.
type TradeOff [3]float64

// The positions in a [TradeOff].
const (
	FailureRate = iota
	TailLatency
	Amplification
)

// TradeOff returns the candidate's figures. A lower bound counts as no data.
func (c Candidate) TradeOff() TradeOff {
	if slices.Contains(c.LowerBounds, metrics.P99) {
		return TradeOff{math.NaN()}
	}
	return TradeOff{1 - float64(c.Metrics.Get(metrics.SuccessRate)), float64(c.Metrics.Get(metrics.P99)), float64(c.Metrics.Get(metrics.Amplification))}
}

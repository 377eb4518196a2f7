// Package report holds what "drover margins" found, and judges, merges, compares and renders it.
package report

import (
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Kind marks a file as a [Result].
const Kind = "margins"

// The margins.
const (
	Load     metrics.Name = "load"
	SafeLoad metrics.Name = "safe_load"
	Errors   metrics.Name = "errors"
	Slowdown metrics.Name = "slowdown"
	Outage   metrics.Name = "outage"
	Burst    metrics.Name = "burst"
)

// All describes the margins, in the order of reports.
var All = []metrics.Metric{
	{Name: Load, Unit: metrics.PerSecond}, {Name: SafeLoad, Unit: metrics.PerSecond}, {Name: Errors, Unit: metrics.Share},
	{Name: Slowdown, Unit: metrics.Ratio}, {Name: Outage, Unit: metrics.Seconds}, {Name: Burst, Unit: metrics.Count},
}

// FreezeSeconds is the length of the freeze that safe_load is about.
const FreezeSeconds = 5

// Result holds all that any report needs.
type Result struct {
	Format  int    `json:"format"`
	Kind    string `json:"kind"`
	Version string `json:"version"`
	// Command repeats the search.
	Command string `json:"command,omitempty"`
	// Passed is true if the search was whole and no expectation failed. Judged counts those that passed or failed.
	Passed    bool               `json:"passed"`
	Judged    int                `json:"judged"`
	Partial   bool               `json:"partial,omitempty"`
	Shard     *document.Shard    `json:"shard,omitempty"`
	Scenarios []Scenario         `json:"scenarios"`
	Skipped   []document.Skipped `json:"skipped,omitempty"`
}

// Scenario is the margins of each policy, or else a sweep, which has Axes.
type Scenario struct {
	Name string `json:"name"`
	Seed uint64 `json:"seed"`
	// Runs is the seeds behind each figure.
	Runs    int      `json:"runs"`
	Require []string `json:"require"`

	// Confidence is the chance that the edge of the median run lies within a margin's range.
	Confidence float64 `json:"confidence,omitempty"`
	// Upstream is the one that the stresses fell on.
	Upstream string         `json:"upstream,omitempty"`
	Traffic  stress.Traffic `json:"traffic,omitempty"`
	// Rate is today's calls a second, if the traffic is steady.
	Rate    float64  `json:"rate,omitempty"`
	LeftOut []string `json:"left_out,omitempty"`
	// Unlimited is true if no upstream has a limit on the attempts that it serves.
	Unlimited bool `json:"unlimited,omitempty"`

	Axes []Axis `json:"axes,omitempty"`

	Policies []Policy `json:"policies"`
	// Sources says how policies were read from other programs' configuration.
	Sources []document.Source `json:"sources,omitempty"`
	// Expect is the expectations as they were given, and Expectations how they came out for each policy.
	Expect       []string               `json:"expect,omitempty"`
	Expectations []document.Expectation `json:"expectations,omitempty"`
}

// Policy is the margins of one policy, or its cells of a sweep.
type Policy struct {
	Name string `json:"name"`
	// Margins repeats the Value of each of the Details.
	Margins metrics.Values          `json:"margins,omitempty"`
	Details map[metrics.Name]Margin `json:"details,omitempty"`
	// Cells has one for each combination of the axes' values. The last axis changes fastest.
	Cells []Cell `json:"cells,omitempty"`
}

// Status says what a margin's value means.
type Status string

// The statuses.
const (
	Found         Status = "found"          // the requirements hold at the value, and fail a little above it
	Over          Status = "over"           // they hold at the value, which is the most that was tried
	Stopped       Status = "stopped"        // they hold at the value, unless it is 0, and the simulator had to stop the run at the next size
	None          Status = "none"           // they fail under the least stress that was tried
	FailsAnyway   Status = "fails_anyway"   // they fail with no stress at all
	NotApplicable Status = "not_applicable" // the stress has no meaning in this scenario
	NotRun        Status = "not_run"        // the search was interrupted, or belongs to another shard
)

// Margin is how much of one stress a policy can take.
type Margin struct {
	Status Status        `json:"status"`
	Value  metrics.Value `json:"value"`
	// Every seed held at Low, and every seed failed at High, which is no data if no such size was found.
	Low  metrics.Value `json:"low"`
	High metrics.Value `json:"high"`
	// Reason says why the margin does not apply.
	Reason  string   `json:"reason,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// HoldsAgainAt is a size above the failure at which the requirements hold.
	HoldsAgainAt float64 `json:"holds_again_at,omitempty"`
	// Probes are the sizes that were tried, in rising order.
	Probes []Probe `json:"probes,omitempty"`
	// Steps is the simulator's waits and attempts in the search.
	Steps uint64 `json:"steps,omitempty"`
}

// Unmeasured returns a margin that has no value.
func Unmeasured(status Status, reason string) Margin {
	return Margin{Status: status, Reason: reason, Value: metrics.NoData(), Low: metrics.NoData(), High: metrics.NoData()}
}

// Failure is the least stress that was seen to break the requirements.
type Failure struct {
	At float64 `json:"at"`
	// GaveWay says what broke first.
	GaveWay string `json:"gave_way"`
	// Command fails. PassingCommand is the same under a tenth less stress, and passes.
	Command        string `json:"command"`
	PassingCommand string `json:"passing_command,omitempty"`
}

// Probe is one size of a stress, pooled over its runs.
type Probe struct {
	Size float64 `json:"size"`
	Held bool    `json:"held"`
	// RunsHeld counts the runs that met the requirements by themselves.
	Runs     int `json:"runs"`
	RunsHeld int `json:"runs_held"`
	// The figures are those of the calls that the requirements are judged on.
	SuccessRate   metrics.Value `json:"success_rate"`
	Amplification metrics.Value `json:"amplification"`
	// NeverRecovered is true if some run ended before success was back to normal.
	NeverRecovered bool `json:"never_recovered,omitempty"`
}

// Axis is one varied value of a sweep.
type Axis struct {
	Path   string   `json:"path"`
	Values []string `json:"values"`
}

// State is how a policy fares in one cell of a sweep.
type State string

// The states.
const (
	Holds      State = "holds"
	Recovers   State = "recovers"
	Fails      State = "fails"
	Overloaded State = "overloaded"
	Collapses  State = "collapses"
	Unfinished State = "stopped"
	Unknown    State = "not_run"
)

// states are in order, from the best.
var states = []State{Holds, Recovers, Fails, Overloaded, Collapses, Unfinished, Unknown}

// Cell is the scenario with one combination of values.
type Cell struct {
	Values []string `json:"values"`
	State  State    `json:"state"`
	// Agreeing counts the runs that have the same state by themselves.
	Agreeing      int           `json:"agreeing_runs"`
	SuccessRate   metrics.Value `json:"success_rate"`
	Amplification metrics.Value `json:"amplification"`
	P99           metrics.Value `json:"p99"`
	GaveWay       string        `json:"gave_way,omitempty"`
	Command       string        `json:"command,omitempty"`
}

// isSweep reports whether the scenario has cells in place of margins.
func (s *Scenario) isSweep() bool { return len(s.Axes) > 0 }

func (s *Scenario) variesLike(other *Scenario) bool {
	return slices.EqualFunc(s.Axes, other.Axes, func(a, b Axis) bool { return a.Path == b.Path })
}

// policy returns nil if there is no such policy, or no scenario.
func (s *Scenario) policy(name string) *Policy {
	if s == nil {
		return nil
	}
	return slicex.Find(s.Policies, func(p Policy) bool { return p.Name == name })
}

// Put records one margin.
func (p *Policy) Put(name metrics.Name, margin Margin) {
	if p.Details == nil {
		p.Margins, p.Details = metrics.Values{}, map[metrics.Name]Margin{}
	}
	p.Margins[name], p.Details[name] = margin.Value, margin
}

func (p *Policy) isWhole() bool {
	for _, margin := range p.Details {
		if margin.Status == NotRun {
			return false
		}
	}
	return !slices.ContainsFunc(p.Cells, func(c Cell) bool { return c.State == Unknown })
}

// most is the highest that the margin may be, allowing for chance.
func (m Margin) most() metrics.Value {
	if !m.High.Known() {
		return metrics.Value(math.Inf(1))
	}
	return m.High
}

// isLowerBound reports whether the search ended before it found the edge. No share of errors is higher than all.
func (m Margin) isLowerBound(name metrics.Name) bool {
	return m.Status == Stopped || m.Status == Over && name != Errors
}

func unitOf(name metrics.Name) metrics.Unit {
	return All[slices.IndexFunc(All, func(metric metrics.Metric) bool { return metric.Name == name })].Unit
}

// NewCell returns the cell at an index of a sweep, not yet run.
func NewCell(axes []Axis, index int) Cell {
	cell := Cell{State: Unknown, SuccessRate: metrics.NoData(), Amplification: metrics.NoData(), P99: metrics.NoData()}
	for _, axis := range slices.Backward(axes) {
		cell.Values = slices.Insert(cell.Values, 0, axis.Values[index%len(axis.Values)])
		index /= len(axis.Values)
	}
	return cell
}

// Package document defines the results document, which holds all that a run measured, and reads it from a file.
// Package reports renders it.
package document

import (
	"encoding/json"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/metrics"
)

// FormatVersion is the version of the results document that this build writes.
const FormatVersion = 1

// Results holds all that any report needs, and no secret. Times are seconds.
type Results struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	// Passed is true if every run was valid and whole, and no expectation failed.
	Passed bool `json:"passed"`
	// Judged counts the expectations that passed or failed. If it is 0, Passed says nothing about the policies.
	Judged int `json:"judged"`
	// Partial is true if the runs were interrupted.
	Partial bool `json:"partial,omitempty"`
	// Shard is set if these are one share of the runs, whose expectations are not judged yet.
	Shard     *Shard     `json:"shard,omitempty"`
	Scenarios []Scenario `json:"scenarios"`
	Skipped   []Skipped  `json:"skipped,omitempty"`
}

// Shard says which share of a job a document holds.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
	// Grid is true if it is a share of the cells of a tuning grid, and not of runs.
	Grid bool `json:"grid,omitempty"`
	// Job is the same in all the shards of one job, and in no other.
	Job string `json:"job"`
}

// Skipped is a scenario that was not run.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// The engines that make numbers.
const (
	Live = "live"
	Sim  = "sim"
	Mock = "mock" // what "drover mock" saw of an outside client
)

// Scenario is one scenario in one engine. Running both engines gives two, live first.
type Scenario struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Engine      string `json:"engine"`
	Seed        uint64 `json:"seed"`
	Runs        int    `json:"runs"`
	// Service is the URL of the user's own service, if the load went to one.
	Service string `json:"service,omitempty"`
	// Valid is false if the harness could not keep up or ran out of a local resource; Problems says how.
	Valid    bool     `json:"valid"`
	Problems []string `json:"problems,omitempty"`
	// Partial is true if a run was cut short or never started. Its policies are those that did start.
	Partial bool `json:"partial,omitempty"`
	// NotRun has the policies that the simulator had to give up. They are not among Policies, whose figures stand.
	NotRun []NotRun `json:"not_run,omitempty"`

	Policies     []Policy      `json:"policies"`
	Expectations []Expectation `json:"expectations"`

	// Cause is "random" or "overload" in the two entries of a replay that names no cause. The second's name ends in [OverloadSuffix].
	Cause string `json:"cause,omitempty"`

	Stage
	// Command repeats the run, from the folder where the first one started.
	Command string `json:"command"`
	// Fingerprint is the same for scenarios with the same load and upstreams, whatever their policies and seed.
	Fingerprint string `json:"fingerprint"`
	// Resolved is the scenario as it ran, with every default filled in and keys redacted.
	Resolved json.RawMessage `json:"resolved"`
	// Expanded has a policy's layers with its presets and defaults spelt out as they were when it ran, if that adds anything.
	Expanded map[string]json.RawMessage `json:"expanded,omitempty"`
	// Sources has an entry for each config layer of each policy.
	Sources []Source `json:"sources,omitempty"`
}

// OverloadSuffix ends the name of a replay's second entry.
const OverloadSuffix = "-overload"

// StartLayout is the form of [Stage.Start].
const StartLayout = "2006-01-02T15:04:05.999"

// NotRun is a policy that could not be run to the end.
type NotRun struct {
	Policy string `json:"policy"`
	Reason string `json:"reason"`
}

func (n NotRun) String() string { return n.Policy + " could not be run: " + n.Reason }

// Source is how a policy was read from another program's configuration.
type Source struct {
	Policy string `json:"policy"`
	// Notes are sentences: what the reading is based on, its assumptions, what it leaves out, and the file's hazards.
	Notes []string `json:"notes"`
}

// MaxFaultWindows bounds the size of the results.
const MaxFaultWindows = 1000

// Stage is what the policies faced, for drawing.
type Stage struct {
	Duration  float64    `json:"duration"` // of the load; 0 for a batch that has none
	Upstreams []Upstream `json:"upstreams"`
	Classes   []string   `json:"classes,omitempty"`
	// Start is what the clock of a replayed file showed at time 0, in the file's own zone. A bare time of day has the date 1970-01-01.
	Start string `json:"start,omitempty"`
	// SLO is the share of calls that should succeed, or 0 if the scenario names none.
	SLO float64 `json:"slo,omitempty"`
	// Windows are the timed faults, up to [MaxFaultWindows], and the bursts.
	Windows []Window `json:"windows,omitempty"`
}

// Upstream describes one upstream.
type Upstream struct {
	Name string `json:"name"`
	// Capacity is about how many attempts a second it can serve, over time. It is empty if there is no limit.
	Capacity  []Level    `json:"capacity,omitempty"`
	RateLimit *RateLimit `json:"rate_limit,omitempty"`
	// Unlimited is true if it is known to serve any load, which a real service behind a proxy never is.
	Unlimited bool `json:"unlimited,omitempty"`
}

// RateLimit is an upstream's limit in requests. One on tokens is converted at the mean request size.
type RateLimit struct {
	Rate  float64 `json:"rate"`  // a second
	Burst float64 `json:"burst"` // at once
}

// Level is a rate a second that holds from a time on. It is no data where there is no limit.
type Level struct {
	From float64       `json:"from"`
	Rate metrics.Value `json:"rate"`
}

// Window is a timed fault, or a burst, for which From equals Until and there is no upstream.
type Window struct {
	Upstream string  `json:"upstream,omitempty"`
	Label    string  `json:"label"` // such as "503", "30% timeout" or "400 calls"
	From     float64 `json:"from"`
	// Until is no data for a fault that never ends.
	Until metrics.Value `json:"until"`
}

// Policy is the figures of one policy, pooled over its runs.
type Policy struct {
	Name string `json:"name"`
	metrics.Summary
	// Intervals holds the 95% confidence intervals of Metrics, if there were several runs.
	Intervals map[metrics.Name]metrics.Interval `json:"intervals,omitempty"`
	// Runs are in order. Runs of two policies with the same Index met the same arrivals and faults.
	Runs []Run `json:"runs"`
	// Noise is empty if there were enough Runs, or if the policy could not be simulated quickly or at all.
	Noise Noise `json:"noise,omitzero"`
}

// Noise holds further simulated runs of a policy. They tell how much its figures vary by seed, and are no part of them.
type Noise struct {
	Seeds []uint64 `json:"seeds"`
	// Metrics has a value for each seed.
	Metrics map[metrics.Name][]metrics.Value `json:"metrics"`
}

// Run is one policy against one scenario with one seed.
type Run struct {
	Index int `json:"index"`
	// Seed replays this run alone, given to --seed with --runs 1.
	Seed    uint64         `json:"seed"`
	Metrics metrics.Values `json:"metrics"`
	// Whole is all of the run's figures. Only shards keep it, so that they merge exactly.
	Whole *metrics.Summary `json:"whole,omitempty"`
}

// Policy returns the policy of that name, or nil.
func (s *Scenario) Policy(name string) *Policy {
	return slicex.Find(s.Policies, func(p Policy) bool { return p.Name == name })
}

// IsBurst reports whether the window is a burst of calls, and not a fault.
func (w Window) IsBurst() bool { return w.Upstream == "" && w.Until == metrics.Value(w.From) }

// EachPolicy returns a pointer to each of the scenario's policies, in order.
func (s *Scenario) EachPolicy() []*Policy {
	all := make([]*Policy, len(s.Policies))
	for i := range all {
		all[i] = &s.Policies[i]
	}
	return all
}

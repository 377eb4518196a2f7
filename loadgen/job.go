// Package loadgen holds what the two engines share: the schedule of due calls,
// and what one run is given and gives back. Package live drives a run over real
// HTTP with vegeta, and package sim in virtual time.
package loadgen

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Job is one run: one policy against one scenario with one seed.
type Job struct {
	Scenario *scenarios.Scenario
	Policy   system.Policy
	Seed     uint64
	// Plan is Scenario.Plan(), with whatever else is wanted of the recorder.
	Plan recorder.Plan
	// LongestDrain, if set, shortens the wait for open calls after the load.
	LongestDrain time.Duration
	// Reached, if set, is kept near the time up to which the run's work is done, for a progress display.
	Reached *atomic.Int64
	// MaxSteps, if set, makes a simulated run fail once it has taken about so many waits and attempts.
	MaxSteps uint64
	// FixedLimits holds a simulated run to limits on open calls and held attempts that are the same on any machine.
	// Without it they follow the memory. With or without, a run fails if the memory runs out.
	FixedLimits bool
	// Memory, if set, is what the process may hold during a simulated run, in place of all that there is.
	Memory memory.Bytes
}

// Result is what a run measured.
type Result struct {
	Summary *metrics.Summary
	// Problems say why the run is invalid, if it is.
	Problems []string
	// Warnings say what a reader of a valid run must know.
	Warnings []string
	// Partial is true if the run was interrupted.
	Partial bool
	// Steps counts a simulated run's waits and attempts: a measure of its cost that is the same on any machine.
	Steps uint64
	// Memory is about the most that a simulated run's open calls and held attempts took.
	Memory memory.Bytes
}

// ServicesDrain is how long services may go on with the steps of calls that have all ended.
const ServicesDrain = 10 * time.Second

// NewGraph returns who calls whom in the job, and tells the job's plan what follows from it.
func (j *Job) NewGraph() *steps.Graph {
	graph := steps.NewGraph(j.Scenario.Upstreams, j.Policy, j.Seed, j.Plan.Classes)
	j.Plan.System = graph.ForLoad(j.Scenario.DefaultUpstream())
	return graph
}

// NewFleet returns the job's clients.
func (j *Job) NewFleet(send func(policies.Target) policies.Handler, onEvent func(policies.Event)) *policies.Fleet {
	return policies.NewFleet(j.Policy.Client, policies.FleetConfig{
		Clients: j.Scenario.Load.Clients, Seed: j.Seed, Upstream: j.Scenario.DefaultUpstream(), Replicas: j.Scenario.Replicas,
		Send: send, OnEvent: onEvent,
	})
}

// OncePerTarget makes each target's sender only once, from any thread.
func OncePerTarget(newSender func(policies.Target) policies.Handler) func(policies.Target) policies.Handler {
	var mu sync.Mutex
	senders := map[policies.Target]policies.Handler{}
	return func(target policies.Target) policies.Handler {
		mu.Lock()
		defer mu.Unlock()
		if senders[target] == nil {
			senders[target] = newSender(target)
		}
		return senders[target]
	}
}

// Reach notes how far the run has come.
func (j *Job) Reach(now time.Duration) {
	if j.Reached != nil {
		j.Reached.Store(int64(now))
	}
}

// Keys returns the key that each class sends to an upstream.
func (j *Job) Keys(upstream int) []string {
	var keys []string
	for _, request := range j.Scenario.Load.Requests() {
		keys = append(keys, request.KeyFor(&j.Scenario.Upstreams[upstream].Value))
	}
	return keys
}

// GiveUpAt is when the calls still open are given up, for an engine that waits
// at most longest, if no more calls fall due.
func (j *Job) GiveUpAt(schedule *Schedule, longest time.Duration) time.Duration {
	longest = min(longest, cmp.Or(j.LongestDrain, longest))
	// The drain comes after the load, and a batch with no duration lasts until its last call is due.
	midBatch := j.Scenario.Duration == 0 && schedule.clients != nil && schedule.remaining > 0
	if j.Scenario.Drain != nil && !midBatch {
		longest = min(longest, j.Scenario.Drain.Std())
	}
	return max(j.Scenario.Duration.Std(), schedule.lastDue) + longest
}

// End is the length of a whole run whose last call ended at the given time.
func (j *Job) End(lastEnded time.Duration) time.Duration {
	if j.Plan.Finite {
		return lastEnded
	}
	return max(lastEnded, j.Scenario.Duration.Std())
}

// Complete fills in the record of a call from how it ended. givenUp is true if the run stopped waiting for it.
func (j *Job) Complete(record *recorder.Call, call *policies.Call, result policies.Result, givenUp bool) {
	record.Ended, record.Outcome = call.Now(), result.Outcome
	record.FirstContent, record.Upstream = recorder.None, recorder.None
	if givenUp && result.Outcome != policies.OK {
		record.Outcome = policies.Unfinished
	}
	if at, committed := call.FirstContent(); committed {
		record.FirstContent = at
	}
	for i, name := range j.Plan.Upstreams {
		if name == result.Upstream {
			record.Upstream = i
		}
	}
}

package sim

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// A run is taken to be looping when one instant has more steps than this, which
// leaves room for every open call to retry a thousand times without a pause.
const (
	stepsInAnInstant = 1_000_000
	stepsForEachTask = 2500
)

// mostHeld is the limit on held attempts whatever the memory. With the tasks, it keeps the timers within what their heap can hold.
const mostHeld = 5_000_000

// About what a task under a few layers takes, and an attempt that an upstream holds without one.
const (
	taskSize    = 6 * memory.KiB
	attemptSize = 700
)

// A run looks at the process's memory each time that it has grown by about this much.
const memoryStride = 2 * memory.MiB

// largeRun makes runs take turns once memory starts to fill, so that more cores do not mean more gigabytes.
var largeRun sync.Mutex

// ErrTooManySteps is in the error of a run that went past its job's MaxSteps.
var ErrTooManySteps = errors.New("the run takes too long")

// limits is what a run may hold.
type limits struct {
	tasks, held int
	memory      memory.Bytes
	hasTurn     bool // it holds largeRun
}

func limitsOf(job *loadgen.Job) limits {
	l := limits{tasks: spec.MaxOpenCalls, held: mostHeld, memory: cmp.Or(job.Memory, memory.Limit())}
	if job.FixedLimits {
		l.tasks, l.held = spec.PortableOpenCalls, mockupstream.MaxHeld
	}
	return l
}

func (l *limits) release() {
	if l.hasTurn {
		largeRun.Unlock()
	}
}

// step counts one wait or attempt, to notice an interrupt and a run that has gone past a limit.
func (e *engine) step() {
	const stepsBetweenChecks = 1 << 12
	e.steps++
	if e.steps%stepsBetweenChecks == 0 {
		e.check()
	}
}

func (e *engine) check() {
	e.reportProgress()
	if e.ctx.Err() != nil && !e.interrupted {
		e.interrupted = true
		e.giveUp()
	}
	if e.model.Held() > e.limits.held {
		e.stopPileUp()
	}
	if most := e.job.MaxSteps; most > 0 && e.steps > most {
		panic(failure{fmt.Errorf("%w: more than %d waits and attempts", ErrTooManySteps, most)})
	}
	if e.steps-e.stepsAtInstant > stepsInAnInstant+stepsForEachTask*uint64(e.busy) {
		panic(failure{errors.New("the policy or the load loops without letting time pass; " +
			"give the retries a base_delay or a limit, the clients a think time, or the upstream a network delay")})
	}
	e.checkMemory()
}

func (e *engine) stopPileUp() { panic(failure{errors.New(e.pileUp())}) }

// size estimates what the run takes while the upstreams hold so many attempts. Each task has room for one.
func (e *engine) size(held int) memory.Bytes {
	return memory.Bytes(len(e.tasks))*taskSize + memory.Bytes(max(0, held-len(e.tasks)))*attemptSize
}

// checkMemory goes by measurement and not by the estimate, since a task's stack grows with its layers.
func (e *engine) checkMemory() {
	const sharedPart = 16 // of the limit: runs that wait for their turn hold no more than this
	size, limits := e.size(e.model.Held()), &e.limits
	if size < memoryStride || !limits.hasTurn && memory.InUse() < limits.memory/sharedPart {
		return
	}
	if !limits.hasTurn {
		largeRun.Lock()
		limits.hasTurn = true
	}
	if !memory.Fits(0, limits.memory) {
		panic(failure{fmt.Errorf("%w (drover may use %s): %s", memory.ErrExhausted, limits.memory, e.pileUp())})
	}
}

// pileUp says what the run holds too much of, and what would lessen it.
func (e *engine) pileUp() string {
	if held := e.model.Held(); memory.Bytes(held)*attemptSize > memory.Bytes(e.busy)*taskSize || held > e.limits.held {
		return fmt.Sprintf("the upstreams hold %d attempts at once; give capacity a queue limit or drop_abandoned, or shorten the run", held)
	}
	return fmt.Sprintf("%d calls, hedges and steps are open at once; %s", e.busy, FewerOpenCalls(e.job))
}

// FewerOpenCalls says how a job could come to have fewer calls open at once.
func FewerOpenCalls(job *loadgen.Job) string {
	wait := job.Scenario.Review(job.Policy).Wait
	if wait >= policies.Forever {
		return "lower the load, or add a timeout around the whole call"
	}
	return fmt.Sprintf("lower the load, or shorten the %s that a call may wait", units.Duration(wait.Round(time.Millisecond)))
}

// reportProgress counts a call that is open by how near it is to being given up, since calls that retry without end are most of their run's work.
func (e *engine) reportProgress() {
	if e.job.Reached == nil || e.started == 0 {
		return
	}
	ofLoad := float64(e.started) / max(1, e.job.Scenario.ExpectedCalls())
	if length := e.job.Scenario.Duration.Std(); length > 0 {
		ofLoad = float64(e.now) / float64(length)
	}
	waitLeft := 1 - float64(e.now)/float64(max(1, e.job.GiveUpAt(e.schedule, longestDrain)))
	done := min(1, ofLoad) * (1 - waitLeft*float64(e.calls)/float64(e.started))
	e.job.Reach(max(time.Duration(e.job.Reached.Load()), time.Duration(done*float64(NominalLength(e.job.Scenario)))))
}

// NominalLength is what Job.Reached comes to over a simulated run.
func NominalLength(scenario *scenarios.Scenario) time.Duration {
	return cmp.Or(scenario.Duration.Std(), time.Minute)
}

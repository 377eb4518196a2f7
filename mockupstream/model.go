package mockupstream

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/internal/units"
)

// Observer is told what the upstreams see. A *recorder.Recorder is one.
type Observer interface {
	AttemptArrived(*recorder.Attempt)
	AttemptEnded(*recorder.Attempt)
	QueueChanged(upstream int, now time.Duration, depth int)
}

// Model is the upstreams of one run. Whoever drives it fires its timers up to
// the present before each use, and does the locking.
type Model struct {
	Upstreams []*Upstream // in the order of their configs

	timers        *timerheap.Heap
	observer      Observer
	hanging, held int
	works         workTable
	draining      bool
}

// Upstream is one upstream of a [Model].
type Upstream struct {
	Name   string
	Config *Config
	// Backend may be set before the first attempt. Without one, serving takes the sampled latency alone.
	Backend Backend

	model      *Model
	index      int
	key        draw.Key
	outputKey  draw.Key // for the lengths of responses
	faults     []preparedFault
	tokenDelay dist.Table[units.Duration]

	requestsSpent, tokensSpent int64
	successes                  uint64
	spareHistories             []StepHistory
	goodput                    goodputMeter

	replicas           []replica
	workers, maxQueued int // of each replica
	queued, held       int // at them all
}

// NewModel returns idle upstreams at time 0, which schedule what they do on timers.
func NewModel(configs conf.Named[Config], seed uint64, timers *timerheap.Heap, observer Observer) *Model {
	m := &Model{timers: timers, observer: observer}
	for i := range configs {
		config := &configs[i].Value
		u := &Upstream{
			Name: configs[i].Name, Config: config, model: m, index: i,
			key:     draw.Seed(seed).Named("upstream").Named(configs[i].Name),
			workers: orUnlimited(config.Capacity.Workers), maxQueued: orUnlimited(config.Capacity.Queue),
		}
		u.outputKey, u.tokenDelay = u.key.Named("output"), config.TokenDelay.Table()
		u.SetFaults(config.Faults)
		u.replicas = make([]replica, config.ReplicaCount())
		for i := range u.replicas {
			r := &u.replicas[i]
			r.number = i + 1
			if config.RateLimit != nil {
				r.requests, r.tokens = config.RateLimit.Meters()
			}
		}
		for _, stage := range config.Capacity.Stages {
			timers.Schedule(&timerheap.Timer{Action: resize{u, stage.Workers}}, stage.At.Std())
		}
		m.Upstreams = append(m.Upstreams, u)
	}
	return m
}

func orUnlimited(limit *int) int {
	if limit == nil {
		return math.MaxInt
	}
	return *limit
}

// Hanging counts the attempts whose callers are waiting for a response that will never come.
func (m *Model) Hanging() int { return m.hanging }

// Held counts the attempts that have been sent and have not ended.
func (m *Model) Held() int { return m.held }

// HeldAtServices counts those of them that are at upstreams with steps, and so may yet lead to more.
func (m *Model) HeldAtServices() (held int) {
	for _, u := range m.Upstreams {
		if len(u.Config.Steps) > 0 {
			held += u.held
		}
	}
	return held
}

// Idle reports whether the model has nothing scheduled and waits for no real service, so that only a caller or a step can move it on.
func (m *Model) Idle() bool {
	return m.timers.Next() == timerheap.Never && !slices.ContainsFunc(m.works.slots, func(w *Work) bool { return w != nil && w.Real != nil })
}

// MaxHeld is the most attempts that a run's upstreams may hold. Whoever drives the model enforces it.
const MaxHeld = 400_000

// ErrTooManyHeld stops a run whose abandoned work piles up without end.
var ErrTooManyHeld = fmt.Errorf("the upstreams hold more than %d attempts at once; "+
	"give capacity a queue limit or drop_abandoned, or shorten the run", MaxHeld)

// Drain ends a run that every caller has left. The work in every backend is cancelled, and the other attempts that are still held are served.
func (m *Model) Drain(now time.Duration) {
	m.draining = true
	for _, work := range m.works.slots {
		if work == nil {
			continue
		}
		u, replica := work.attempt.upstream, work.attempt.replica
		u.cancelWork(now, work)
		u.dequeue(now, replica)
	}
	m.timers.FireThrough(timerheap.Never)
}

// resize is a capacity stage.
type resize struct {
	upstream *Upstream
	workers  int
}

func (r resize) Fire(now time.Duration) {
	r.upstream.workers = r.workers
	for i := range r.upstream.replicas {
		r.upstream.dequeue(now, &r.upstream.replicas[i])
	}
}

package mockupstream

import (
	"container/list"
	"fmt"
	"math"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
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
	open          list.List // of *Work, in the order of starting
	draining      bool
}

// Upstream is one upstream of a [Model].
type Upstream struct {
	Name   string
	Config *Config
	// Backend may be set before the first attempt. Without one, serving takes the sampled latency alone.
	Backend Backend

	model     *Model
	index     int
	key       draw.Key
	outputKey draw.Key // for the lengths of responses
	faults    []preparedFault

	requests, tokens           ratelimit.Meter
	requestsSpent, tokensSpent int64

	workers, serving, maxQueued int
	queue                       list.List // of *Attempt, oldest first
	successes                   uint64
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
		u.outputKey = u.key.Named("output")
		u.SetFaults(config.Faults)
		if config.RateLimit != nil {
			u.requests, u.tokens = config.RateLimit.Meters()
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

// MaxHeld is the most attempts that a run's upstreams may hold. Whoever drives the model enforces it.
const MaxHeld = 400_000

// ErrTooManyHeld stops a run whose abandoned work piles up without end.
var ErrTooManyHeld = fmt.Errorf("the upstreams hold more than %d attempts at once; "+
	"give capacity a queue limit or drop_abandoned, or shorten the run", MaxHeld)

// CancelWork cancels the work in every backend, and starts no more. A driver that has set a Backend calls it before [Model.Drain].
func (m *Model) CancelWork(now time.Duration) {
	m.draining = true
	for m.open.Len() > 0 {
		work := m.open.Front().Value.(*Work)
		u := work.attempt.upstream
		u.cancelWork(now, work)
		u.dequeue(now)
	}
}

// Drain ends a run that every caller has left: the attempts that are still held are served.
func (m *Model) Drain() {
	m.draining = true
	m.timers.FireThrough(timerheap.Never)
}

// resize is a capacity stage.
type resize struct {
	upstream *Upstream
	workers  int
}

func (r resize) Fire(now time.Duration) {
	r.upstream.workers = r.workers
	r.upstream.dequeue(now)
}

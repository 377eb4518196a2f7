package loadgen

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/fifo"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// Schedule gives out a run's calls in the order in which they fall due. The nth
// call asks for the same under every policy, and unless the load is a closed loop,
// it is due at the same time too. It is not safe for concurrent use.
type Schedule struct {
	load             *spec.Load
	end              time.Duration
	remaining        int64
	nextID           uint64
	lastDue, nextDue time.Duration
	requests         requests

	arrivals    arrivals
	nextArrival time.Duration
	bursts      []spec.Burst // what is left of them

	// A closed loop.
	thinkKey draw.Key
	clients  []loopClient
	thinking timerheap.Heap
	ready    fifo.Queue[*loopClient]
	calling  int
}

type loopClient struct {
	schedule *Schedule
	timer    timerheap.Timer
	index    int
	call     uint64 // the one that it is making, plus one
	due      time.Duration
}

func (c *loopClient) Fire(time.Duration) { c.schedule.ready.Push(c) }

// NewSchedule returns the calls of one run.
func NewSchedule(scenario *scenarios.Scenario, seed uint64) *Schedule {
	load, key := scenario.Load, draw.Seed(seed).Named("load")
	s := &Schedule{
		load: load, end: scenario.LoadEnd(), remaining: *cmp.Or(load.Calls, new(int64(math.MaxInt64))),
		requests: newRequests(load, key.Named("request")), arrivals: newArrivals(scenario, key.Named("arrival")),
		bursts: slices.Clone(load.Bursts), thinkKey: key.Named("think"),
	}
	s.nextArrival = s.arrivals.next()
	slices.SortStableFunc(s.bursts, func(a, b spec.Burst) int { return cmp.Compare(a.At, b.At) })
	if load.IsClosedLoop() {
		s.clients = make([]loopClient, load.Clients)
		for i := range s.clients {
			client := &s.clients[i]
			*client = loopClient{schedule: s, index: i, timer: timerheap.Timer{Action: client}}
			s.ready.Push(client)
		}
	}
	s.nextDue = s.findNextDue()
	return s
}

// NextDue returns when the next call falls due, or timerheap.Never if none is in sight.
func (s *Schedule) NextDue() time.Duration { return s.nextDue }

func (s *Schedule) findNextDue() time.Duration {
	if s.remaining == 0 {
		return timerheap.Never
	}
	due := s.nextArrival
	if len(s.bursts) > 0 {
		due = min(due, s.bursts[0].At.Std())
	}
	if s.ready.Len() > 0 {
		return min(due, s.ready.Peek().due)
	}
	return min(due, s.thinking.Next())
}

// Exhausted reports whether no call will fall due, whatever becomes of those that are open.
func (s *Schedule) Exhausted() bool {
	return s.remaining == 0 || s.calling == 0 && s.NextDue() == timerheap.Never
}

// Take gives out the call that NextDue stands for.
func (s *Schedule) Take(origin *recorder.Origin, request *policies.Request) {
	due := s.NextDue()
	id, client := s.nextID, int(uint32(s.nextID)%uint32(s.load.Clients))
	class := s.requests.draw(id, request)
	switch {
	case len(s.bursts) > 0 && s.bursts[0].At.Std() == due:
		s.bursts[0].Calls--
		if s.bursts[0].Calls == 0 {
			s.bursts = s.bursts[1:]
		}
	case s.nextArrival == due:
		s.arrivals.resize(request)
		s.nextArrival = s.arrivals.next()
	default:
		client = s.takeFromLoop(due, id)
	}
	s.nextID++
	s.remaining--
	s.lastDue, s.nextDue = due, s.findNextDue()
	origin.Call, origin.Client, origin.Due, origin.Class = id, client, due, class
}

func (s *Schedule) takeFromLoop(due time.Duration, id uint64) (client int) {
	if s.ready.Len() == 0 {
		s.thinking.FireThrough(due)
	}
	next := s.ready.Pop()
	s.calling++
	next.call = id + 1
	return next.index
}

// Ended tells a closed loop that a call has ended, and reports whether NextDue or Exhausted may have changed.
func (s *Schedule) Ended(call *recorder.Call) bool {
	if s.clients == nil || s.clients[call.Client].call != call.Call+1 {
		return false
	}
	s.calling--
	client := &s.clients[call.Client]
	think := cmp.Or(s.load.Think, &dist.Delay{}).Sample(s.thinkKey.With(call.Call)).Std()
	// Live calls can be reported a moment out of order, and due times must not go back.
	client.due = max(call.Ended+think, s.lastDue)
	if client.due < s.end {
		s.thinking.Schedule(&client.timer, client.due)
		s.nextDue = s.findNextDue()
	}
	return true
}

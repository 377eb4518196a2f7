package metrics

import (
	"math"
	"time"
)

const (
	stormSeconds     = 5
	stormShare       = 0.75
	stormLeastCalls  = 20
	stormAttempts    = 5
	collapseSeconds  = 10
	collapseMinLoad  = 20
	collapsePressure = 1.05
)

// second is one second of a run.
type second struct {
	// Of the calls that fell due in it.
	due, open, succeeded int32
	attemptsAt           [MaxUpstreams]int32
	// Of the attempts that arrived in it.
	arrived, repeats, faulted int32
}

// overload finds storms and collapses. It keeps a second only until the calls due in it have ended.
type overload struct {
	pending []second
	first   int64 // the second that pending starts with
	recent  [collapseSeconds]second
	lastDue time.Duration
	calls   int64

	sustained int32 // the most repeats a second that were kept up for stormSeconds
	hammered  bool
	tooLate   second // takes what arrives for a second that is closed
}

func (o *overload) at(t time.Duration) *second {
	i := int64(t/time.Second) - o.first
	if i < 0 {
		return &o.tooLate
	}
	for i >= int64(len(o.pending)) {
		o.pending = append(o.pending, second{})
	}
	return &o.pending[i]
}

func (o *overload) callDue(due time.Duration) {
	s := o.at(due)
	s.due++
	s.open++
	o.calls++
	o.lastDue = max(o.lastDue, due)
	// One more second is left open for attempts that are still on their way.
	for o.first+2 <= int64(due/time.Second) && o.pending[0].open == 0 {
		o.closeSecond()
	}
}

func (o *overload) callEnded(due time.Duration, succeeded bool) {
	s := o.at(due)
	s.open--
	if succeeded {
		s.succeeded++
	}
}

func (o *overload) attempt(attempt *Attempt) {
	o.at(attempt.Due).attemptsAt[attempt.Upstream]++
	s := o.at(attempt.Arrived)
	s.arrived++
	if attempt.Number > 1 {
		s.repeats++
	}
	if attempt.Faulted {
		s.faulted++
	}
}

func (o *overload) closeSecond() {
	o.recent[o.first%collapseSeconds] = *o.at(time.Duration(o.first) * time.Second)
	o.pending = o.pending[1:]
	o.first++

	var calls int64
	var attemptsAt [MaxUpstreams]int64
	sustained := int32(math.MaxInt32)
	for back := int64(1); back <= stormSeconds; back++ {
		s := &o.recent[(o.first-back+collapseSeconds)%collapseSeconds]
		sustained = min(sustained, s.repeats)
		if float64(s.repeats) < stormShare*float64(s.due) {
			sustained = 0
		}
		calls += int64(s.due)
		for upstream, count := range &s.attemptsAt {
			attemptsAt[upstream] += int64(count)
		}
	}
	o.sustained = max(o.sustained, sustained)
	for _, count := range &attemptsAt {
		o.hammered = o.hammered || calls >= stormLeastCalls && count >= stormAttempts*calls
	}
}

func (o *overload) finish(plan *Plan) (storm, collapse bool) {
	load := plan.Duration
	if ranOut := o.lastDue.Truncate(time.Second) + time.Second; load == 0 || plan.Finite && ranOut < load {
		load = ranOut
	}
	for o.first < int64(load/time.Second) {
		o.closeSecond()
	}
	collapse = load >= collapseMinLoad*time.Second && o.endedCollapsed()
	for len(o.pending) > 0 {
		o.closeSecond()
	}
	meanRate := float64(o.calls) / load.Seconds()
	return o.hammered || o.sustained > 0 && float64(o.sustained) >= stormShare*meanRate, collapse
}

func (o *overload) endedCollapsed() bool {
	var due, succeeded, arrived, faulted float64
	for _, s := range &o.recent {
		due += float64(s.due)
		succeeded += float64(s.succeeded)
		arrived += float64(s.arrived)
		faulted += float64(s.faulted)
	}
	return succeeded < due/2 && arrived >= collapsePressure*due && faulted < arrived/2
}

package metrics

import (
	"cmp"
	"math"
	"slices"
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
	index int64 // from the start of the run
	// Of the calls that fell due in it.
	due, open, succeeded int32
	attemptsAt           [MaxUpstreams]int32
	// Of the attempts that arrived in it.
	arrived, repeats, faulted int32
}

// overload finds storms and collapses. It keeps a second only until the calls due in it have ended.
type overload struct {
	pending []second // in order, and only those in which something happened
	first   int64    // the first second that is not closed
	recent  [collapseSeconds]second
	lastDue time.Duration
	calls   int64

	sustained int32 // the most repeats a second that were kept up for stormSeconds
	hammered  bool
	tooLate   second // takes what arrives for a second that is closed
}

func (o *overload) at(t time.Duration) *second {
	index := int64(t / time.Second)
	if index < o.first {
		return &o.tooLate
	}
	// Under a steady load no second is missing, and there is nothing to search for.
	if i := index - o.first; i < int64(len(o.pending)) && o.pending[i].index == index {
		return &o.pending[i]
	}
	i, found := slices.BinarySearchFunc(o.pending, index, func(s second, index int64) int { return cmp.Compare(s.index, index) })
	if !found {
		o.pending = slices.Insert(o.pending, i, second{index: index})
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
	until := int64(due/time.Second) - 1
	for o.first < until && (o.pending[0].index > o.first || o.pending[0].open == 0) {
		o.closeUpTo(min(until, max(o.first+1, o.pending[0].index)))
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

// closeUpTo closes the seconds before until. Once the recent ones are all empty, more of those change nothing.
func (o *overload) closeUpTo(until int64) {
	for o.first < until {
		next := until
		if len(o.pending) > 0 {
			next = min(next, o.pending[0].index)
		}
		if o.first < next && o.recent == [collapseSeconds]second{} {
			o.first = next
		} else {
			o.closeSecond()
		}
	}
}

func (o *overload) closeSecond() {
	o.recent[o.first%collapseSeconds] = second{}
	if len(o.pending) > 0 && o.pending[0].index == o.first {
		o.recent[o.first%collapseSeconds], o.pending = o.pending[0], o.pending[1:]
	}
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
	o.closeUpTo(int64(load / time.Second))
	collapse = load >= collapseMinLoad*time.Second && o.endedCollapsed()
	for len(o.pending) > 0 {
		o.closeUpTo(o.pending[0].index + 1)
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

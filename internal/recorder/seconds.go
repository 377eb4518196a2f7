package recorder

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover/drover/reports/metrics"
)

// secondsKept is the longest window of closed seconds that a detector reads.
const secondsKept = collapseWindow

// A second does not wait for its calls once so many later ones wait behind it, and so many more for each open call.
// Those calls have then hung for over an hour while nearly all others ended, and they count as failed in their second.
const (
	secondsWaiting         = 3600
	secondsForEachOpenCall = 8
)

// second is the counts of one whole second of a run.
type second struct {
	index int64 // from the start of the run

	// The scope's calls that fell due in it, and their attempts.
	due, open, succeeded int64
	attemptsAt           [MaxUpstreams]int32
	expected             byUpstream // in a system
	requests             int64      // that a gateway or the user's service made of the upstreams, however many attempts each took
	// The scope's attempts that arrived in it.
	arrivedAt, repeatsAt [MaxUpstreams]int32

	// The traffic of every class, since they share the upstreams' capacity.
	allDue, allRequests                   int64
	allExpected                           byUpstream
	allArrivedAt, firstTriesAt, faultedAt [MaxUpstreams]int32
}

// seconds counts calls and attempts by the second. It closes a second once the calls due in it have
// ended, and then shows it to the detectors, so its memory follows the open calls and not the run.
type seconds struct {
	plan    *Plan
	pending []second // in order, and only those in which something happened
	first   int64    // the first second that is not closed
	recent  [secondsKept]second
	idle    int    // how many empty seconds in a row were closed last
	tooLate second // takes what arrives for a second that is closed

	calls, open       int64
	firstDue, lastDue time.Duration

	storms        []stormDetector
	collapse      collapseDetector
	amplification peakAmplification
}

func (s *seconds) at(t time.Duration) *second {
	index := int64(t / time.Second)
	if index < s.first {
		return &s.tooLate
	}
	// Under a steady load no second is missing, and there is nothing to search for.
	if i := index - s.first; i < int64(len(s.pending)) && s.pending[i].index == index {
		return &s.pending[i]
	}
	return s.find(index)
}

// find adds the second if it is missing. It stands apart from at because its copies of a second would enlarge every task's stack.
func (s *seconds) find(index int64) *second {
	i, found := slices.BinarySearchFunc(s.pending, index, func(s second, index int64) int { return cmp.Compare(s.index, index) })
	if !found {
		s.pending = slices.Insert(s.pending, i, second{index: index})
	}
	return &s.pending[i]
}

// callDue notes any call of the run. inScope says whether it is one of the scope's own. expected is nil outside a system.
func (s *seconds) callDue(due time.Duration, expected *byUpstream, inScope bool) {
	now := s.at(due)
	now.allDue++
	if expected != nil {
		now.allExpected.add(expected)
	}
	if !inScope {
		s.closeEnded(due)
		return
	}
	now.due++
	now.open++
	if expected != nil {
		now.expected.add(expected)
	}
	if s.calls == 0 {
		s.firstDue = due
	}
	s.calls++
	s.open++
	s.lastDue = max(s.lastDue, due)
	s.closeEnded(due)
}

// closeEnded closes the seconds whose calls have ended. It leaves one more open for attempts that are still on their way.
func (s *seconds) closeEnded(now time.Duration) {
	until := int64(now/time.Second) - 1
	for s.first < until && (s.pending[0].index > s.first || s.pending[0].open == 0 || int64(len(s.pending)) > secondsWaiting+secondsForEachOpenCall*s.open) {
		s.closeUpTo(min(until, max(s.first+1, s.pending[0].index)))
	}
}

func (s *seconds) requestBegan(due time.Duration, inScope bool) {
	then := s.at(due)
	then.allRequests++
	if inScope {
		then.requests++
	}
}

func (s *seconds) callEnded(due time.Duration, succeeded bool) {
	then := s.at(due)
	then.open--
	s.open--
	if succeeded {
		then.succeeded++
	}
}

// attempt notes any attempt of the run.
func (s *seconds) attempt(attempt *Attempt, inScope bool) {
	now := s.at(attempt.Arrived)
	now.allArrivedAt[attempt.Upstream]++
	if !attempt.IsRepeat() {
		now.firstTriesAt[attempt.Upstream]++
	}
	if attempt.Faulted {
		now.faultedAt[attempt.Upstream]++
	}
	if !inScope {
		return
	}
	now.arrivedAt[attempt.Upstream]++
	if attempt.IsRepeat() {
		now.repeatsAt[attempt.Upstream]++
	}
	then := s.at(attempt.Due)
	then.attemptsAt[attempt.Upstream]++
	if s.mayLeadToMore(attempt) {
		then.open++
	}
}

// attemptEnded notes the end of one of the scope's attempts.
func (s *seconds) attemptEnded(attempt *Attempt) {
	if s.mayLeadToMore(attempt) {
		s.at(attempt.Due).open--
	}
}

// mayLeadToMore is true of an attempt that a service holds. Its steps may go on after its call has ended, so it keeps the call's second open.
func (s *seconds) mayLeadToMore(attempt *Attempt) bool {
	return s.plan.System != nil && attempt.Held && s.plan.System.Positions[attempt.Upstream].IsService
}

// closeUpTo closes the seconds before until. Once the recent ones are all empty, further empty ones are skipped.
func (s *seconds) closeUpTo(until int64) {
	for s.first < until {
		next := until
		if len(s.pending) > 0 {
			next = min(next, s.pending[0].index)
		}
		if s.first < next && s.idle >= secondsKept {
			s.first = next
		} else {
			s.closeSecond()
		}
	}
}

func (s *seconds) closeSecond() {
	closed := &s.recent[s.first%secondsKept]
	*closed = second{}
	s.idle++
	if len(s.pending) > 0 && s.pending[0].index == s.first {
		*closed, s.pending, s.idle = s.pending[0], s.pending[1:], 0
	}
	s.first++
	s.amplification.add(closed)
	for i := range s.storms {
		s.storms[i].observe(s)
	}
	s.collapse.observe(s)
}

// closed returns a recent second: 1 is the last that was closed.
func (s *seconds) closed(back int64) *second {
	return &s.recent[(s.first-back+secondsKept)%secondsKept]
}

// loadEnd is when calls stopped falling due.
func (s *seconds) loadEnd() time.Duration {
	ranOut := s.lastDue.Truncate(time.Second) + time.Second
	if s.plan.Duration == 0 || s.plan.Finite && ranOut < s.plan.Duration {
		return ranOut
	}
	return s.plan.Duration
}

// downtime is the calls that did not succeed, divided by the mean call rate.
func (s *seconds) downtime(succeeded int64) metrics.Value {
	length := s.loadEnd().Seconds()
	if s.plan.Duration == 0 {
		// With no set duration, the rate comes from the gaps between the calls. A single burst has none.
		if s.lastDue == s.firstDue {
			return metrics.NoData()
		}
		length = (s.lastDue - s.firstDue).Seconds() * float64(s.calls) / float64(s.calls-1)
	}
	return ratio(s.calls-succeeded, s.calls) * metrics.Value(length)
}

// finish closes the remaining seconds, and sets the figures that are made from them.
func (s *seconds) finish(values metrics.Values, evidence *metrics.Evidence, succeeded int64) {
	load := s.loadEnd()
	s.closeUpTo(int64(load / time.Second))
	evidence.Collapse, evidence.Overloaded = s.collapse.finish(s, load)
	for len(s.pending) > 0 {
		s.closeUpTo(s.pending[0].index + 1)
	}
	evidence.Storm = worstStorm(s.storms, load.Seconds())
	values[metrics.Storm], values[metrics.Collapse] = verdict(evidence.Storm != nil), verdict(evidence.Collapse != nil)
	values[metrics.PeakAmplification], values[metrics.Downtime] = s.amplification.finish(), s.downtime(succeeded)
}

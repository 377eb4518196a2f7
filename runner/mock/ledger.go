package mock

import (
	"sync/atomic"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// How long a call is remembered after its last attempt, and how many are at once.
const (
	patience       = 15 * time.Minute
	longestAttempt = 24 * time.Hour
	afterSuccess   = 10 * time.Second // a hedge or a needless retry may still come under its name
	mostRemembered = 100_000
)

// call is what is known of one of the client's calls.
type call struct {
	record   metrics.Call
	clues    clues // of its latest attempt
	visits   []visit
	attempts int
	inFlight int
	stopping *atomic.Bool
	flying   bool // it is counted in ties.flying
	closed   bool

	expires    time.Duration
	remembered link // in the ledger's open or served calls
	waiting    link // among its lookalikes
}

// visit is a call's dealings with one upstream.
type visit struct {
	history mockupstream.History
	rebuff  rebuff
}

// WhyLeft implements server.Owner.
func (c *call) WhyLeft() policies.Outcome {
	if c.stopping.Load() {
		return policies.Unfinished
	}
	return policies.TimedOut
}

// ledger keeps the client's calls until no more of their attempts can come, and then
// gives them to the recorder. The session's lock guards it.
type ledger struct {
	recorder  *metrics.Recorder
	upstreams int
	stopping  *atomic.Bool // the mock is closing the connections
	ties

	open, served chain // each in the order in which they expire
	room         int   // for both together
	spare        []*call
	calls        int64
	manners      manners
	last         time.Duration // when an attempt last came or went
}

func newLedger(recorder *metrics.Recorder, upstreams int, stopping *atomic.Bool) *ledger {
	return &ledger{recorder: recorder, upstreams: upstreams, stopping: stopping, ties: newTies(), room: mostRemembered}
}

func (l *ledger) identify(now time.Duration, attempt *server.Attempt) {
	l.last = now
	l.sweep(now)
	clues := cluesOf(attempt)
	c := l.find(now, clues, attempt.Upstream)
	if c == nil {
		c = l.begin(now, attempt)
	}
	l.arrive(c, clues)
	c.attempts++
	c.inFlight++
	c.expires = now + longestAttempt
	l.open.moveToBack(c, &c.remembered)

	visit := &c.visits[attempt.Upstream]
	l.manners.judge(now, visit.rebuff)
	visit.rebuff = rebuff{}
	attempt.Origin, attempt.History, attempt.Owner = c.record.Origin, &visit.history, c
}

func (l *ledger) begin(now time.Duration, attempt *server.Attempt) (c *call) {
	if last := len(l.spare) - 1; last >= 0 {
		c, l.spare = l.spare[last], l.spare[:last]
		clear(c.visits)
		*c = call{visits: c.visits}
	} else {
		c = &call{visits: make([]visit, l.upstreams)}
	}
	// A call's number decides its luck, so one that states a number meets the same faults in every run.
	number, stated := numberIn(attempt.HTTP.Header, callHeader)
	if !stated {
		number = uint64(l.calls)
	}
	l.calls++
	c.stopping = l.stopping
	c.record = metrics.Call{
		Origin: metrics.Origin{Call: number, Client: clientOf(attempt.HTTP.Header), Due: now},
		Sent:   now, FirstContent: metrics.None, Outcome: policies.Unfinished, Upstream: attempt.Upstream,
	}
	l.recorder.CallDue(&c.record)
	return c
}

// finish notes how an attempt ended for its sender. A call ends with its first success, or else with its last attempt.
func (l *ledger) finish(now time.Duration, attempt *server.Attempt, outcome policies.Outcome) {
	c, answer := attempt.Owner.(*call), &attempt.Response
	l.last = max(l.last, now)
	if c.closed {
		return
	}
	c.inFlight--
	record, rebuff := &c.record, rebuffOf(now, answer, outcome)
	c.visits[attempt.Upstream].rebuff = rebuff
	if record.Outcome != policies.OK {
		record.Outcome, record.Ended, record.Upstream = outcome, now, attempt.Upstream
	}
	if stream := &answer.Stream; answer.Streamed && stream.Chunks > 0 && stream.First <= now && record.FirstContent == metrics.None {
		record.FirstContent = stream.First
	}
	switch {
	case c.inFlight > 0:
	case record.Outcome != policies.OK:
		l.fail(c, rebuff)
		c.expires = max(now, rebuff.hinted) + patience
		l.open.moveToBack(c, &c.remembered)
	case c.clues.name != 0:
		l.succeed(c)
		c.expires = now + afterSuccess
		l.served.moveToBack(c, &c.remembered)
	default:
		l.succeed(c)
		l.close(now, c)
		// The model may still hold an earlier attempt that was abandoned, and with it the call's history.
		if c.attempts == 1 {
			l.spare = append(l.spare, c)
		}
	}
}

// sweep closes the calls that have expired, and makes room for one more.
func (l *ledger) sweep(now time.Duration) {
	full := func() bool { return l.open.length+l.served.length >= l.room }
	for l.served.length > 0 && (l.served.front().expires < now || full()) {
		l.close(now, l.served.front())
	}
	// A call that is in flight, or was told to wait for long, goes to the back, so that it keeps no other from expiring.
	if c := l.open.front(); c != nil && c.expires > now+patience {
		l.open.moveToBack(c, &c.remembered)
	}
	for l.open.length > 0 && l.open.front().expires < now {
		l.close(now, l.open.front())
	}
	if full() {
		l.doubts.raise(everyTie, whyForgotten)
		l.close(now, l.open.front())
	}
}

func (l *ledger) close(now time.Duration, c *call) {
	if c.inFlight > 0 && c.record.Outcome != policies.OK {
		c.record.Outcome, c.record.Ended = policies.Unfinished, now
	}
	c.closed = true
	c.remembered.remove()
	l.forget(c)
	l.recorder.CallEnded(&c.record)
}

func (l *ledger) closeAll() {
	for _, calls := range []*chain{&l.open, &l.served} {
		for calls.length > 0 {
			l.close(l.last, calls.front())
		}
	}
}

package calls

import (
	"container/list"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// How long a call is remembered after its last attempt.
const (
	keepFailed    = 15 * time.Minute
	keepInFlight  = 24 * time.Hour
	keepSucceeded = 10 * time.Second // a hedge or a needless retry may still come under its name
)

// call is what is known of one call of an outside client.
type call struct {
	entry      Entry[*call]
	correlator *Correlator
	record     recorder.Call
	latest     fingerprint
	rules      []retryRule // by upstream: that of its last attempt there
	attempts   int
	inFlight   int
	removed    bool

	bodyInFlight bool          // it is counted in its body's inFlight
	waiting      *list.Element // its place in a failedGroup, or nil
}

// WhyLeft implements server.Owner.
func (c *call) WhyLeft() policies.Outcome {
	if c.correlator.stopping.Load() {
		return policies.Unfinished
	}
	return policies.TimedOut
}

// Recorder is told of the calls that a [Correlator] infers.
type Recorder interface {
	CallDue(*recorder.Call)
	CallEnded(*recorder.Call)
}

// Correlator infers the calls of an outside client from its attempts.
// It gives each call to the recorder once no more of its attempts can come.
type Correlator struct {
	// Calls counts the calls so far.
	Calls      int64
	Violations Violations
	// Last is when an attempt last arrived or ended.
	Last time.Duration

	recorder Recorder
	table    *Table[*call]
	matcher  matcher
	maxCalls int
	spare    []*call
	stopping *atomic.Bool
}

// NewCorrelator returns one that remembers up to maxCalls calls. Once stopping is set, a
// connection that closes was closed by the server, so its attempt is unfinished and did not time out.
func NewCorrelator(rec Recorder, upstreams, maxCalls int, stopping *atomic.Bool) *Correlator {
	r := &Correlator{recorder: rec, maxCalls: maxCalls, stopping: stopping}
	r.table = NewTable(upstreams, r.removed)
	r.matcher = newMatcher(r.table)
	return r
}

// Identify implements server.Calls.
func (r *Correlator) Identify(now time.Duration, attempt *server.Attempt) {
	r.Last = now
	r.makeRoom(now)
	f := fingerprintOf(attempt)
	c := r.matcher.find(now, f, attempt.Upstream)
	if c == nil {
		c = r.begin(now, attempt)
	}
	rule := c.rules[attempt.Upstream]
	if rule.model == f.model { // a fallback to another model need not wait, and may succeed where a retry cannot
		r.Violations.count(now, rule)
	}
	r.matcher.arrive(c, f)
	c.attempts++
	c.inFlight++
	c.entry.KeepUntil(now + keepInFlight)
	c.entry.Attach(attempt, c.record.Origin)
	c.rules[attempt.Upstream] = retryRule{model: f.model}
}

// makeRoom removes the calls that have expired, and if the table is still full, the next to expire.
func (r *Correlator) makeRoom(now time.Duration) {
	r.table.Expire(now)
	if r.table.size >= r.maxCalls {
		next := r.table.expiries.Next()
		if next > now+keepSucceeded {
			r.matcher.unknown.Add(facts.EveryMatch, whyForgotten)
		}
		r.table.Expire(next)
	}
}

func (r *Correlator) begin(now time.Duration, attempt *server.Attempt) (c *call) {
	if last := len(r.spare) - 1; last >= 0 {
		c, r.spare = r.spare[last], r.spare[:last]
		clear(c.rules)
		*c = call{correlator: r, rules: c.rules}
	} else {
		c = &call{correlator: r, rules: make([]retryRule, r.table.upstreams)}
	}
	// A call's number keys its random draws, so a call that states a number meets the same faults in every run.
	number, ok := numberIn(attempt.HTTP.Header, Header)
	if !ok {
		number = uint64(r.Calls)
	}
	r.Calls++
	c.record = recorder.Call{
		Origin: recorder.Origin{Call: number, Client: clientOf(attempt.HTTP.Header), Due: now},
		Sent:   now, FirstContent: recorder.None, Outcome: policies.Unfinished, Upstream: attempt.Upstream,
	}
	r.table.Add(&c.entry, c)
	r.recorder.CallDue(&c.record)
	return c
}

// Finish is for server.Config.OnFinish. A call ends with its first success, or else with its last attempt.
func (r *Correlator) Finish(now time.Duration, attempt *server.Attempt, outcome policies.Outcome) {
	c, response := attempt.Owner.(*call), &attempt.Response
	r.Last = max(r.Last, now)
	if c.removed {
		return
	}
	c.inFlight--
	record, rule := &c.record, retryRuleOf(now, response, outcome)
	rule.model = c.rules[attempt.Upstream].model
	c.rules[attempt.Upstream] = rule
	if record.Outcome != policies.OK {
		record.Outcome, record.Ended, record.Upstream = outcome, now, attempt.Upstream
	}
	if response.Streamed && response.Stream.Chunks > 0 && response.Stream.First <= now && record.FirstContent == recorder.None {
		record.FirstContent = response.Stream.First
	}
	switch {
	case c.inFlight > 0:
	case record.Outcome != policies.OK:
		r.matcher.fail(now, c, rule)
		c.entry.KeepUntil(max(now, rule.hintUntil) + keepFailed)
	case c.latest.name != 0:
		r.matcher.succeed(c)
		c.entry.KeepUntil(now + keepSucceeded)
	default:
		r.matcher.succeed(c)
		c.entry.Remove()
		// With several attempts, the model may still hold an abandoned one, which points at the call's history.
		if c.attempts == 1 {
			r.spare = append(r.spare, c)
		}
	}
}

func (r *Correlator) removed(c *call) {
	if c.inFlight > 0 && c.record.Outcome != policies.OK {
		c.record.Outcome, c.record.Ended = policies.Unfinished, r.Last
	}
	c.removed = true
	r.matcher.expire(c)
	r.recorder.CallEnded(&c.record)
}

// Close gives the recorder every call that is still remembered.
func (r *Correlator) Close() { r.table.Expire(timerheap.Never) }

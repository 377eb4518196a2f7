package live

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/fifo"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// How an attempt tells the upstream about itself. A gateway may drop headers, so the prompt names the call too.
const (
	callHeader   = "X-Drover-Call"
	marksHeader  = "X-Drover-Marks"
	directMark   = "d"
	heldBackMark = "h"
	promptPrefix = "drover-call-"
)

// openCall is one call, from when it falls due until no attempt of it can still arrive.
type openCall struct {
	record   metrics.Call
	request  policies.Request
	call     policies.Call
	thread   thread
	response http.Response

	// Of the attempts that the engine itself wrote to the upstream.
	sent, abandoned atomic.Int32
	// strayed means that an attempt may arrive after the call has ended.
	strayed atomic.Bool
	// leaving is the outcome with which an attempt was last abandoned; 0 if none was.
	leaving atomic.Uint32

	// Under the engine's lock.
	received  int32
	seen      sighting
	histories []mockupstream.History
	first     [1]mockupstream.History // spares the usual run an allocation
}

// ledger ties the attempts that the upstreams receive to the calls that sent them. The engine's lock guards it.
type ledger struct {
	upstreams int
	byID      map[uint64]*openCall
	strays    fifo.Queue[*openCall]
	open      int
	strangers uint64
	run       string // tells this run's relayed attempts from those of an earlier one on the same port
	indirect  int64  // attempts that a gateway or a client sent, and that named their call

	sent, received int64 // attempts written by the engine itself, of calls that have ended and of any
	lost           int64 // those that failed, were not abandoned, and never arrived
}

// strayFor is how long a call is remembered after its end, for a gateway that goes on retrying.
const strayFor = 30 * time.Second

func newLedger(upstreams int) ledger {
	return ledger{upstreams: upstreams, byID: map[uint64]*openCall{}, run: newRunMark()}
}

func (l *ledger) add(c *openCall) {
	c.histories = c.first[:]
	if l.upstreams > 1 {
		c.histories = make([]mockupstream.History, l.upstreams)
	}
	l.byID[c.record.Call] = c
	l.open++
}

func (l *ledger) end(c *openCall) {
	l.open--
	l.sent += int64(c.sent.Load())
	l.lost += int64(max(0, c.sent.Load()-c.abandoned.Load()-c.received))
	if c.strayed.Load() || c.received < c.sent.Load() {
		l.strays.Push(c)
	} else {
		delete(l.byID, c.record.Call)
	}
}

func (l *ledger) sweep(now time.Duration) {
	for l.strays.Len() > 0 && l.strays.Peek().record.Ended+strayFor < now {
		delete(l.byID, l.strays.Pop().record.Call)
	}
}

// Identify implements server.Calls.
func (l *ledger) Identify(now time.Duration, attempt *server.Attempt) {
	id, named := callNamedBy(attempt)
	c := l.byID[id]
	if !named || c == nil || l.isFromAnotherRun(attempt) {
		// It is load like any other, but see auditRelays.
		l.strangers++
		attempt.Origin, attempt.History = metrics.Origin{Call: 1<<62 + l.strangers, Due: now}, new(mockupstream.History)
		return
	}
	attempt.Origin, attempt.History, attempt.Owner = c.record.Origin, &c.histories[attempt.Upstream], c
	attempt.Request.PromptTokens, attempt.Request.OutputTokens = c.request.PromptTokens, c.request.OutputTokens
	if marks := attempt.HTTP.Header[marksHeader]; len(marks) > 0 {
		attempt.Direct, attempt.HeldBack = strings.Contains(marks[0], directMark), strings.Contains(marks[0], heldBackMark)
	}
	if attempt.Direct {
		c.received++
		l.received++
	} else {
		l.indirect++
		c.seen.arrivedAt(attempt.Upstream)
	}
}

func callNamedBy(attempt *server.Attempt) (uint64, bool) {
	var digits string
	if values := attempt.HTTP.Header[callHeader]; len(values) > 0 {
		digits = values[0]
	} else if _, rest, found := bytes.Cut(attempt.Body, []byte(promptPrefix)); found {
		number, _, _ := bytes.Cut(rest, []byte(`"`))
		digits = string(number)
	}
	id, err := strconv.ParseUint(digits, 10, 64)
	return id, err == nil
}

// WhyLeft implements server.Owner. Unless the engine has said otherwise, it was a gateway or a client that gave up waiting.
func (c *openCall) WhyLeft() policies.Outcome {
	if why := policies.Outcome(c.leaving.Load()); why != policies.OK {
		return why
	}
	if c.thread.Cancelled() {
		return policies.Unfinished
	}
	return policies.TimedOut
}

// leave must come before the connection is closed, which is when the upstream asks why.
func (c *openCall) leave(why policies.Outcome) { c.leaving.Store(uint32(why)) }

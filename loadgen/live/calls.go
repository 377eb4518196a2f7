package live

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// How an attempt tells the upstream about itself. A gateway may drop headers, so the prompt names the call too.
const (
	callHeader    = calls.Header
	marksHeader   = "X-Drover-Marks"
	repeatsHeader = "X-Drover-Repeats"
	stepHeader    = "X-Drover-Step"
	directMark    = "d"
	heldBackMark  = "h"
	promptPrefix  = "drover-call-"
)

// openCall is one call, or one request of a step, from when it falls due until no attempt of it can still arrive.
type openCall struct {
	record   recorder.Call
	request  policies.Request
	call     policies.Call
	thread   thread
	response http.Response
	// step is nil for a call of the load. For a step, record has only the request's name as Call, and its key as Class.
	step *mockupstream.StepSource

	// Of the attempts that the engine itself wrote to the upstream.
	sent, abandoned atomic.Int32
	// relayed counts the attempts that went to a gateway or a client.
	relayed atomic.Int32
	// strayed means that an attempt may arrive after the call has ended.
	strayed atomic.Bool
	// leaving is the outcome with which an attempt was last abandoned; 0 if none was.
	leaving atomic.Uint32

	// Under the engine's lock.
	received int32
	seen     route
	requests []*relayedRequest
	entry    calls.Entry[*openCall]
}

// loadCalls matches the attempts that the upstreams receive to the calls of the load. The engine's lock guards it.
type loadCalls struct {
	table     *calls.Table[*openCall] // by number
	open      int
	unmatched uint64 // attempts that named no call of this run
	run       string // tells this run's relayed attempts from those of an earlier one on the same port
	indirect  int64  // attempts that a gateway or a client sent, and that named their call

	sent, received int64 // attempts that the engine itself wrote for calls that have ended, and those that arrived for any call
	lost           int64 // those that failed, were not abandoned, and never arrived
}

// keepEnded is how long a call is remembered after its end, for a gateway that goes on retrying.
const keepEnded = 30 * time.Second

func newLoadCalls(upstreams int) loadCalls {
	return loadCalls{table: calls.NewTable[*openCall](upstreams, nil), run: newRunMark()}
}

func (l *loadCalls) add(c *openCall) {
	l.table.Add(&c.entry, c)
	c.entry.SetName(c.record.Call)
	l.open++
}

func (l *loadCalls) end(c *openCall) {
	l.open--
	l.sent += int64(c.sent.Load())
	l.lost += int64(max(0, c.sent.Load()-c.abandoned.Load()-c.received))
	if c.strayed.Load() || c.received < c.sent.Load() {
		c.entry.KeepUntil(c.record.Ended + keepEnded)
	} else {
		c.entry.Remove()
	}
}

// identify finds the call of an attempt that no step sent.
func (e *engine) identify(now time.Duration, attempt *server.Attempt) {
	const beyondCalls = 1 << 62 // no call of the load has such a number
	l := &e.calls
	id, named := callNamedBy(attempt)
	c, found := l.table.Find(id)
	switch {
	case !named && e.own != nil:
		l.indirect++
		e.own.correlator.Identify(now, attempt)
		attempt.Call += beyondCalls
		return
	case !named || !found || l.isFromAnotherRun(attempt):
		// It counts as load, and auditRelays withholds the figures that would need its call.
		l.unmatched++
		attempt.Origin, attempt.History = recorder.Origin{Call: beyondCalls + beyondCalls/2 + l.unmatched, Due: now}, new(mockupstream.History)
		return
	}
	c.entry.Attach(attempt, c.record.Origin)
	asked := attempt.Request
	l.receive(c, attempt)
	if e.own != nil {
		attempt.Request = asked // a service writes its own prompts
	}
	if !attempt.Direct {
		e.attachRelayed(c, attempt)
	}
}

// receive completes an attempt with what its call and its headers say of it.
func (l *loadCalls) receive(c *openCall, attempt *server.Attempt) {
	if repeats := attempt.HTTP.Header[repeatsHeader]; len(repeats) > 0 {
		attempt.Repeats, _ = strconv.Atoi(repeats[0]) // the engine wrote it
	}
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
		digits = string(rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789"))])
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

// leave notes why an attempt is abandoned. Call it before closing the connection, since the upstream asks then.
func (c *openCall) leave(why policies.Outcome) { c.leaving.Store(uint32(why)) }

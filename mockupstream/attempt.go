package mockupstream

import (
	"time"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/policies"
)

// Caller is whoever waits for a response.
type Caller interface {
	// Responded says that the attempt's Response has reached the caller. For a stream it is the start.
	// It is not called for a timeout fault or once the caller has left, and must not call the model.
	Responded()
}

// stage is where an attempt is. The comments say what ends each stage.
type stage uint8

const (
	sending   stage = iota // its timer: it arrives
	frozen                 // its timer: it is admitted
	delayed                // its timer: a fault's response is sent
	queued                 // a free worker, or its timer: it has waited too long
	preparing              // its timer: the backend starts
	inBackend              // the end of its Work
	serving                // its timer: the worker is released
	returning              // its timer: the response reaches the caller
	hanging                // the caller's leaving
	finished
)

// Attempt is one request to an upstream, from its sending to its end. The sender sets
// the fields above Response, and gives it to [Upstream.Send].
type Attempt struct {
	recorder.Origin
	Request   policies.Request
	Output    OutputShape
	Key       string
	Malformed bool // the body was empty or broken
	HeldBack  bool // copied to the record
	Repeats   int  // copied to the record
	Replica   int  // counted from 1, or 0 for one at random
	History   *History
	Caller    Caller

	Response Response

	upstream *Upstream
	replica  *replica
	record   recorder.Attempt
	key      draw.Key
	timer    timerheap.Timer // for the stage
	opening  timerheap.Timer // for the start of a stream, on its way back

	fault       *Fault // the fault that decides how it ends
	stage       stage
	counted     bool
	passedOn    bool // set by a [StepSource]
	waited      bool // it was queued
	cut         bool
	abandoned   bool
	abandonedAs policies.Outcome

	addedLatency     time.Duration // service time from latency faults
	successesAtStart uint64
	older, newer     *Attempt // its neighbours in the queue
	work             *Work    // while it is in the backend
}

// Number is the attempt's place among those of its call at this upstream, from 1.
func (a *Attempt) Number() int { return a.record.Number }

// Done reports whether the model is done with the attempt, which may then be sent again as a new one.
func (a *Attempt) Done() bool { return a.stage == finished && !a.opening.Scheduled() }

// Hangs reports whether the attempt will get no response, however long its caller waits.
func (a *Attempt) Hangs() bool { return a.stage == hanging }

// RespondsBy returns a time by which the caller is sure to have the response, or policies.Forever.
func (a *Attempt) RespondsBy() time.Duration {
	if a.stage == serving && a.fault == nil && a.upstream.Config.Network.IsZero() {
		return a.upstream.model.timers.When(&a.timer)
	}
	return policies.Forever
}

// SucceedsBefore reports whether the caller is sure to have a whole, unstreamed success before the given time.
func (a *Attempt) SucceedsBefore(deadline time.Duration) bool {
	return !a.Response.Streamed && !a.upstream.Config.Conflicts && a.RespondsBy() < deadline
}

package mockupstream

import (
	"time"

	"github.com/drover/drover/internal/agenda"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// History is what an upstream remembers of one call. The zero value is a call that it has not seen.
type History struct {
	attempts  int
	notBefore time.Duration
}

// Caller is whoever waits for a response.
type Caller interface {
	// Responded says that the attempt's Response has reached the caller. For a stream it is the start.
	// It is not called for a timeout fault or once the caller has left, and must not call the model.
	Responded()
}

// Response is what the upstream does about an attempt.
type Response struct {
	// Outcome is what a client that reads the whole response makes of it.
	Outcome       policies.Outcome
	HasRetryAfter bool
	// FromRateLimit is true if the Allowances come from the rate limit, not from a fault's headers.
	FromRateLimit bool
	// Streamed is true if the response is the Stream.
	Streamed bool
	// Status is 200 unless the response is an error status.
	Status int
	// Kind is "" for a whole response, and otherwise the way in which it is broken or missing.
	Kind  Kind
	Code  string
	Fault *Fault // the fault that gave a status, for its headers

	RetryAfter time.Duration
	Allowances *policies.Allowances

	// Received is when it reached the caller.
	Received time.Duration

	Stream Stream
}

// Stream is when the content of a streamed response reaches its caller.
type Stream struct {
	Chunks      int64
	First, Last time.Duration // both are when it ends, if it has no chunks

	gaps *dist.Delay
	key  draw.Key
}

// Gap returns the time between a chunk, counted from 0, and the next.
func (s *Stream) Gap(chunk int64) time.Duration {
	return s.gaps.Sample(s.key.With(uint64(chunk))).Std()
}

// span returns the time from the first chunk to the last.
func (s *Stream) span() (total time.Duration) {
	if s.gaps.IsFixed() {
		return time.Duration(min(float64(s.Gap(0))*float64(max(0, s.Chunks-1)), float64(policies.Forever/4)))
	}
	for chunk := range s.Chunks - 1 {
		total = min(total+s.Gap(chunk), policies.Forever/4)
	}
	return total
}

// stage is where an attempt is. Those that wait for its timer say what happens then.
type stage uint8

const (
	sending stage = iota // it arrives
	frozen               // it is let in
	delayed              // it is refused
	queued
	serving   // its service ends
	returning // its response reaches the caller
	hanging
	finished
)

// Attempt is one request to an upstream, from its sending to its end. The sender sets
// the fields above Response, and gives it to [Upstream.Send].
type Attempt struct {
	metrics.Origin
	Request   policies.Request
	Key       string
	Malformed bool // the body was empty or broken
	HeldBack  bool
	History   *History
	Caller    Caller

	Response Response

	upstream *Upstream
	record   metrics.Attempt
	key      draw.Key
	timer    agenda.Timer // for the stage
	opening  agenda.Timer // for the start of a stream, on its way back

	fault       *Fault // the one that ends it
	stage       stage
	counted     bool
	abandoned   bool
	abandonedAs policies.Outcome

	addedLatency     time.Duration // service time from latency faults
	successesAtStart uint64
	earlier, later   *Attempt // in the queue
}

// Number counts the attempts of the attempt's call at its upstream, from 1.
func (a *Attempt) Number() int { return a.record.Number }

// Done reports whether the model is done with the attempt, which may then be sent again as a new one.
func (a *Attempt) Done() bool { return a.stage == finished && !a.opening.Scheduled() }

// RespondsBy returns a time by which the caller is sure to be responded, or policies.Forever.
func (a *Attempt) RespondsBy() time.Duration {
	if a.stage == serving && a.fault == nil && a.upstream.Config.Network.IsZero() {
		return a.upstream.model.agenda.When(&a.timer)
	}
	return policies.Forever
}

// Fill sets what the caller has learnt once it has read the whole response. It does so in
// place, since copying a Result is a twentieth of the simulator's time.
func (r *Response) Fill(result *policies.Result) {
	result.Outcome, result.Unsent, result.Body = r.Outcome, r.Kind == Refuse || r.Kind == ConnectHang, r.bodyFault()
	result.HasHint, result.Hint, result.Allowances = r.HasRetryAfter, r.RetryAfter, r.Allowances
}

func (r *Response) bodyFault() policies.BodyFault {
	switch r.Kind {
	case Truncate:
		if !r.Streamed {
			return policies.LengthFault
		}
		return policies.ContentFault
	case ErrorBody, Malformed, StreamError:
		return policies.ContentFault
	}
	return 0
}

// queue is first in, first out, and lets an attempt leave from the middle.
type queue struct {
	first, last *Attempt
	length      int
}

func (q *queue) push(a *Attempt) {
	a.earlier, a.later = q.last, nil
	if q.last == nil {
		q.first = a
	} else {
		q.last.later = a
	}
	q.last = a
	q.length++
}

func (q *queue) remove(a *Attempt) {
	if a.earlier == nil {
		q.first = a.later
	} else {
		a.earlier.later = a.later
	}
	if a.later == nil {
		q.last = a.earlier
	} else {
		a.later.earlier = a.earlier
	}
	a.earlier, a.later = nil, nil
	q.length--
}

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

// Caller is whoever waits for an answer.
type Caller interface {
	// Answered says that the exchange's Answer has reached the caller. For a stream it is the start.
	// It is not called for a timeout fault or once the caller has left, and must not call the model.
	Answered()
}

// Question is one attempt as its sender describes it.
type Question struct {
	metrics.Origin
	Request   policies.Request
	Key       string
	Malformed bool // the body was empty or broken
	HeldBack  bool
	History   *History
	Caller    Caller
}

// Answer is what the upstream does about an attempt.
type Answer struct {
	// Outcome is what a client that reads the whole answer makes of it.
	Outcome policies.Outcome
	HasHint bool
	// Metered is true if the Allowances come from the rate limit, not from a fault's headers.
	Metered bool
	// Streamed is true if the answer is the Stream.
	Streamed bool
	// Status is 200 unless the answer is an error status.
	Status int
	// Symptom is "" for a whole answer, and otherwise the way in which it is broken or missing.
	Symptom Kind
	Code    string
	Fault   *Fault // the fault that gave a status, for its headers

	Hint       time.Duration
	Allowances *policies.Allowances

	// Reached is when it reached the caller.
	Reached time.Duration

	Stream Stream
}

// Stream is when the content of a streamed answer reaches its caller.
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

// stage is where an exchange is. Those that wait for its timer say what happens then.
type stage uint8

const (
	travelling stage = iota // it arrives
	frozen                  // it is let in
	delayed                 // it is refused
	queued
	serving   // its service ends
	returning // its answer reaches the caller
	hanging
	over
)

// Exchange is one attempt from its sending to its end. Set Question, and give it to [Upstream.Send].
type Exchange struct {
	Question
	Answer Answer

	upstream *Upstream
	record   metrics.Attempt
	key      draw.Key
	timer    agenda.Timer // for the stage
	opening  agenda.Timer // for the start of a stream, on its way back

	fault     *Fault // the one that ends it
	stage     stage
	announced bool
	left      bool
	leftFor   policies.Outcome

	extra          time.Duration // service time from latency faults
	successesAtGo  uint64
	earlier, later *Exchange // in the queue
}

// Number counts the attempts of the exchange's call at its upstream, from 1.
func (x *Exchange) Number() int { return x.record.Number }

// Over reports whether the model is done with the exchange, which may then be sent again as a new one.
func (x *Exchange) Over() bool { return x.stage == over && !x.opening.Scheduled() }

// AnsweredBy returns a time by which the caller is sure to be answered, or policies.Forever.
func (x *Exchange) AnsweredBy() time.Duration {
	if x.stage == serving && x.fault == nil && x.upstream.Config.Network.IsZero() {
		return x.upstream.model.agenda.When(&x.timer)
	}
	return policies.Forever
}

// Fill sets what the caller has learnt once it has read the whole answer. It does so in
// place, since copying a Result is a twentieth of the simulator's time.
func (a *Answer) Fill(result *policies.Result) {
	result.Outcome, result.Unsent, result.Body = a.Outcome, a.Symptom == Refuse || a.Symptom == ConnectHang, a.bodyFault()
	result.HasHint, result.Hint, result.Allowances = a.HasHint, a.Hint, a.Allowances
}

func (a *Answer) bodyFault() policies.BodyFault {
	switch a.Symptom {
	case Truncate:
		if !a.Streamed {
			return policies.LengthFault
		}
		return policies.ContentFault
	case ErrorBody, Malformed, StreamError:
		return policies.ContentFault
	}
	return 0
}

// queue is first in, first out, and lets an exchange leave from the middle.
type queue struct {
	first, last *Exchange
	length      int
}

func (q *queue) push(x *Exchange) {
	x.earlier, x.later = q.last, nil
	if q.last == nil {
		q.first = x
	} else {
		q.last.later = x
	}
	q.last = x
	q.length++
}

func (q *queue) remove(x *Exchange) {
	if x.earlier == nil {
		q.first = x.later
	} else {
		x.earlier.later = x.later
	}
	if x.later == nil {
		q.last = x.earlier
	} else {
		x.later.earlier = x.earlier
	}
	x.earlier, x.later = nil, nil
	q.length--
}

package policies

import (
	"context"
	"time"
)

// EventKind is what a layer did.
type EventKind string

// The kinds of event.
const (
	Retrying       EventKind = "retrying"        // after Outcome, in Delay
	Refused        EventKind = "refused"         // with Outcome
	FellBack       EventKind = "fell_back"       // after Outcome
	Hedged         EventKind = "hedged"          // another attempt was started
	BreakerAdded   EventKind = "breaker_added"   // a client's policy was built with this breaker, closed
	BreakerChanged EventKind = "breaker_changed" // to State; if that is Open, for Delay
)

// BreakerState is the state of a circuit breaker.
type BreakerState string

// The states of a breaker.
const (
	Closed   BreakerState = "closed"
	Open     BreakerState = "open"
	HalfOpen BreakerState = "half_open"
)

// Event is something that a layer did, for logs and metrics.
type Event struct {
	Kind     EventKind
	At       time.Duration
	Instance uint64 // the same for all events of one piece of state, such as one breaker
	Client   int    // EveryClient if the state is shared
	Upstream string
	Replica  int // from 1, if the layer is under a balance over replicas
	Outcome  Outcome
	Delay    time.Duration
	State    BreakerState

	// These describe the call that caused the event. A BreakerAdded has no model or class.
	Context context.Context // for the request's values; it may have ended
	Model   string
	Class   string
}

// EmitFor is [Site.Emit] for an event that a call caused.
func (s *Site) EmitFor(call *Call, event Event) {
	event.Context, event.Model, event.Class = call.Context(), call.Model, call.Class
	s.Emit(event)
}

// EveryClient is the client of a layer whose state is shared.
const EveryClient = -1

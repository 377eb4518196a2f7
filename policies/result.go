package policies

import (
	"time"

	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/ratelimit"
)

// RateLimits is what an answer's headers say of the caller's rate limits.
type RateLimits = ratelimit.Statuses

// Result is how a [Handler] ended.
type Result struct {
	Outcome      Outcome
	Committed    bool          // no other attempt may follow, as when streamed content has been delivered
	Definitive   bool          // a redirect, or a refusal of the request itself, which another upstream must not overrule
	Unsent       bool          // there was no connection, so the upstream cannot have acted on it
	Body         BodyFault     // why an answer with a good status failed
	AWSRetryable bool          // the error has a code that the AWS SDKs retry, such as ThrottlingException
	Advice       hints.Advice  // what x-should-retry said
	HintSource   hints.Source  // where the server gave the Hint
	HasHint      bool          // the server said when to come back
	Hint         time.Duration // and this is how long from now
	Upstream     string        // where the last attempt went; "" if a layer refused the call
	RateLimits   *RateLimits   // nil if the answer stated none
	Attempt      int           // the number that [Call.StartAttempt] gave the attempt; 0 if there was none
}

// BodyFault is how the body of a 2xx can fail. Most libraries retry neither kind.
type BodyFault uint8

// The ways in which a body fails. The zero value is none.
const (
	ContentFault BodyFault = iota + 1 // an error object, broken JSON, or a stream that fails
	LengthFault                       // an unstreamed body that ends early
)

// Handler carries out a call, and returns when its answer has ended. It is safe
// for concurrent use.
type Handler interface {
	Do(call *Call) Result
}

// HandlerFunc is a function as a [Handler].
type HandlerFunc func(call *Call) Result

// Do implements [Handler].
func (f HandlerFunc) Do(call *Call) Result { return f(call) }

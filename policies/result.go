package policies

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/ratelimit"
)

// Outcome is how a call or an attempt ended: an HTTP status from 300 to 599, or
// one of the names below.
type Outcome uint16

// The outcomes that are not a status.
const (
	OK Outcome = iota
	TimedOut
	Network // no connection, a reset, or a cut or broken body
	Quota   // a 429 that waiting does not cure
	BreakerOpen
	Limited
	BulkheadFull
	Throttled
	Degraded // a canned answer
	Cancelled
	Unfinished    // still open when the run ended
	LocalResource // this machine ran out of sockets or ports
)

// OutcomeCount is one more than the greatest Outcome.
const OutcomeCount = 600

const leastStatus = 300

var outcomeNames = []string{
	"ok", "timeout", "network", "quota", "breaker_open", "limited", "bulkhead_full",
	"throttled", "degraded", "cancelled", "unfinished", "local_resource",
}

// ParseOutcome reads a status or a name.
func ParseOutcome(text string) (Outcome, error) { return parseOutcome(text, outcomeNames) }

func parseOutcome(text string, suggestions []string) (Outcome, error) {
	if i := slices.Index(outcomeNames, conf.Fold(text)); i >= 0 {
		return Outcome(i), nil
	}
	status, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("not a status or an outcome; " + conf.Suggest(text, suggestions))
	}
	if status < leastStatus || status >= OutcomeCount {
		return 0, errors.New(`a failing status is from 300 to 599; a success is "ok"`)
	}
	return Outcome(status), nil
}

// IsStatus reports whether o is an HTTP status.
func (o Outcome) IsStatus() bool { return o >= leastStatus }

func (o Outcome) String() string {
	if int(o) < len(outcomeNames) {
		return outcomeNames[o]
	}
	return strconv.Itoa(int(o))
}

// MarshalText implements encoding.TextMarshaler.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Outcome) UnmarshalText(text []byte) (err error) {
	*o, err = ParseOutcome(string(text))
	return err
}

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
	HasHint      bool          // the server said when to come back, in Hint
	OutputTokens int32         // the length of a good answer, or 0. Drivers may leave it out unless [Request.UnknownOutput]
	Hint         time.Duration // how long the server said to wait
	Upstream     string        // where the last attempt went; "" if a layer refused the call
	RateLimits   *RateLimits   // nil if the answer stated none
	Attempt      int           // the number that [Call.StartAttempt] gave the attempt; 0 if there was none
}

// ResultOf is for drover's own drivers. It returns the part of a judged HTTP response that the layers see.
func ResultOf(judged *httpjudge.Result) Result {
	return Result{
		Outcome: Outcome(judged.Outcome), Committed: judged.Committed, Unsent: judged.Unsent, Body: BodyFault(judged.Body),
		HasHint: judged.HasHint, Hint: judged.Hint, HintSource: judged.HintSource, Advice: judged.Advice,
		RateLimits: judged.RateLimits, AWSRetryable: judged.AWSRetryable, Definitive: judged.Definitive,
		OutputTokens: int32(min(cmp.Or(judged.Usage.Output, judged.Chunks), math.MaxInt32)),
	}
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

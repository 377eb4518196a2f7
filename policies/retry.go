package policies

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/hints"
)

// Retry repeats what is under it after a failure. Start from [NewRetry].
type Retry struct {
	// MaxRetries is the attempts after the first: 0 is one attempt.
	MaxRetries Retries `json:"max_retries"`
	Schedule
	// RetryOn lists the failures that are retried.
	RetryOn Matches `json:"retry_on"`
	// RetryExcept lists failures that are not retried although retry_on has them.
	RetryExcept Matches `json:"retry_except,omitempty"`
	// RetryAfter is how a server's hint is used.
	RetryAfter HintUse `json:"retry_after"`
	// RetryAfterOn lists the failures whose hints are used. Left out, it is all of them.
	RetryAfterOn Matches `json:"retry_after_on,omitempty"`
	// MinRetryAfter makes a shorter hint count as none.
	MinRetryAfter Duration `json:"min_retry_after,omitempty"`
	// MaxRetryAfter ends the retrying if a hint is longer.
	MaxRetryAfter Duration `json:"max_retry_after"`
	// IgnoreLongRetryAfter makes a hint over max_retry_after count as none, so that the retrying goes on.
	IgnoreLongRetryAfter bool `json:"ignore_long_retry_after,omitempty"`
	// DefaultRetryAfter is the hint for a 429 that has none.
	DefaultRetryAfter Duration `json:"default_retry_after,omitempty"`
	// IgnoreHints lists hints besides Retry-After that are not read: should_retry, reset or body.
	IgnoreHints []HintKind `json:"ignore_hints,omitempty"`
	// Budget bounds retries to a share of the traffic.
	Budget *Budget `json:"budget,omitempty"`
	// InFlight bounds the retries that are under way at once.
	InFlight *InFlight `json:"in_flight,omitempty"`
	// Shared gives the whole fleet one budget.
	Shared bool `json:"shared,omitempty"`
}

// Retries is a number of retries, or [Unlimited].
type Retries int64

// Unlimited retries until a timeout or a budget stops it.
const Unlimited Retries = math.MaxInt64

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Retries) UnmarshalText(text []byte) error {
	if conf.Fold(string(text)) == "unlimited" {
		*r = Unlimited
		return nil
	}
	n, err := conf.ParseWhole(string(text))
	if err != nil {
		return errors.New(`write a whole number, or "unlimited"`)
	}
	*r = Retries(n)
	return nil
}

// MarshalJSON writes a number, or "unlimited".
func (r Retries) MarshalJSON() ([]byte, error) { return json.Marshal(r.plain()) }

func (r Retries) plain() any {
	if r == Unlimited {
		return "unlimited"
	}
	return int64(r)
}

// HintUse is how Retry-After is used.
type HintUse string

// The uses of a hint.
const (
	SpreadHint HintUse = "spread" // the hint plus the backoff, so that clients given the same hint do not return together
	ExactHint  HintUse = "exact"  // the hint alone
	IgnoreHint HintUse = "ignore" // the backoff alone
)

// Choices lists the values that a file may give.
func (HintUse) Choices() []string { return []string{"spread", "exact", "ignore"} }

// HintKind is a way other than Retry-After in which a server advises on retrying.
type HintKind string

// The kinds of hint.
const (
	ShouldRetryHint HintKind = "should_retry" // the header x-should-retry, which overrides retry_on
	ResetHint       HintKind = "reset"        // when the rate limit behind a 429 resets
	BodyHint        HintKind = "body"         // a delay in the error's body, as Gemini gives
)

// Choices lists the values that a file may give.
func (HintKind) Choices() []string { return []string{"should_retry", "reset", "body"} }

// NewRetry returns the defaults: 5 retries from 1s, doubling up to 60s, with full jitter.
func NewRetry() *Retry {
	return &Retry{
		MaxRetries: 5,
		Schedule: Schedule{
			BaseDelay: Duration(time.Second), Multiplier: 2, MaxDelay: Duration(time.Minute),
			Backoff: Exponential, Jitter: FullJitter,
		},
		RetryOn:       Transient(),
		RetryAfter:    SpreadHint,
		MaxRetryAfter: Duration(2 * time.Minute),
	}
}

// Kind implements [Layer].
func (*Retry) Kind() string { return "retry" }

// Validate checks the settings.
func (r *Retry) Validate() error {
	if r.MaxRetries < 0 {
		return conf.Problem("max_retries", `cannot be negative; write 0 for one attempt, or "unlimited"`)
	}
	if len(r.RetryOn) == 0 {
		return conf.Problem("retry_on", "lists nothing to retry; remove it for the usual failures")
	}
	if r.RetryAfterOn != nil && len(r.RetryAfterOn) == 0 {
		return conf.Problem("retry_after_on", `lists no failure; remove it, or write "retry_after: ignore"`)
	}
	for _, kind := range r.IgnoreHints {
		if err := conf.Choose("ignore_hints", kind); err != nil {
			return err
		}
	}
	return cmp.Or(
		r.check(),
		conf.Choose("retry_after", r.RetryAfter),
		conf.AtLeast("min_retry_after", r.MinRetryAfter, 0),
		conf.AtLeast("max_retry_after", r.MaxRetryAfter, 0),
		conf.AtLeast("default_retry_after", r.DefaultRetryAfter, 0),
		conf.Under(r.Budget.Validate(), "budget"),
		conf.Under(r.InFlight.Validate(), "in_flight"),
	)
}

// Build implements [Layer].
func (r *Retry) Build(site *Site) Handler {
	handler := &retryHandler{Retry: r, site: site, next: site.Next()}
	if r.Budget != nil {
		handler.tokens = r.Budget.newTokens(site, r.Shared)
	}
	if r.InFlight != nil {
		handler.counts = State(site.part("in_flight"), r.Shared, func() *inFlightCounts { return new(inFlightCounts) })
	}
	return handler
}

type retryHandler struct {
	*Retry
	site   *Site
	next   Handler
	tokens *retryTokens    // nil with no budget
	counts *inFlightCounts // nil with no budget of retries in flight
}

func (r *retryHandler) Do(call *Call) Result {
	r.tokens.earn(EarnedByCalls)
	var schedule backoffState
	var last Outcome
	for retry := Retries(1); ; retry++ {
		var result Result
		if r.counts == nil {
			result = r.next.Do(call) // counts.do would add a frame and a copy of the result to every attempt
		} else {
			result = r.counts.do(r.next, call, retry > 1)
		}
		if result.Outcome == OK {
			r.tokens.succeed(last)
			return result
		}
		if retry > r.MaxRetries || result.Committed || call.Cancelled() || !r.repeats(result) {
			return result
		}
		now := call.Now()
		if !r.canWait(schedule, result, call.Deadline-now) {
			return result
		}
		wait, _ := r.withHint(r.delay(&schedule, result.Outcome, call.Random(r.site)), result)
		if now+wait >= call.Deadline || !r.affords(result.Outcome) {
			return result
		}
		last = result.Outcome
		if !r.backOff(call, Event{Kind: Retrying, At: now, Outcome: result.Outcome, Delay: wait}) {
			return result
		}
	}
}

// backOff announces a retry and waits for it. If the wait is cut short, or a hook panics, it gives back the retry's place in flight.
func (r *retryHandler) backOff(call *Call, retrying Event) (elapsed bool) {
	defer func() {
		if !elapsed {
			r.counts.release()
		}
	}()
	r.site.EmitFor(call, retrying)
	return call.Sleep(retrying.Delay) == WaitElapsed
}

// affords takes a retry from both budgets, or from neither.
func (r *retryHandler) affords(after Outcome) bool {
	if r.counts != nil && !r.counts.admit(r.InFlight) {
		return false
	}
	if r.tokens.spend(after) {
		return true
	}
	r.counts.release()
	return false
}

// canWait reports whether some draw would let a retry start in the time that is left.
// Asking first keeps a retry that cannot act from using up a draw.
func (r *Retry) canWait(schedule backoffState, result Result, left time.Duration) bool {
	var shortest time.Duration
	if left <= r.longest()+bounded(r.MaxRetryAfter) {
		shortest = r.delay(&schedule, result.Outcome, 0)
	}
	wait, accepted := r.withHint(shortest, result)
	return accepted && wait < left
}

func (r *Retry) repeats(result Result) bool {
	wanted := r.RetryOn.Has(result)
	if result.Advice != 0 && r.reads(ShouldRetryHint) {
		wanted = result.Advice == hints.DoRetry && result.Outcome.isFailure()
	}
	return wanted && !r.RetryExcept.Has(result)
}

func (r *Retry) reads(kind HintKind) bool { return !slices.Contains(r.IgnoreHints, kind) }

func (r *Retry) hasHint(result Result) bool {
	ignored := result.HintSource == hints.FromReset && !r.reads(ResetHint) || result.HintSource == hints.FromBody && !r.reads(BodyHint)
	return result.HasHint && !ignored && result.Hint >= r.MinRetryAfter.Std()
}

// withHint returns the wait before the next attempt, and false if the server asks for too long a one.
func (r *Retry) withHint(backoff time.Duration, result Result) (time.Duration, bool) {
	hint, hinted := result.Hint, r.hasHint(result)
	if !hinted && result.Outcome == http.StatusTooManyRequests && r.DefaultRetryAfter > 0 {
		hint, hinted = bounded(r.DefaultRetryAfter), true
	}
	switch {
	case !hinted || r.RetryAfter == IgnoreHint || r.RetryAfterOn != nil && !r.RetryAfterOn.Has(result):
		return backoff, true
	case hint > r.MaxRetryAfter.Std():
		return backoff, r.IgnoreLongRetryAfter
	case r.RetryAfter == ExactHint:
		return hint, true
	}
	return hint + backoff, true
}

package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// Response is what an upstream sends back for an attempt, or how it fails to.
type Response struct {
	// Outcome is what a client that reads the whole response makes of it.
	Outcome       policies.Outcome
	HasRetryAfter bool
	// FromRateLimit is true if the RateLimits come from the rate limit, not from a fault's headers.
	FromRateLimit bool
	// Streamed is true if the response is the Stream.
	Streamed bool
	// Forwarded is true if the headers and the body come from a [Backend], and the caller has to fetch them there.
	Forwarded bool
	// Status is 200 unless the response is an error status.
	Status int
	// Kind is "" for a whole response, and otherwise the way in which it is broken or missing.
	Kind  Kind
	Code  string
	Fault *Fault // the fault that gave a status, for its headers

	RetryAfter time.Duration
	RateLimits *policies.RateLimits

	// Received is when it reached the caller.
	Received time.Duration

	Stream Stream

	behavior behavior // of Kind

	// These are set on delivery.
	plain        bool  // it is not from an AI API
	outputTokens int32 // as many as it shows to its caller
}

// Stream is when the content of a streamed response reaches its caller.
type Stream struct {
	Chunks      int64
	First, Last time.Duration // both are when it ends, if it has no chunks

	gaps *dist.Table[units.Duration]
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

// Fill sets what the caller knows once it has read the whole response. It does so in
// place, since copying a Result takes a twentieth of the simulator's time.
func (r *Response) Fill(result *policies.Result) {
	result.AWSRetryable = aiapi.IsAWSRetryable(r.Code)
	result.Outcome, result.Unsent, result.Body = r.Outcome, r.behavior.effect == noConnection, r.behavior.body
	result.HasHint, result.Hint, result.RateLimits = r.HasRetryAfter, r.RetryAfter, r.RateLimits
	result.HintSource, result.Advice = hints.FromRetryAfter, 0
	if r.Fault != nil && len(r.Fault.Headers) > 0 || r.Status == http.StatusTooManyRequests {
		r.fillOtherHints(result)
	}
	result.Definitive = r.Status != http.StatusOK && httpjudge.IsDefinitive(httpjudge.Outcome(r.Outcome), result.AWSRetryable, !r.plain)
	result.OutputTokens = r.outputTokens
	if r.Kind == Truncate && !r.Streamed {
		result.Body = policies.LengthFault
	}
}

// fillOtherHints sets what a client reads in headers other than Retry-After.
func (r *Response) fillOtherHints(result *policies.Result) {
	var headers hints.Headers
	if r.Fault != nil && len(r.Fault.Headers) > 0 {
		headers = r.Fault.Headers.read()
	}
	result.Advice = headers.Advice()
	if !r.HasRetryAfter && r.Status == http.StatusTooManyRequests {
		if wait, ok := headers.UntilReset(r.RateLimits); ok {
			result.HasHint, result.Hint, result.HintSource = true, wait, hints.FromReset
		}
	}
}

// Package httpjudge reads an HTTP response and says how the attempt went. The
// transport and the live engine both use it, so they judge alike.
//
// # Committing a stream
//
// Content that a user has seen cannot be taken back, so a stream has two phases.
//
// Until its first content, events such as a role or a ping are held in memory.
// The user has seen nothing, so a failure can still be retried, hedged or moved
// to a fallback, and the first-token timeout applies.
//
// At the first content the reader calls [Call.Commit]. If a hedged attempt got
// there first, this one ends as [Cancelled]. Otherwise the held events and all
// later ones go to [Options.Sink], the idle timeout applies, and the result is
// Committed however it ends, which stops every further attempt.
package httpjudge

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/ratelimit"
)

// Outcome is a failing HTTP status or one of the names below. The numbers are
// those of policies.Outcome, which this package cannot import.
type Outcome uint16

// The outcomes that are not a status.
const (
	OK            Outcome = 0
	TimedOut      Outcome = 1
	Network       Outcome = 2
	Quota         Outcome = 3
	Cancelled     Outcome = 9
	LocalResource Outcome = 11
)

// BodyFault is how the body of a 2xx failed. The numbers are those of policies.BodyFault.
type BodyFault uint8

// The ways in which a body fails. The zero value is none.
const (
	ContentFault BodyFault = iota + 1 // an error object, malformed JSON, or a stream that fails
	LengthFault                       // an unstreamed body that ends early
)

// Forever is a time that never comes, as in package policies.
const Forever time.Duration = 1 << 61

// Call is the call that an attempt belongs to. All times are on its clock. A *policies.Call is one.
type Call interface {
	Now() time.Duration
	Cancelled() bool
	Commit() bool
	FirstContentBy(began time.Duration) time.Duration
	NextContentBy(last time.Duration) time.Duration
}

// Options say how to read one response.
type Options struct {
	// Began is when the attempt began. The caller has already limited its reads to call.FirstContentBy(Began).
	Began time.Duration
	// Deadline is the call's, or Forever.
	Deadline time.Duration
	// API is the one that a 2xx body must conform to. With nil, any whole body is a success.
	API *aiapi.API
	// SetDeadline, if not nil, is told of each change to the time by which the next read must end.
	SetDeadline func(time.Duration)
	// Keep asks for [Result.Kept], and leaves the rest of a body that is too long to judge unread.
	Keep bool
	// CountUsage asks for [Result.Usage] and [Result.Chunks].
	CountUsage bool
	// Sink, if not nil, gets a stream from its commit on. If a write fails, the attempt is cancelled. It needs Keep.
	Sink io.Writer
}

// Result is how an attempt went. Its first fields mean what they do in policies.Result.
type Result struct {
	Outcome      Outcome
	Committed    bool
	Definitive   bool
	Unsent       bool
	Body         BodyFault
	AWSRetryable bool
	HasHint      bool
	Hint         time.Duration
	HintSource   hints.Source
	Advice       hints.Advice
	RateLimits   *ratelimit.Statuses

	Usage       aiapi.Usage // if the options ask for it
	Chunks      int64       // the events with content, if the options ask for Usage. Each is about a token
	Undelivered bool        // the sink did not take the last event that was read
	Drained     bool        // the body was read to its end, so the connection can be used again
	Kept        []byte      // what was read and not written to the sink
	Message     string      // of an error inside a 2xx
	Err         error       // why sending or reading failed
}

// Read reads a response and judges it. It does not close the body.
//
// A 2xx is [OK] and any other status is its number. But a spent quota is
// [Quota], an error inside a 2xx is its own 4xx or else 500,
// and a cut, malformed or empty body is [Network].
func Read(call Call, response *http.Response, options Options) (result Result) {
	streamed := IsSuccessfulStream(response)
	if streamed {
		result = readStream(call, response.Body, &options)
	} else {
		result.readBody(call, response, &options)
	}
	if Succeeded(response) && (result.Outcome == Network || result.Outcome == Quota || result.Outcome >= leastStatus) {
		result.Body = ContentFault
		if !streamed && !result.Drained {
			result.Body = LengthFault
		}
	}
	result.ReadHints(response)
	return result
}

// IsDefinitive reports whether a failing status is a healthy server's answer to the request, which a fallback
// must not overrule. On an AI route a 4xx is not, since another provider may have the model or accept its key.
func IsDefinitive(outcome Outcome, awsRetryable, aiRoute bool) bool {
	refused := outcome/100 == 4 && !awsRetryable && outcome != http.StatusRequestTimeout && outcome != http.StatusTooManyRequests
	return outcome/100 == 3 || refused && !aiRoute
}

// ReadHints fills in what the headers say about retrying and about rate limits.
func (r *Result) ReadHints(response *http.Response) {
	headers := hints.Headers{Header: response.Header, Now: time.Now}
	if !headers.Any() {
		return
	}
	r.RateLimits = headers.RateLimits()
	if !Succeeded(response) {
		r.Advice = headers.Advice()
	}
	if wait, ok := headers.RetryAfter(); ok {
		r.HasHint, r.Hint, r.HintSource = true, wait, hints.FromRetryAfter
	}
	if !r.HasHint && response.StatusCode == http.StatusTooManyRequests {
		if wait, ok := headers.UntilReset(r.RateLimits); ok {
			r.HasHint, r.Hint, r.HintSource = true, wait, hints.FromReset
		}
	}
}

// RealAPI returns the [Options.API] for a real server's response at a route. On a route
// of no known API, a real server may send anything, so only what it calls JSON is judged.
func RealAPI(route *aiapi.API, response *http.Response) *aiapi.API {
	isJSON := response.ContentLength != 0 && strings.EqualFold(mediaType(response.Header), "application/json")
	if route == aiapi.Unknown && !isJSON || response.Request != nil && response.Request.Method == http.MethodHead {
		return nil
	}
	return route
}

func mediaType(header http.Header) string {
	name, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.TrimSpace(name)
}

// Succeeded reports whether the status is a 2xx.
func Succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

// IsEventStream reports whether the values of a Content-Type or Accept header start with text/event-stream.
func IsEventStream(values []string) bool {
	const mediaType = "text/event-stream"
	return len(values) > 0 && len(values[0]) >= len(mediaType) && strings.EqualFold(values[0][:len(mediaType)], mediaType)
}

// IsReadableStream reports whether the body is an event stream that is not compressed.
func IsReadableStream(response *http.Response) bool {
	return IsEventStream(response.Header["Content-Type"]) && !IsEncoded(response.Header)
}

// IsSuccessfulStream reports whether [Read] judges a response by its events.
func IsSuccessfulStream(response *http.Response) bool {
	return Succeeded(response) && IsReadableStream(response)
}

// IsEncoded reports whether a body is compressed, so that nothing can be said of what is in it.
func IsEncoded(header http.Header) bool {
	values := header["Content-Encoding"]
	return len(values) > 0 && values[0] != "" && !strings.EqualFold(values[0], "identity")
}

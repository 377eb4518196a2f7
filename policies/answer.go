package policies

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/hints"
)

// Reading is how [ReadAnswer] reads one answer.
type Reading struct {
	// Began is when the attempt began, in call time. The caller has already
	// bounded its reads by call.FirstContentBy(Began).
	Began time.Duration
	// JSON marks an AI route: a 2xx body must be JSON with no error object, and a stream needs its end marker.
	JSON bool
	// Bound, if not nil, is called whenever the time by which the next read must end changes. It may be given Forever.
	Bound func(deadline time.Duration)
	// Sink, if not nil, gets the body: a stream only from its commit on. If it fails, the attempt is cancelled.
	Sink io.Writer
	// Ended, if not nil, is set to whether the body was read to its end. If it
	// was not, whatever the outcome, the connection cannot be used again.
	Ended *bool

	// kept takes the place of Sink for all but a committed stream. A body too
	// long to judge is then left for the caller to read on.
	kept *keptBody
}

// keptBody is what was read of an answer and not delivered.
type keptBody struct {
	read []byte
	more bool  // the rest is still to be read
	err  error // why the reading failed
}

// The most of a body that is held in memory. A longer one is judged by its status alone.
const (
	maxJSONBody  = 16 << 20
	maxOtherBody = 1 << 20
)

// ReadAnswer reads an answer to its end and says how the attempt went. It does not close the body.
//
// A 2xx is [OK] and any other status is its number, but a spent quota is
// [Quota], an error inside a 2xx is 500, and a cut or broken body is [Network].
// The first content of a stream commits the call.
func ReadAnswer(call *Call, response *http.Response, reading Reading) Result {
	var result Result
	var ended bool
	streamed := succeeded(response) && isEventStream(response.Header, "Content-Type") && !isEncoded(response)
	if streamed {
		result, ended = readStream(call, response.Body, &reading)
	} else {
		result, ended = readWhole(call, response, &reading)
	}
	if succeeded(response) && (result.Outcome == Network || result.Outcome == http.StatusInternalServerError) {
		if result.Body = ContentFault; !streamed && !ended {
			result.Body = LengthFault
		}
	}
	if reading.Ended != nil {
		*reading.Ended = ended
	}
	result.readHints(response.Header)
	return result
}

func (r *Result) readHints(header http.Header) {
	if headers := (hints.Headers{Header: header, Now: time.Now}); headers.Any() {
		r.Hint, r.HasHint = headers.RetryAfter()
		r.Allowances = headers.Allowances()
	}
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func isEventStream(header http.Header, name string) bool {
	const mediaType = "text/event-stream"
	values := header[name]
	return len(values) > 0 && len(values[0]) >= len(mediaType) && strings.EqualFold(values[0][:len(mediaType)], mediaType)
}

// isEncoded reports whether the body is still compressed, so that nothing can be said of what is in it.
func isEncoded(response *http.Response) bool {
	values := response.Header["Content-Encoding"]
	return len(values) > 0 && values[0] != "" && !strings.EqualFold(values[0], "identity")
}

// readUpTo reads body into buffer, and stops one byte past limit.
func readUpTo(buffer []byte, body io.Reader, limit int) (read []byte, more bool, err error) {
	for err == nil && len(buffer) <= limit {
		if len(buffer) == cap(buffer) {
			buffer = slices.Grow(buffer, min(len(buffer)+bytes.MinRead, limit+1-len(buffer)))
		}
		var n int
		n, err = body.Read(buffer[len(buffer):min(cap(buffer), limit+1)])
		buffer = buffer[:len(buffer)+n]
	}
	if err == io.EOF {
		return buffer, false, nil
	}
	return buffer, len(buffer) > limit, err
}

// bufferFor has room for a body of the stated length, as far as that is trusted, and for finding its end.
func bufferFor(length int64) []byte { return make([]byte, 0, min(max(length, 0), maxOtherBody)+1) }

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

func readWhole(call *Call, response *http.Response, reading *Reading) (result Result, ended bool) {
	const mostPooled = 256 << 10
	checked, limit := reading.JSON && succeeded(response) && !isEncoded(response), maxOtherBody
	if checked {
		limit = maxJSONBody
	}
	var body []byte
	var more bool
	var err error
	if reading.kept != nil {
		body, more, err = readUpTo(bufferFor(response.ContentLength), response.Body, limit)
		*reading.kept = keptBody{read: body, more: more, err: err}
	} else {
		pooled := bodyBuffers.Get().(*[]byte)
		defer bodyBuffers.Put(pooled)
		if body, more, err = readUpTo(*pooled, response.Body, limit); cap(body) <= mostPooled {
			*pooled = body[:0]
		}
	}
	result.Outcome = outcomeOf(response.StatusCode, body, checked && !more)
	if err == nil && reading.kept == nil {
		// An endless error page is not worth a connection.
		if more && result.Outcome == OK {
			more, err = false, pour(reading.Sink, body, response.Body)
		} else {
			err = pour(reading.Sink, body, nil)
		}
	}
	if err != nil {
		return brokenOff(call, err), false
	}
	return result, !more
}

func outcomeOf(status int, body []byte, checked bool) Outcome {
	switch {
	case status == http.StatusTooManyRequests && aiapi.SpentQuota(body):
		return Quota
	case status >= leastStatus && status < OutcomeCount:
		return Outcome(status)
	case status/100 != 2:
		return Network
	case checked:
		return outcomeOfMeaning(aiapi.Unknown.Body(body))
	}
	return OK
}

func outcomeOfMeaning(meaning aiapi.Kind) Outcome {
	switch meaning {
	case aiapi.Failure:
		return http.StatusInternalServerError
	case aiapi.Malformed:
		return Network
	}
	return OK
}

// pour writes what was read, and then any rest, to a sink that may be nil.
func pour(sink io.Writer, read []byte, rest io.Reader) error {
	if sink == nil {
		sink = io.Discard
	} else {
		sink = blamedSink{sink}
	}
	_, err := sink.Write(read)
	if err == nil && rest != nil {
		_, err = io.Copy(sink, rest)
	}
	return err
}

// blamedSink marks a sink's errors, which say nothing about the upstream.
type blamedSink struct{ io.Writer }

func (s blamedSink) Write(p []byte) (int, error) {
	n, err := s.Writer.Write(p)
	if err != nil {
		err = sinkError{err}
	}
	return n, err
}

type sinkError struct{ error }

func (e sinkError) Unwrap() error { return e.error }

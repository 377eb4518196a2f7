package httpjudge

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/hints"
)

// The most of a body that is held in memory. A longer one is judged by its status alone.
const (
	MaxBody    = 1 << 20
	maxAPIBody = 16 << 20
)

// The statuses that are outcomes.
const leastStatus, greatestStatus = 300, 599

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// readBody judges an unstreamed response. It fills r in place, since a Result is costly to copy.
func (r *Result) readBody(call Call, response *http.Response, options *Options) {
	const mostPooled = 256 << 10
	api, limit := options.API, maxAPIBody
	if api == nil || !Succeeded(response) || IsEncoded(response.Header) {
		api, limit = nil, MaxBody
	}
	var body []byte
	var more bool
	var err error
	if options.Keep {
		body, more, err = ReadUpTo(BufferFor(response.ContentLength), response.Body, limit)
		r.Kept = body
	} else {
		pooled := bodyBuffers.Get().(*[]byte)
		defer bodyBuffers.Put(pooled)
		body, more, err = ReadUpTo(*pooled, response.Body, limit)
		if cap(body) <= mostPooled {
			*pooled = body[:0]
		}
	}
	if more {
		api = nil
	}
	// A long success is read to its end, but an endless error page is not worth a connection.
	if more && err == nil && !options.Keep && Succeeded(response) {
		more = false
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil {
		r.Outcome, r.Err = outcomeOfError(call, err), err
		return
	}
	r.Drained = !more
	r.Outcome, r.Message = outcomeOfBody(response.StatusCode, body, api)
	switch {
	case !Succeeded(response):
		r.AWSRetryable = aiapi.IsAWSRetryable(aiapi.ErrorCode(response.Header, body))
		r.Definitive = IsDefinitive(r.Outcome, r.AWSRetryable, options.API != nil && options.API != aiapi.Unknown)
		if wait, ok := aiapi.RetryDelay(body); ok {
			r.HasHint, r.Hint, r.HintSource = true, min(wait, hints.Longest), hints.FromBody
		}
	case options.CountUsage && api != nil:
		r.Usage = api.Usage(body, aiapi.Usage{})
	}
}

// OutcomeOfStatus returns the outcome of a failing status. One past 599 counts as a server error, as RFC 9110 advises.
func OutcomeOfStatus(status int) Outcome {
	if status > greatestStatus {
		return http.StatusInternalServerError
	}
	return Outcome(status)
}

// outcomeOfBody also returns the message of an error inside a 2xx.
func outcomeOfBody(status int, body []byte, api *aiapi.API) (Outcome, string) {
	switch {
	case status == http.StatusTooManyRequests && aiapi.SpentQuota(body):
		return Quota, ""
	case status >= leastStatus:
		return OutcomeOfStatus(status), ""
	case status/100 != 2:
		return Network, ""
	case api != nil && (len(body) > 0 || status == http.StatusOK): // a 202 or a 204 may be empty
		return OutcomeOfKind(api.Body(body), body)
	}
	return OK, ""
}

// OutcomeOfKind returns the outcome of a body or an event that ends a 2xx, and the message of a failure.
func OutcomeOfKind(kind aiapi.Kind, text []byte) (Outcome, string) {
	switch kind {
	case aiapi.Failure:
		status, message := aiapi.ReadFailure(text)
		if aiapi.SpentQuota(text) {
			return Quota, message
		}
		return Outcome(status), message
	case aiapi.Malformed:
		return Network, ""
	case aiapi.Empty:
		return Network, "the response holds no answer"
	}
	return OK, ""
}

// ReadUpTo appends body to buffer, and stops one byte past limit. more is true if it stopped there.
func ReadUpTo(buffer []byte, body io.Reader, limit int) (read []byte, more bool, err error) {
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

// BufferFor returns room for a body of the stated length, up to [MaxBody], and for the read that finds its end.
func BufferFor(length int64) []byte { return make([]byte, 0, min(max(length, 0), MaxBody)+1) }

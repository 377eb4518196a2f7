package live

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/sse"
	"github.com/drover/drover/internal/success"
	"github.com/drover/drover/policies"
)

// read judges a response. That of a gateway or a service need not be in the form of the upstream's API.
func (r *relay) read(call *policies.Call, attempt *httpattempt.Attempt, options httpjudge.Options) httpjudge.Result {
	switch rule := r.engine.job.Scenario.Load.Success; {
	case !r.gateway:
	case rule != nil:
		return r.readByRule(call, attempt, options, rule)
	case options.API != nil && httpjudge.Succeeded(attempt.Response) && hasOwnForm(attempt.Response):
		options.API = nil
	}
	return attempt.Read(call, options)
}

// hasOwnForm reports whether a response is neither JSON nor a stream that begins as an upstream's does. Those
// two are checked like an upstream's, since a gateway passes on a broken body or a cut stream under a 200.
func hasOwnForm(response *http.Response) bool {
	if !httpjudge.IsReadableStream(response) {
		return !strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "application/json")
	}
	var peeked bytes.Buffer
	var frames sse.Reader
	body := response.Body
	frames.Reset(io.TeeReader(io.LimitReader(body, httpjudge.MaxBody), &peeked))
	response.Body = readCloser{io.MultiReader(&peeked, body), body}
	for {
		frame, err := frames.Next()
		if err != nil {
			return false // the next read meets the same end
		}
		if len(frame.Data) > 0 {
			return !frame.Cut && !beginsUpstreamStream(frame.Data)
		}
	}
}

func beginsUpstreamStream(data []byte) bool {
	event := gjson.ParseBytes(data)
	kind := event.Get("type").Str
	return event.Get("choices").Exists() || event.Get("error").IsObject() || kind == "message_start" || strings.HasPrefix(kind, "response.")
}

// readByRule counts a 2xx that the rule refuses as a 500, like an error object inside one.
func (r *relay) readByRule(call *policies.Call, attempt *httpattempt.Attempt, options httpjudge.Options, rule *success.Rule) httpjudge.Result {
	response := attempt.Response
	var start bodyStart
	response.Body, options.API = readCloser{io.TeeReader(response.Body, &start), response.Body}, nil
	result := attempt.Read(call, options)
	switch whole := result.Err == nil && result.Outcome != httpjudge.Cancelled; {
	case !whole:
	case rule.Allows(response.StatusCode) && rule.Accepts(start, httpjudge.IsReadableStream(response)):
		result.Outcome = httpjudge.OK
	case result.Outcome == httpjudge.OK:
		result.Outcome, result.Body = http.StatusInternalServerError, httpjudge.ContentFault
		r.engine.relayed.refused.Add(1)
	}
	return result
}

// bodyStart keeps as much of what is written to it as a rule looks at.
type bodyStart []byte

func (b *bodyStart) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), success.MaxBody-len(*b))]...)
	return len(p), nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

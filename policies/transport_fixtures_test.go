//nolint:bodyclose // these bodies are in memory
package policies_test

import (
	"io"
	"net/http"
)

const (
	roleEvent    = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
	wordEvent    = "data: {\"choices\":[{\"delta\":{\"content\":\"word\"}}]}\n\n"
	errorEvent   = "data: {\"error\":{\"type\":\"server_error\"}}\n\n"
	doneEvent    = "data: [DONE]\n\n"
	commentEvent = ": alive\n\n"
	wholeStream  = roleEvent + wordEvent + wordEvent + doneEvent
)

func responseOf(status int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}
}

func streamOf(body io.Reader) *http.Response {
	response := responseOf(http.StatusOK, body)
	response.Header.Set("Content-Type", "text/event-stream; charset=utf-8")
	response.ContentLength = -1
	return response
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, err error) {
	for len(p)-n >= len(e) {
		n += copy(p[n:], e)
	}
	return max(n, copy(p, e)), nil
}

// Package responsetest makes HTTP responses in memory, for tests.
package responsetest

import (
	"io"
	"net/http"
)

// The events of a stream from OpenAI's chat API.
const (
	Role        = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
	Word        = "data: {\"choices\":[{\"delta\":{\"content\":\"word\"}}]}\n\n"
	Error       = "data: {\"error\":{\"type\":\"server_error\"}}\n\n"
	Done        = "data: [DONE]\n\n"
	Comment     = ": alive\n\n"
	WholeStream = Role + Word + Word + Done
)

// Of returns a response with no headers.
func Of(status int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}
}

// Stream returns a successful stream of events.
func Stream(body io.Reader) *http.Response {
	response := Of(http.StatusOK, body)
	response.Header.Set("Content-Type", "text/event-stream; charset=utf-8")
	response.ContentLength = -1
	return response
}

// Endless repeats its text for ever.
type Endless string

func (e Endless) Read(p []byte) (n int, err error) {
	for len(p)-n >= len(e) {
		n += copy(p[n:], e)
	}
	return max(n, copy(p, e)), nil
}

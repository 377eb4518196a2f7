package mockupstream

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/hints"
)

// Headers are sent with a fault's response.
type Headers conf.Named[string]

// framingHeaders would change how the response is read, in the live engine alone.
var framingHeaders = []string{"Connection", "Content-Encoding", "Content-Length", "Date", "Transfer-Encoding", "Upgrade"}

// Bind implements conf.Binder.
func (h *Headers) Bind(node *conf.Node) error { return conf.Bind(node, (*conf.Named[string])(h)) }

// Validate checks that each header can be sent, and means the same on any day.
func (h Headers) Validate() error {
	for _, header := range h {
		dated := false
		alone := hints.Headers{Header: Headers{header}.HTTP(), Now: func() time.Time { dated = true; return time.Time{} }}
		alone.RetryAfter()
		switch {
		case !httpguts.ValidHeaderFieldName(header.Name) || !httpguts.ValidHeaderFieldValue(header.Value):
			return conf.Problem(header.Name, "cannot be sent as a header; use one line, with no spaces in the name")
		case slices.Contains(framingHeaders, http.CanonicalHeaderKey(header.Name)):
			return conf.Problem(header.Name, "is the server's own to set; remove it")
		case dated:
			return conf.Problem(header.Name, "a date would mean a different wait on each run; write seconds")
		}
	}
	dated := false
	hints.Headers{Header: h.HTTP(), Now: func() time.Time { dated = true; return time.Time{} }}.RateLimits()
	if dated {
		return conf.Problem("", "a reset given as a date would mean a different wait on each run; write seconds from now")
	}
	return nil
}

// HTTP returns the headers as net/http holds them.
func (h Headers) HTTP() http.Header {
	header := http.Header{}
	for _, entry := range h {
		header.Set(entry.Name, entry.Value)
	}
	return header
}

// read returns the headers for reading as a client would.
func (h Headers) read() hints.Headers {
	return hints.Headers{Header: h.HTTP(), Now: func() time.Time { return time.Time{} }}
}

func (h Headers) hasRetryAfter() bool {
	_, hinted := h.read().RetryAfter()
	return hinted
}

// MarshalJSON leaves out the values that may be credentials.
func (h Headers) MarshalJSON() ([]byte, error) {
	shown := slices.Clone(conf.Named[string](h))
	for i := range shown {
		if conf.LooksSecret(shown[i].Name) {
			shown[i].Value = Redacted
		}
	}
	return json.Marshal(shown)
}

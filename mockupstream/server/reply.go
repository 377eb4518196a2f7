package server

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/drover/drover/mockupstream"
)

// UnreachableHeader names a refuse or connect_hang fault to a direct sender,
// which then acts as if it had no connection. A listening socket cannot turn
// away one attempt and not the next, and the model must count it.
const UnreachableHeader = "X-Drover-Unreachable"

// reply writes one response.
type reply struct {
	*Attempt
	endpoint *endpoint
	w        http.ResponseWriter
	r        *http.Request
	format   wireFormat
}

// write sends the response. It returns true if the model is certainly done with the attempt.
func (r *reply) write() (done bool) {
	response := &r.response
	r.setHeaders()
	switch {
	case response.Streamed:
		r.stream()
		return false
	case response.Kind == mockupstream.ConnectHang:
		if r.Direct {
			r.unreachable()
		}
		<-r.r.Context().Done()
		r.endpoint.leave(r.Attempt)
		return false
	case response.Kind == mockupstream.Refuse && r.Direct:
		r.unreachable()
	case response.Kind == mockupstream.Refuse || response.Kind == mockupstream.Reset:
		r.hangUp(true)
	case response.Status != http.StatusOK:
		why := refusalOf(response.Status, response.Code)
		if response.Code == mockupstream.BadBodyCode {
			why.message = cmp.Or(string(r.message.Problem), why.message)
		}
		r.out = r.appendError(r.out[:0], why)
		writeJSON(r.w, response.Status, r.out)
	case response.Kind == mockupstream.ErrorBody || response.Kind == mockupstream.StreamError:
		r.out = r.appendError(r.out[:0], serverError)
		writeJSON(r.w, http.StatusOK, r.out)
	default:
		r.complete()
	}
	return true
}

// appendError writes the upstream's form of error, unless the route is Gemini's, which no upstream's api names.
func (r *reply) appendError(b []byte, why refusal) []byte {
	if format, ok := r.format.(gemini); ok {
		return format.appendError(b, why)
	}
	return r.endpoint.provider.appendError(b, why)
}

func (r *reply) complete() {
	r.out = r.format.appendCompletion(r.out[:0], r.newMessage())
	switch r.response.Kind {
	case mockupstream.Malformed:
		writeJSON(r.w, http.StatusOK, r.out[:len(r.out)/2])
	case mockupstream.Truncate:
		r.w.Header().Set("Content-Length", strconv.Itoa(len(r.out)))
		writeJSON(r.w, http.StatusOK, r.out[:len(r.out)/2])
		r.flush()
		r.hangUp(false)
	default:
		writeJSON(r.w, http.StatusOK, r.out)
	}
}

// newMessage completes the attempt's own message, which saves an allocation.
func (r *reply) newMessage() *message {
	m := &r.message
	m.Request, m.created, m.choices, m.cut, m.events = r.Request, r.start.Unix(), r.Output.Choices(), r.Cut(), 0
	m.fitJSON()
	return m
}

func (r *reply) setHeaders() {
	response := &r.response
	if r.Direct {
		r.w.Header()["Date"] = nil // the engine's own sender has no use for one, and writing and reading it takes time
	} else {
		r.out = appendNumber(strconv.AppendUint(append(r.out[:0], "req_"...), r.Call, 10), "_", int64(r.Number()))
		r.id[0] = string(r.out)
		r.w.Header()[r.endpoint.provider.requestIDHeader()] = r.id[:]
	}
	if response.Status == http.StatusOK && response.RateLimits == nil {
		return
	}
	header := r.w.Header()
	if response.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if response.HasRetryAfter && (response.Fault == nil || response.Fault.RetryAfter != nil) {
		header.Set("Retry-After", wholeSeconds(response.RetryAfter))
		if response.RetryAfter%time.Second != 0 {
			header.Set("Retry-After-Ms", strconv.FormatFloat(float64(response.RetryAfter)/float64(time.Millisecond), 'f', -1, 64))
		}
	}
	if response.FromRateLimit {
		r.endpoint.provider.setRateLimitHeaders(header, response.RateLimits)
	}
	if response.Fault != nil {
		maps.Copy(header, response.Fault.Headers.HTTP())
	}
}

func wholeSeconds(length time.Duration) string {
	return strconv.FormatInt(int64((length+time.Second-1)/time.Second), 10)
}

func (r *reply) unreachable() {
	r.w.Header().Set(UnreachableHeader, string(r.response.Kind))
	r.w.Header().Set("Content-Length", "0")
	r.w.WriteHeader(http.StatusServiceUnavailable)
	r.flush()
}

func (r *reply) flush() bool { return http.NewResponseController(r.w).Flush() == nil }

// hangUp closes the connection, with a TCP reset if abrupt.
func (r *reply) hangUp(abrupt bool) {
	conn, _, err := http.NewResponseController(r.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok && abrupt {
		_ = tcp.SetLinger(0) // if it fails, the caller has gone
	}
	conn.Close()
}

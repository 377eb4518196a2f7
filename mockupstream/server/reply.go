package server

import (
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

// reply acts out one answer.
type reply struct {
	*Attempt
	endpoint  *endpoint
	w         http.ResponseWriter
	r         *http.Request
	withUsage bool
}

// act returns true if the model is certainly done with the attempt.
func (r *reply) act() (over bool) {
	answer, dialect := &r.answer, r.endpoint.dialect
	r.setHeaders()
	switch {
	case answer.Streamed:
		r.stream()
		return false
	case answer.Symptom == mockupstream.ConnectHang:
		if r.Direct {
			r.unreachable()
		}
		<-r.r.Context().Done()
		r.endpoint.leave(r.Attempt)
		return false
	case answer.Symptom == mockupstream.Refuse && r.Direct:
		r.unreachable()
	case answer.Symptom == mockupstream.Refuse || answer.Symptom == mockupstream.Reset:
		r.hangUp(true)
	case answer.Status != http.StatusOK:
		r.out = dialect.appendError(r.out[:0], answer.Status, answer.Code)
		writeJSON(r.w, answer.Status, r.out)
	case answer.Symptom == mockupstream.ErrorBody || answer.Symptom == mockupstream.StreamError:
		r.out = dialect.appendError(r.out[:0], http.StatusInternalServerError, "")
		writeJSON(r.w, http.StatusOK, r.out)
	default:
		r.complete()
	}
	return true
}

func (r *reply) complete() {
	r.out = r.endpoint.dialect.appendCompletion(r.out[:0], r.message())
	switch r.answer.Symptom {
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

func (r *reply) message() message {
	return message{id: r.Call, created: r.start.Unix(), Request: r.Request, withUsage: r.withUsage}
}

func (r *reply) setHeaders() {
	answer := &r.answer
	if !r.Direct {
		r.out = appendNumber(strconv.AppendUint(append(r.out[:0], "req_"...), r.Call, 10), "_", int64(r.Number()))
		r.id[0] = string(r.out)
		r.w.Header()[r.endpoint.dialect.requestIDHeader()] = r.id[:]
	}
	if answer.Status == http.StatusOK && answer.Allowances == nil {
		return
	}
	header := r.w.Header()
	if answer.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if answer.HasHint && (answer.Fault == nil || answer.Fault.RetryAfter != nil) {
		header.Set("Retry-After", wholeSeconds(answer.Hint))
		if answer.Hint%time.Second != 0 {
			header.Set("Retry-After-Ms", strconv.FormatFloat(float64(answer.Hint)/float64(time.Millisecond), 'f', -1, 64))
		}
	}
	if answer.Metered {
		r.endpoint.dialect.setAllowances(header, answer.Allowances)
	}
	if answer.Fault != nil {
		maps.Copy(header, answer.Fault.Headers.HTTP())
	}
}

func wholeSeconds(length time.Duration) string {
	return strconv.FormatInt(int64((length+time.Second-1)/time.Second), 10)
}

func (r *reply) unreachable() {
	r.w.Header().Set(UnreachableHeader, string(r.answer.Symptom))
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
	if lingerer, ok := conn.(*net.TCPConn); ok && abrupt {
		_ = lingerer.SetLinger(0) // if it fails, the caller has gone
	}
	conn.Close()
}

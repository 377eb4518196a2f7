package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

const (
	// MaxBody is the largest request body that is read.
	MaxBody   = 8 << 20
	smallBody = 16 << 10 // one of this size is read whatever the budget
)

// bodyBuffers are held only while a request is read, so an attempt that waits keeps none.
var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(body *bytes.Buffer) {
	const largestKept = 1 << 20
	if body.Cap() <= largestKept {
		body.Reset()
		bodyBuffers.Put(body)
	}
}

var (
	errTooLarge = errors.New("the body is too large")
	errNoRoom   = errors.New("too many bytes are being read at once")
)

// Budget bounds the bytes of the large request bodies that are being read at once.
// Small ones are always read. It is safe for concurrent use.
type Budget struct {
	Bytes int64
	// OnSpent is told of each request that is turned away, with a 503, for lack of room.
	OnSpent func()

	used atomic.Int64
}

// meteredBody reads one body within [MaxBody] and a budget, which may be nil.
type meteredBody struct {
	body          io.Reader
	budget        *Budget
	read, charged int64
}

func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.read += int64(n)
	if m.read > MaxBody {
		return n, errTooLarge
	}
	if m.budget != nil && m.read > smallBody {
		m.charged += int64(n)
		if m.budget.used.Add(int64(n)) > m.budget.Bytes {
			m.budget.OnSpent()
			return n, errNoRoom
		}
	}
	return n, err
}

func (m *meteredBody) release() {
	if m.charged > 0 {
		m.budget.used.Add(-m.charged)
	}
	*m = meteredBody{}
}

// readBody is false if it has refused the request.
func (e *endpoint) readBody(w http.ResponseWriter, r *http.Request, source *meteredBody, into *bytes.Buffer) bool {
	err := errTooLarge
	if r.ContentLength <= MaxBody {
		_, err = into.ReadFrom(source)
	}
	if err != nil {
		e.refuseBody(w, r, err)
	}
	return err == nil
}

// refuseBody answers a request whose body was not read to its end. That is no attempt.
func (e *endpoint) refuseBody(w http.ResponseWriter, r *http.Request, why error) {
	w.Header().Set("Connection", "close")
	switch {
	case errors.Is(why, errTooLarge):
		e.refuse(http.StatusRequestEntityTooLarge, tooLargeCode)(w, r)
	case errors.Is(why, errNoRoom):
		e.refuse(http.StatusServiceUnavailable, noRoomCode)(w, r)
	default: // it came too slowly, or its sender has gone
		e.refuse(http.StatusRequestTimeout, "")(w, r)
	}
}

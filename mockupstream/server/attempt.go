package server

import (
	"bytes"
	"net/http"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Attempt is one request on its way through the model.
type Attempt struct {
	mockupstream.Attempt
	// Upstream is an index into Config.Upstreams.
	Upstream int
	// HTTP and Body are the request. They are valid in Calls.Identify only.
	HTTP *http.Request
	Body []byte
	// Direct, set by Calls.Identify, means that the sender acts out the connection faults itself: see [UnreachableHeader].
	Direct bool
	// Owner may be set by Calls.Identify. Without one, a sender that leaves has timed out.
	Owner Owner

	responded chan struct{}
	started   chan *mockupstream.Work // at a proxy, gets the attempt's turn to be forwarded
	response  mockupstream.Response   // a copy for the handler, which holds no lock
	message   message
	start     time.Time
	onFinish  func(time.Duration, *Attempt, policies.Outcome) // nil once it has been told
	source    meteredBody
	out       []byte
	id        [1]string // the value of the request id header
}

// maxRetained is the largest buffer of a response that an attempt keeps for the next one.
const maxRetained = 64 << 10

// Responded implements mockupstream.Caller.
func (a *Attempt) Responded() {
	a.response = a.Response
	if !a.Response.Streamed && !a.Response.Forwarded && a.Response.Kind != mockupstream.ConnectHang {
		a.finish(a.Response.Received, a.Response.Outcome)
	}
	a.responded <- struct{}{}
}

// finish runs under the lock.
func (a *Attempt) finish(now time.Duration, outcome policies.Outcome) {
	if report := a.onFinish; report != nil {
		a.onFinish = nil
		report(now, a, outcome)
	}
}

// serveAttempt answers a request to an API. deployment is the model that one of Azure's paths names, or "".
func (e *endpoint) serveAttempt(w http.ResponseWriter, r *http.Request, api *aiapi.API, deployment string) {
	a := e.server.attempts.Get().(*Attempt)
	if !e.receive(w, r, api, deployment, a) {
		return
	}
	select { // r.Context().Done allocates, which a response that is ready does not need
	case <-a.responded:
	default:
		select {
		case <-a.responded:
		case <-r.Context().Done():
			e.leave(a)
			return
		}
	}
	reply := reply{endpoint: e, w: w, r: r, Attempt: a, format: formatOf(api)}
	reusable := reply.write()
	if reusable && cap(a.out) <= maxRetained {
		a.Owner, a.History = nil, nil
		e.server.attempts.Put(a)
	}
}

// receive reads a request and sends it into the model, unless it is refused or abandoned first.
func (e *endpoint) receive(w http.ResponseWriter, r *http.Request, api *aiapi.API, deployment string, a *Attempt) (arrived bool) {
	body := bodyBuffers.Get().(*bytes.Buffer)
	defer recycle(body)
	a.source = meteredBody{body: r.Body, budget: e.server.config.Bodies}
	defer a.source.release()
	if !e.readBody(w, r, &a.source, body) {
		return false
	}
	a.Upstream, a.HTTP, a.Body, a.Direct, a.Owner = e.index, r, body.Bytes(), false, nil
	a.Attempt = mockupstream.Attempt{Caller: a}
	a.message.Content = a.ReadHTTP(api, deployment, r.Header, a.Body)
	e.send(a)
	a.HTTP, a.Body = nil, nil
	return true
}

// send reports whether the attempt hangs from the moment that it is sent.
func (e *endpoint) send(a *Attempt) (hangs bool) {
	s := e.server
	now := s.lock()
	defer s.unlock(now)
	if s.start.IsZero() {
		s.start = time.Now()
		s.timers.FireThrough(0)
	}
	a.start, a.onFinish, a.message.id = s.start, s.config.OnFinish, s.received
	s.received++
	a.Replica, _ = e.replicaIn(a.HTTP.Header) // ServeHTTP has checked it
	s.config.Calls.Identify(now, a)
	e.upstream.Send(now, &a.Attempt)
	return a.Hangs()
}

func (e *endpoint) leave(a *Attempt) {
	a.message = message{} // the model may hold the attempt for long yet
	e.server.With(func(now time.Duration, _ *mockupstream.Model) {
		why := policies.TimedOut
		if a.Owner != nil {
			why = a.Owner.WhyLeft()
		}
		a.Abandon(now, why)
		a.finish(now, why)
	})
}

// finishStream says that a stream has been written to its end.
func (e *endpoint) finishStream(a *Attempt) {
	if e.server.config.OnFinish != nil {
		e.server.With(func(now time.Duration, _ *mockupstream.Model) { a.finish(now, a.response.Outcome) })
	}
}

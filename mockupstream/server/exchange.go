package server

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// exchange is one attempt at a proxy. It tells the model what the real service does.
type exchange struct {
	reply
	base      *url.URL
	api       *aiapi.API
	inspected bool // the request's body has been read into Body

	work  *mockupstream.Work
	clock contentClock
	body  *judgedBody // nil unless the response is passing through
	ended bool        // the model has been told how the real service's part ended
}

// errWritten tells ReverseProxy that the response has been written without it.
var errWritten = errors.New("the response has been written")

func (x *exchange) forward() {
	s := x.endpoint.server
	if err := s.config.Forwarding.Take(); err != nil {
		s.config.OnProblem(err.Error())
		s.With(func(now time.Duration, _ *mockupstream.Model) { x.work.Fail(now, http.StatusServiceUnavailable) })
		x.discardBody(time.Now().Add(discardTime))
		x.endpoint.writeRefusal(x.w, refusal{status: http.StatusServiceUnavailable, message: err.Error()})
		return
	}
	x.clock = contentClock{sent: time.Now(), ctx: x.r.Context()}
	defer func() {
		if x.body != nil {
			x.body.abort()
		}
	}()
	x.relay()
}

// begin gets the headers of the real response.
func (x *exchange) begin(response *http.Response) error {
	var retryAfter time.Duration
	if !httpjudge.Succeeded(response) {
		retryAfter, _ = hints.Headers{Header: response.Header, Now: time.Now}.RetryAfter()
	}
	x.sendHeaders(response.StatusCode, retryAfter)
	if x.response.FromRateLimit {
		x.endpoint.provider.setRateLimitHeaders(response.Header, x.response.RateLimits)
	}
	api := httpjudge.RealAPI(x.api, response)
	switch {
	case x.response.Kind != "":
		x.breakResponse(response, api)
		return errWritten
	case response.StatusCode == http.StatusSwitchingProtocols:
		x.end(httpjudge.Result{}) // what follows on the connection is no longer HTTP
	default:
		// With these entries, net/http makes up neither header where the real service sent none.
		x.w.Header()["Content-Type"], x.w.Header()["Date"] = nil, nil
		x.body = newJudgedBody(x, response, api)
		response.Body = x.body
	}
	return nil
}

func (x *exchange) sendHeaders(status int, retryAfter time.Duration) {
	x.endpoint.server.With(func(now time.Duration, _ *mockupstream.Model) {
		x.work.Real.Forwarding = recorder.Forwarded
		x.work.Forward(now, status, retryAfter)
	})
}

// fail gets the error of a request that had no response. The caller gets none either, since a 502 would be a different failure.
func (x *exchange) fail(_ http.ResponseWriter, _ *http.Request, err error) {
	if errors.Is(err, errWritten) {
		return
	}
	if !x.ended {
		result := httpjudge.Failure(&x.clock, err)
		if result.Outcome != httpjudge.Cancelled {
			x.sendHeaders(http.StatusBadGateway, 0)
		}
		x.end(result)
	}
	x.hangUp(true)
}

// end records how the real response ended by itself, or that its caller left first.
func (x *exchange) end(result httpjudge.Result) {
	x.ended = true
	s, outcome := x.endpoint.server, policies.Outcome(result.Outcome)
	switch result.Outcome {
	case httpjudge.Cancelled:
		s.With(func(time.Duration, *mockupstream.Model) { x.work.Real.Forwarding = recorder.Forwarded })
		x.endpoint.leave(x.Attempt)
		return
	case httpjudge.LocalResource:
		s.config.OnProblem("this machine ran out of sockets or ports to reach the real service; raise the limit on open files (ulimit -n), or lower the load")
		outcome = policies.Network
	case httpjudge.TimedOut:
		outcome = policies.Network // the caller sees its connection close
	}
	measured := x.clock.measure()
	s.With(func(now time.Duration, _ *mockupstream.Model) {
		measured.RetryAfter = x.Response.RetryAfter
		*x.work.Real = measured
		x.noteOutput(result.Usage)
		x.work.Finish(now, outcome)
		x.finish(now, outcome)
	})
}

// noteOutput replaces the model's guesses at the size of the response, which decide its cost. It runs under the lock.
func (x *exchange) noteOutput(usage aiapi.Usage) {
	output := x.clock.chunks
	if usage != (aiapi.Usage{}) {
		x.Request.PromptTokens, x.Request.OutputTokens, x.Output, output = usage.Input, usage.Output, mockupstream.OutputShape{}, usage.Output
	}
	if x.clock.chunks > 0 {
		first := x.clock.sent.Sub(x.start) + x.clock.first
		x.Response.Streamed, x.Response.Stream = true, mockupstream.Stream{Chunks: output, First: first}
	}
}

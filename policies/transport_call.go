package policies

import (
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httproute"
)

// roundTrip is one call through a [Transport], from the user's request to the response that they get.
type roundTrip struct {
	env   WallEnv
	call  Call
	first transportAttempt
	roundTripState
}

// roundTripState is the part of a roundTrip that is cleared when its memory is used again.
type roundTripState struct {
	transport *Transport
	source    httpattempt.Source
	route     httproute.Route
	began     time.Duration // set only for OnCall
	stream    *streamBody   // nil unless a stream was asked for
	finished  bool          // false after a panic
	reusable  bool          // the first attempt succeeded, and nothing will touch it again

	mu         sync.Mutex
	later      []*transportAttempt // those after the first, in order
	sent       bool                // a request that may not be repeated is on its way, or has been sent
	unroutable error               // why the request was not sent to a fallback
	lastResult Result              // of the last failed attempt, which then stands
	lastFailed *http.Response      // the response of the last failed attempt that had one
}

func (t *Transport) newRoundTrip(request *http.Request) (*roundTrip, error) {
	route, err := t.upstreams.Route(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	ctx := request.Context()
	r := t.roundTrips.Get().(*roundTrip)
	r.transport, r.route = t, route
	r.env.ctx, r.env.start, r.env.sawCancel = ctx, t.start, false
	if t.config.OnCall != nil {
		r.began = r.env.Now()
	}
	source := &r.source
	err = source.Load(request, t.config.SafeToRepeat)
	class, _ := ctx.Value(classKey{}).(string)
	r.call.Begin(&r.env, t.lastID.Add(1), Request{
		Class: class, Model: source.Model, PromptTokens: source.PromptTokens, MaxTokens: source.MaxTokens, Stream: source.Stream,
	})
	r.call.Driver, r.call.SendOnce = r, !source.Repeatable
	if deadline, ok := ctx.Deadline(); ok {
		r.call.Deadline = min(deadline.Sub(t.start), Forever)
	}
	if err != nil {
		return nil, r.failUnsent(err)
	}
	return r, nil
}

// do runs the policy.
func (r *roundTrip) do() (*http.Response, error) {
	return r.finish(r.transport.handlerFor(r.env.ctx, r.route.Name(nil), r.call.ID).Do(&r.call))
}

// recycle keeps the memory and the timer of the usual call: one successful attempt, with its response in memory.
func (r *roundTrip) recycle() {
	switch {
	case !r.finished:
		r.abandon()
	case r.reusable && len(r.later) == 0:
		pool := &r.transport.roundTrips
		r.first.Reset()
		r.first.model, r.first.usage = "", aiapi.Usage{}
		r.roundTripState, r.env.ctx = roundTripState{}, nil
		pool.Put(r)
	case r.reusable:
		r.first.Close()
	}
}

// abandon frees what the call holds after a panic. Every attempt has returned or panicked.
func (r *roundTrip) abandon() {
	r.first.Abandon()
	for _, a := range r.later {
		a.Abandon()
	}
	r.source.CloseUnsent()
}

package live

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/drover/drover/policies"
)

// relay sends attempts through a gateway, or through a [Client].
type relay struct {
	engine  *engine
	name    string
	form    form
	base    string
	gateway bool
}

func newRelay(e *engine, name string, form form, via, upstream string) *relay {
	if via == throughClient {
		return &relay{engine: e, name: name, form: form, base: "http://" + upstream}
	}
	return &relay{engine: e, name: name, form: form, base: strings.TrimRight(via, "/"), gateway: true}
}

func (r *relay) Do(call *policies.Call) policies.Result {
	if outcome, over := call.Over(); over {
		return policies.Result{Outcome: outcome, Unsent: true}
	}
	t, number, began := driverOf(call), call.StartAttempt(), call.Now()
	// The upstream asks why an attempt was left once its connection closes, so the reason must be noted before that.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(call.Context(), func() {
		t.call.leave(r.engine.whyGivenUp())
		cancel()
	})()
	// A client of the user's own is told the deadline, as it would be in a service.
	if call.Deadline < policies.Forever {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, r.engine.deadline(call.Deadline))
		defer release()
	}
	timer := time.AfterFunc(policies.Forever, cancel)
	defer timer.Stop()
	bound := func(by time.Duration) {
		if by < call.Deadline {
			timer.Reset(by - call.Now())
		} else {
			timer.Stop()
		}
	}
	bound(call.FirstContentBy(began))

	// Whatever its answer, the gateway may have more attempts on their way.
	t.call.strayed.Store(true)
	result := r.attempt(ctx, call, t, policies.Reading{Began: began, Bound: bound})
	if cut := result.Outcome == policies.Network || result.Outcome == policies.Cancelled; cut && ctx.Err() != nil && !call.Cancelled() {
		result.Outcome = policies.TimedOut
	}
	if r.gateway && (result.Outcome == policies.TimedOut || result.Outcome == policies.Cancelled) {
		r.engine.relayed.abandoned.Store(true)
	}
	result.Upstream, result.Attempt = r.name, number
	if r.gateway && len(r.engine.job.Plan.Upstreams) > 1 {
		result.Upstream = r.engine.upstreamBehind(t.call)
	}
	return result
}

func (r *relay) attempt(ctx context.Context, call *policies.Call, t *driver, reading policies.Reading) policies.Result {
	request, err := r.form.request(ctx, r.base, call, t.call.record.Class, r.engine.calls.run)
	if err != nil {
		return r.engine.failure(call, err)
	}
	var transport http.RoundTripper = t.client
	if r.gateway {
		forbidResending(request)
		transport = r.engine.gateway
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return r.failure(ctx, call, t, err)
	}
	defer response.Body.Close()
	reading.JSON = expectsJSON(request)
	result := policies.ReadAnswer(call, response, reading)
	r.engine.noteAnswer(t.call, result.Outcome)
	return result
}

func (r *relay) failure(ctx context.Context, call *policies.Call, t *driver, err error) policies.Result {
	result := r.engine.failure(call, err)
	switch {
	case ctx.Err() != nil || result.Outcome == policies.LocalResource:
	case !r.gateway:
		if outcome := t.client.outcomeOf(err); outcome != policies.OK {
			result.Outcome = outcome
		}
	case result.Unsent && result.Outcome == policies.Network:
		r.engine.invalidate("the gateway %s stopped taking connections (%v), which is no fault of the upstream; see its log", r.base, err)
	}
	return result
}

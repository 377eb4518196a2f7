package live

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/policies"
)

// relay sends attempts through a gateway, the user's service, or a [Client].
type relay struct {
	engine   *engine
	name     string
	template requestTemplate
	base     string
	gateway  bool // or a service
}

func newRelay(e *engine, name string, template requestTemplate, via, upstream string) *relay {
	if via == throughClient {
		return &relay{engine: e, name: name, template: template, base: "http://" + upstream}
	}
	return &relay{engine: e, name: name, template: template, base: strings.TrimRight(via, "/"), gateway: true}
}

// newServiceRelay sends to the user's service. Without targets, a URL that has a path of its own is used as it is.
func (e *engine) newServiceRelay(name string, template requestTemplate) *relay {
	r := newRelay(e, name, template, e.own.URL, "")
	hasPath := strings.Count(r.base, "/") > len("//") && !strings.HasSuffix(r.base, "/v1")
	if hasPath && template.targets == nil {
		r.base, r.template.path = e.own.URL, ""
	}
	return r
}

func (r *relay) Do(call *policies.Call) policies.Result {
	if outcome, over := call.Over(); over {
		return policies.Result{Outcome: outcome, Unsent: true}
	}
	state, number := driverOf(call), call.StartAttempt()
	// Whatever its response, the gateway may have more attempts on their way.
	state.call.strayed.Store(true)
	state.call.relayed.Add(1)
	result := r.attempt(call, state)
	if r.gateway && (result.Outcome == policies.TimedOut || result.Outcome == policies.Cancelled) {
		r.engine.relayed.abandoned.Store(true)
	}
	result.Upstream, result.Attempt = r.name, number
	if r.gateway && len(r.engine.job.Plan.Upstreams) > 1 {
		result.Upstream = r.engine.upstreamBehind(state.call)
	}
	return result
}

func (r *relay) attempt(call *policies.Call, state *driver) policies.Result {
	e, ctx, began := r.engine, context.Background(), call.Now()
	// A client of the user's own is told the deadline, as it would be in a service.
	if call.Deadline < policies.Forever {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, e.deadline(call.Deadline))
		defer release()
	}
	var attempt httpattempt.Attempt
	ctx = attempt.Start(ctx, httpattempt.Limits{Epoch: e.start, ConnectBy: policies.Forever, ResponseBy: call.FirstContentBy(began)})
	defer attempt.Close()
	// The upstream asks why an attempt was left once its connection closes, so the reason must be noted before that.
	defer attempt.CancelWith(call.Context(), func() { state.call.leave(e.whyGivenUp()) })()

	request, err := r.template.request(ctx, r.base, call, state.call.record.Class, e.calls.run)
	if err != nil {
		return e.failure(call, err)
	}
	var base http.RoundTripper = e.gateway
	if r.gateway {
		httpattempt.ForbidReplay(request)
	} else {
		base = state.client.transport
	}
	var result policies.Result
	if err := attempt.Send(base, request); err != nil {
		result = r.failure(ctx, state, attempt.Failure(call, err))
	} else {
		result = e.resultOf(r.read(call, &attempt, r.template.readOptions(call, request, attempt.Response, began)))
		e.noteAnswer(state.call, result.Outcome)
	}
	if !r.gateway && r.template.api == aiapi.Unknown && !httpattempt.IsIdempotent(request) {
		e.notePost(state.call, result.Outcome)
	}
	return result
}

// failure is the result of an attempt that got no response.
func (r *relay) failure(ctx context.Context, state *driver, failure httpjudge.Result) policies.Result {
	result := r.engine.resultOf(failure)
	switch {
	case ctx.Err() != nil || result.Outcome == policies.LocalResource:
	case !r.gateway:
		result.Outcome = cmp.Or(state.client.outcomeOf(failure.Err), result.Outcome)
	case result.Unsent && result.Outcome == policies.Network:
		what := "gateway"
		if r.engine.own != nil {
			what = "service"
		}
		r.engine.invalidate("the %s %s stopped taking connections (%v), which is no fault of the upstream; see its log", what, r.base, failure.Err)
	}
	return result
}

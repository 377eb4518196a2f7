package live

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/policies"
)

// Client is a layer that sends attempts through a RoundTripper of your own,
// with whatever retries and breakers it has. It runs in the live engine only.
type Client struct {
	// New makes the RoundTripper of one client of the fleet.
	New func() http.RoundTripper `json:"-"`
}

// throughClient is the Via of the attempts under a Client.
const throughClient = "client"

// Kind implements policies.Layer.
func (*Client) Kind() string { return "client" }

// Build implements policies.Layer.
func (c *Client) Build(site *policies.Site) policies.Handler {
	next := site.Toward(0, policies.Target{Upstream: site.Target().Upstream, Via: throughClient}).Next()
	// Policies are also built just to be looked at, and then need no RoundTripper.
	own := sync.OnceValue(c.New)
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		call.Env().(*thread).client = own()
		return next.Do(call)
	})
}

// newGatewayTransport follows no redirect and takes no proxy from the environment.
func newGatewayTransport(allowRemote bool) *http.Transport {
	dialer := &net.Dialer{}
	if !allowRemote {
		dialer.Control = loopback.Only
	}
	return &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: MaxOpenCalls, DisableCompression: true}
}

// relay sends attempts through a gateway, or through a [Client].
type relay struct {
	engine  *engine
	name    string
	form    form
	url     string
	gateway bool
}

func newRelay(e *engine, name string, form form, via, upstream string) *relay {
	base := "http://" + upstream
	if via != throughClient {
		// People give a gateway's base URL with or without the /v1 that SDKs want.
		base = strings.TrimSuffix(via, "/")
		if strings.HasPrefix(form.path, "/v1/") {
			base = strings.TrimSuffix(base, "/v1")
		}
	}
	return &relay{engine: e, name: name, form: form, url: base + form.path, gateway: via != throughClient}
}

var errOverdue = errors.New("a timeout of the policy ran out")

func (r *relay) Do(call *policies.Call) policies.Result {
	if result, over := call.Over(); over {
		return result
	}
	t, began := call.Env().(*thread), call.Now()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	timer := time.AfterFunc(call.FirstContentBy(began)-began, func() {
		t.call.leave(policies.TimedOut)
		cancel(errOverdue)
	})
	defer timer.Stop()

	result := r.attempt(ctx, call, t, policies.Reading{Began: began, JSON: true, Bound: func(by time.Duration) { timer.Reset(by - call.Now()) }})
	if result.Outcome == policies.Network && errors.Is(context.Cause(ctx), errOverdue) {
		result.Outcome = policies.TimedOut
	}
	if result.Outcome != policies.OK {
		t.call.strayed.Store(true)
	}
	result.Upstream = r.name
	return result
}

func (r *relay) attempt(ctx context.Context, call *policies.Call, t *thread, reading policies.Reading) policies.Result {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(appendBody(nil, call)))
	if err != nil {
		return r.engine.failure(call, err)
	}
	request.Header = r.form.headers[t.call.record.Class].Clone()
	request.Header.Set(callHeader, strconv.FormatUint(call.ID, 10))
	if call.HeldBack {
		request.Header.Set(marksHeader, heldBackMark)
	}
	transport := t.client
	if r.gateway {
		transport = r.engine.gateway
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return r.engine.failure(call, err)
	}
	defer response.Body.Close()
	return policies.ReadAnswer(call, response, reading)
}

// Gateway returns the URL of the gateway that a target is reached through, or "".
func Gateway(target policies.Target) string {
	if target.Via == throughClient {
		return ""
	}
	return target.Via
}

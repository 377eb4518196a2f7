package policies

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httproute"
)

// TransportConfig is what a [Transport] needs besides its policy. The zero value is usable.
// Its functions are called from any goroutine.
type TransportConfig struct {
	// Base makes each attempt. Nil is http.DefaultTransport.
	Base http.RoundTripper
	// Upstreams gives an address to each name that a fallback lists. If there
	// are any, every request must be addressed to one of them.
	Upstreams map[string]Upstream
	// SafeToRepeat declares that a request may be sent more than once.
	// Idempotent methods, the AI routes and requests with an Idempotency-Key always may.
	SafeToRepeat func(*http.Request) bool
	// Degraded makes the canned answer of a fallback with degrade, which needs it.
	Degraded func(*http.Request) *http.Response
	// OnEvent hears what the layers do. An event's At counts from when the transport was made.
	OnEvent func(Event)
	// OnCall hears of each call when it ends, which for a stream is when its last event has been read.
	OnCall func(CallSummary)
}

// Upstream is a provider that a [Transport] can send requests to.
//
// A request that falls back from one upstream to another keeps its method, its
// body and the part of its path after the base URL. Any header or query
// parameter could be a credential, so it keeps only the headers that describe
// the request (see docs/library.md), and what Forward names.
type Upstream struct {
	// BaseURL is as an SDK takes it, such as https://api.example.com/v1. Its query is added to each request.
	BaseURL string
	// Header is set on each request to this upstream, and on no other.
	Header http.Header
	// Forward names further headers and query parameters that may come along from another upstream.
	Forward []string
}

// MaxRequestBody is the longest body, 64 MiB, that a [Transport] keeps in memory in order
// to send it again. A longer one is repeated only if the request has a GetBody.
const MaxRequestBody = httpattempt.MaxRequestBody

// CallSummary is how one call went. It holds nothing secret.
type CallSummary struct {
	Class    string
	Upstream string // where the last attempt went; "" if a layer refused the call
	Outcome  Outcome
	Attempts int
	Elapsed  time.Duration
}

// Transport is an [http.RoundTripper] that sends each request through a policy.
// Each host has its own state in each layer that is not shared. It is safe for concurrent use.
//
// A call that ends with a failing status returns that response, as any
// RoundTripper does. One that ends with any other failure returns an [*Error].
type Transport struct {
	config     TransportConfig
	upstreams  httproute.Table
	fleet      *Fleet
	hosts      hostTable
	health     breakerHealth
	start      time.Time
	lastID     atomic.Uint64
	roundTrips sync.Pool // its own, since a timer cannot leave the synctest bubble that made it
}

// NewTransport checks the policy against the configuration, and returns a transport that follows it.
func NewTransport(policy Policy, config TransportConfig) (*Transport, error) {
	if err := policy.Validate(); err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	t := &Transport{config: config, start: time.Now()}
	t.roundTrips.New = func() any { return new(roundTrip) }
	if config.Base == nil {
		t.config.Base = http.DefaultTransport
	}
	for _, name := range slices.Sorted(maps.Keys(config.Upstreams)) {
		upstream := config.Upstreams[name]
		if err := t.upstreams.Add(name, upstream.BaseURL, upstream.Header, upstream.Forward); err != nil {
			return nil, err
		}
	}
	for node := range policy.Walk() {
		if fallback, ok := node.Layer.(*Fallback); ok && fallback.Degrade && config.Degraded == nil {
			return nil, errors.New("the policy has a fallback with degrade; give its canned answer in TransportConfig.Degraded")
		}
		if err := checkUpstreams(node, slices.Sorted(maps.Keys(config.Upstreams))); err != nil {
			return nil, err
		}
	}
	for _, target := range policy.Targets("") {
		if target.Via != "" {
			return nil, errors.New("the policy has a via layer, which is for testing a gateway; remove it and address requests to the gateway")
		}
		if err := t.upstreams.Check(target.Upstream); err != nil {
			return nil, err
		}
	}
	t.fleet = NewFleet(policy, FleetConfig{Seed: rand.Uint64(), Send: t.sender, OnEvent: t.observe})
	return t, nil
}

// RoundTrip implements [http.RoundTripper]. The deadline of the request's
// context is the call's, and its cancellation ends every wait at once.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := t.newRoundTrip(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	handler := t.handlerFor(r.route.Name(nil), r.call.ID)
	if r.call.Stream {
		return r.runStream(handler)
	}
	defer r.recycle()
	response, err := r.finish(handler.Do(&r.call))
	raisePanic(err)
	return response, err
}

// CloseIdleConnections passes on the call that [http.Client.CloseIdleConnections] makes.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.config.Base}).CloseIdleConnections()
}

func (t *Transport) sender(target Target) Handler {
	to := t.upstreams.Named(target.Upstream)
	return HandlerFunc(func(call *Call) Result {
		return call.Driver.(*roundTrip).send(call, to)
	})
}

func (t *Transport) observe(event Event) {
	t.health.note(event, t.start.Add(event.At))
	switch {
	case t.config.OnEvent == nil:
	case event.Kind == BreakerAdded: // it comes from addHost, which holds the lock
		t.hosts.added = append(t.hosts.added, event)
	default:
		t.config.OnEvent(event)
	}
}

type classKey struct{}

// WithClass returns a context whose requests belong to a traffic class of a by_class layer.
func WithClass(ctx context.Context, class string) context.Context {
	return context.WithValue(ctx, classKey{}, class)
}

// Error is a call that a [Transport] could not complete. Find it with [errors.As].
type Error struct {
	// Outcome is how the call ended. For an error inside a 2xx response it is that error's own 4xx, or else 500.
	Outcome Outcome
	// Upstream is where the last attempt went or, after a refusal, where the request was addressed.
	Upstream string
	// Response is the last response, if there was one and it has not been delivered.
	// Its body is in memory and need not be closed.
	Response *http.Response
	// Err is the cause, if there is one. For a timeout it matches [context.DeadlineExceeded].
	Err error
}

func (e *Error) Error() string {
	text := e.Upstream + ": " + e.Outcome.String()
	switch {
	case e.Outcome == http.StatusInternalServerError:
		text += ": an error inside a successful answer"
	case e.Response != nil:
		text += " after status " + strconv.Itoa(e.Response.StatusCode)
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Timeout reports whether a timeout ended the call, as [net.Error] does.
func (e *Error) Timeout() bool { return e.Outcome == TimedOut }

package policies

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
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
	config    TransportConfig
	upstreams upstreams
	fleet     *Fleet
	hosts     hostTable
	health    healthBoard
	start     time.Time
	lastID    atomic.Uint64
	exchanges sync.Pool // its own, since a timer cannot leave the synctest bubble that made it
}

// NewTransport checks the policy against the configuration, and returns a transport that follows it.
func NewTransport(policy Policy, config TransportConfig) (*Transport, error) {
	if err := policy.Validate(); err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	t := &Transport{config: config, start: time.Now()}
	t.exchanges.New = func() any { return new(exchange) }
	if config.Base == nil {
		t.config.Base = http.DefaultTransport
	}
	var err error
	if t.upstreams, err = parseUpstreams(config.Upstreams); err != nil {
		return nil, err
	}
	for node := range policy.Walk() {
		if fallback, ok := node.Layer.(*Fallback); ok && fallback.Degrade && config.Degraded == nil {
			return nil, errors.New("the policy has a fallback with degrade; give its canned answer in TransportConfig.Degraded")
		}
	}
	for _, target := range policy.Targets("") {
		if err := t.upstreams.check(target); err != nil {
			return nil, err
		}
	}
	t.fleet = NewFleet(policy, FleetConfig{Seed: rand.Uint64(), Send: t.sender, OnEvent: t.observe})
	return t, nil
}

// RoundTrip implements [http.RoundTripper]. The deadline of the request's
// context is the call's, and its cancellation ends every wait at once.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	x, err := t.newExchange(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	handler := t.handlerFor(x)
	if x.call.Stream {
		return x.stream(handler)
	}
	defer x.recycle()
	return x.finish(handler.Do(&x.call))
}

// CloseIdleConnections passes on the call that [http.Client.CloseIdleConnections] makes.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.config.Base}).CloseIdleConnections()
}

func (t *Transport) sender(target Target) Handler {
	to := t.upstreams.named(target.Upstream)
	return HandlerFunc(func(call *Call) Result {
		return call.Driver.(*exchange).send(call, to)
	})
}

func (t *Transport) observe(event Event) {
	t.health.note(event, t.start.Add(event.At))
	if t.config.OnEvent != nil {
		t.config.OnEvent(event)
	}
}

type classKey struct{}

// WithClass returns a context whose requests belong to a traffic class of a by_class layer.
func WithClass(ctx context.Context, class string) context.Context {
	return context.WithValue(ctx, classKey{}, class)
}

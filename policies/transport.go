package policies

import (
	"context"
	"maps"
	"net/http"
	"slices"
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

// CallSummary is how one call went. It holds no header, URL or body.
type CallSummary struct {
	Context  context.Context // the request's, for its values; it may have ended
	Class    string
	Model    string // that the last attempt asked for; "" if the request names none
	Upstream string // where the last attempt went; "" if a layer refused the call
	Outcome  Outcome
	Attempts int
	Elapsed  time.Duration
	// FirstContent is how long a stream took to begin, retries included. It is 0 if none did.
	FirstContent time.Duration
	// InputTokens and OutputTokens are what the responses of all the attempts say they used,
	// cached and reasoning tokens included. They are 0 if none said.
	InputTokens, OutputTokens int64
}

// Transport is an [http.RoundTripper] that sends each request through a policy.
// Each host has its own state in each layer that is not shared. It is safe for concurrent use.
//
// A call that ends with a failing status returns that response, as any
// RoundTripper does. One that ends with any other failure returns an [*Error].
type Transport struct {
	config     TransportConfig
	upstreams  httproute.Table
	hosts      hostTable
	protocols  httpattempt.Hosts
	health     breakerHealth
	start      time.Time
	lastID     atomic.Uint64
	roundTrips sync.Pool // its own, since a timer cannot leave the synctest bubble that made it
}

// NewTransport checks the policy against the configuration, and returns a transport that follows it.
func NewTransport(policy Policy, config TransportConfig) (*Transport, error) {
	t := &Transport{config: config, start: time.Now()}
	t.roundTrips.New = func() any { return new(roundTrip) }
	t.config.Upstreams = maps.Clone(config.Upstreams)
	if config.Base == nil {
		t.config.Base = http.DefaultTransport
	}
	for _, name := range slices.Sorted(maps.Keys(config.Upstreams)) {
		upstream := config.Upstreams[name]
		if err := t.upstreams.Add(name, upstream.BaseURL, upstream.Header, upstream.Forward); err != nil {
			return nil, err
		}
	}
	if err := t.Update(policy); err != nil {
		return nil, err
	}
	return t, nil
}

// RoundTrip implements [http.RoundTripper]. The deadline of the request's
// context is the call's, and its cancellation ends every wait at once.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := t.newRoundTrip(request)
	if err != nil {
		return nil, err
	}
	if r.call.Stream {
		return r.runStream()
	}
	defer r.recycle()
	return r.do()
}

// CloseIdleConnections passes on the call that [http.Client.CloseIdleConnections] makes.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.config.Base}).CloseIdleConnections()
}

func (t *Transport) newSender(target Target) Handler {
	return &sender{to: t.upstreams.Named(target.Upstream)}
}

func (t *Transport) observe(event Event) {
	t.health.note(event, t.start.Add(event.At))
	if t.config.OnEvent != nil {
		if event.Context == nil {
			event.Context = context.Background()
		}
		t.config.OnEvent(event)
	}
}

// announce gives OnEvent the events of building layers, once no lock is held.
func (t *Transport) announce(ctx context.Context, events []Event) {
	if t.config.OnEvent == nil {
		return
	}
	for _, event := range events {
		event.Context = ctx
		t.config.OnEvent(event)
	}
}

type classKey struct{}

// WithClass returns a context whose requests belong to a traffic class of a by_class layer.
func WithClass(ctx context.Context, class string) context.Context {
	return context.WithValue(ctx, classKey{}, class)
}

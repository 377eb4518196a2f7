package policies

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// MaxHosts is the most hosts that a [Transport] keeps state for. Beyond it, the
// host that has gone longest without a call is forgotten.
const MaxHosts = 1024

// hostTable holds a client of the fleet for each host.
type hostTable struct {
	mu      sync.RWMutex
	clients map[string]*hostClient
	built   int
	added   []Event // held while a client is being built
}

type hostClient struct {
	index    int
	handler  Handler
	lastCall atomic.Uint64
}

func (t *Transport) handlerFor(host string, call uint64) Handler {
	t.hosts.mu.RLock()
	client := t.hosts.clients[host]
	t.hosts.mu.RUnlock()
	if client == nil {
		var added []Event
		client, added = t.addHost(host)
		for _, event := range added {
			t.config.OnEvent(event)
		}
	}
	client.lastCall.Store(call)
	return client.handler
}

// addHost also returns the events of building the host's layers, which OnEvent must not get under the lock.
func (t *Transport) addHost(host string) (*hostClient, []Event) {
	table := &t.hosts
	table.mu.Lock()
	defer table.mu.Unlock()
	if client := table.clients[host]; client != nil {
		return client, nil
	}
	if table.clients == nil {
		table.clients = map[string]*hostClient{}
	}
	if len(table.clients) == MaxHosts {
		stalest := slices.MinFunc(slices.Collect(maps.Keys(table.clients)), func(a, b string) int {
			return cmp.Compare(table.clients[a].lastCall.Load(), table.clients[b].lastCall.Load())
		})
		t.health.forget(table.clients[stalest].index)
		delete(table.clients, stalest)
	}
	client := &hostClient{index: table.built}
	client.handler = t.fleet.NewClient(client.index, host)
	client.lastCall.Store(t.lastID.Load())
	table.built++
	table.clients[host] = client
	added := table.added
	table.added = nil
	return client, added
}

// BreakerHealth is the state of one circuit breaker.
type BreakerHealth struct {
	// Upstream is its name in the configuration, or else its host.
	Upstream string `json:"upstream"`
	// Shared is true if it serves every host.
	Shared bool `json:"shared,omitempty"`
	// State changes only when a call meets the breaker: an open one stays open until the call that probes it.
	State BreakerState `json:"state"`
	// Since is when the state last changed, or zero if it never has.
	Since   time.Time `json:"since,omitzero"`
	Opens   int64     `json:"opens"`
	Refused int64     `json:"refused"`
}

// Health returns the breakers of every host that has had a call, sorted by
// upstream. Those of one upstream are in the order of the policy.
func (t *Transport) Health() []BreakerHealth {
	t.health.mu.Lock()
	defer t.health.mu.Unlock()
	sorted := slices.SortedFunc(maps.Values(t.health.breakers), func(a, b *watchedBreaker) int {
		return cmp.Or(cmp.Compare(a.Upstream, b.Upstream), cmp.Compare(a.order, b.order))
	})
	health := make([]BreakerHealth, len(sorted))
	for i, breaker := range sorted {
		health[i] = breaker.BreakerHealth
	}
	return health
}

// breakerHealth follows the breakers by their events.
type breakerHealth struct {
	mu       sync.Mutex
	breakers map[uint64]*watchedBreaker
	added    int
}

type watchedBreaker struct {
	BreakerHealth
	client, order int
}

func (h *breakerHealth) note(event Event, at time.Time) {
	if event.Kind != BreakerAdded && event.Kind != BreakerChanged && event.Outcome != BreakerOpen {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch breaker := h.breakers[event.Instance]; {
	case event.Kind == BreakerAdded:
		if h.breakers == nil {
			h.breakers = map[uint64]*watchedBreaker{}
		}
		h.added++
		health := BreakerHealth{Upstream: event.Upstream, Shared: event.Client == EveryClient, State: Closed}
		h.breakers[event.Instance] = &watchedBreaker{BreakerHealth: health, client: event.Client, order: h.added}
	case breaker == nil: // its host has been forgotten
	case event.Kind == Refused:
		breaker.Refused++
	case event.Kind == BreakerChanged:
		if event.State == Open {
			breaker.Opens++
		}
		// Events are sent outside the breaker's lock, so two can cross.
		if !at.Before(breaker.Since) {
			breaker.State, breaker.Since = event.State, at
		}
	}
}

func (h *breakerHealth) forget(client int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.breakers, func(_ uint64, breaker *watchedBreaker) bool { return breaker.client == client })
}

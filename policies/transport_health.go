package policies

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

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

// keepOnly forgets the breakers that are not among instances, and puts the rest in that order.
func (h *breakerHealth) keepOnly(instances []uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := map[uint64]*watchedBreaker{}
	for _, instance := range instances {
		if breaker := h.breakers[instance]; breaker != nil && kept[instance] == nil {
			h.added++
			breaker.order, kept[instance] = h.added, breaker
		}
	}
	h.breakers = kept
}

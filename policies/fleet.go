package policies

import (
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/draw"
)

// FleetConfig is what a [Fleet] needs besides its policy.
type FleetConfig struct {
	Clients  int
	Seed     uint64
	Upstream string // where calls go unless a layer says otherwise
	// Replicas returns how many replicas an upstream has. If it is nil, each has one.
	Replicas func(upstream string) int
	// Send returns the handler that makes one attempt at a target. The fleet never calls it from two threads at once.
	Send func(Target) Handler
	// OnEvent may be nil. It is called from any thread, never under a layer's lock.
	OnEvent func(Event)
}

// Fleet is a number of clients that follow one policy, each with its own state.
// It is safe for concurrent use.
type Fleet struct {
	config  FleetConfig
	first   *Node
	draws   draw.Key
	clients []atomic.Pointer[Handler]

	mu     sync.Mutex // held while a client, or a member of its balance, is built
	shared map[draw.Key]any
	built  map[draw.Key]Handler // of the client being built; lets the branches of one route meet again
}

// NewFleet returns a fleet for a valid policy. Each client is built on first use.
func NewFleet(policy Policy, config FleetConfig) *Fleet {
	return &Fleet{
		config:  config,
		first:   policy.tree(),
		draws:   draw.Seed(config.Seed).Named("layers"),
		clients: make([]atomic.Pointer[Handler], config.Clients),
		shared:  map[draw.Key]any{},
		built:   map[draw.Key]Handler{},
	}
}

// Client returns the handler of the client with the given index.
func (f *Fleet) Client(index int) Handler {
	if built := f.clients[index].Load(); built != nil {
		return *built
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clients[index].Load() == nil {
		handler := f.build(index, f.config.Upstream, nil)
		f.clients[index].Store(&handler)
	}
	return *f.clients[index].Load()
}

// buildUpdatable builds a client that the fleet does not keep, whose calls go to the
// given upstream unless a layer says otherwise. index names it in events.
func (f *Fleet) buildUpdatable(client *updatableClient, index int, upstream string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	client.uses = map[draw.Key]uint64{}
	client.handler = f.build(index, upstream, client)
	client.uses, client.own.previous = nil, nil
	client.built.Store(true)
}

func (f *Fleet) build(client int, upstream string, updatable *updatableClient) Handler {
	defer clear(f.built)
	site := Site{fleet: f, client: client, route: route{target: Target{Upstream: upstream}}, updatable: updatable}
	return site.build(f.first)
}

func (f *Fleet) replicas(upstream string) int {
	if f.config.Replicas == nil {
		return 1
	}
	return max(1, f.config.Replicas(upstream))
}

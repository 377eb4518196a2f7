package policies

import (
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/draw"
)

// Target is where the attempts at the bottom of a policy go.
type Target struct {
	Upstream string
	Via      string // the URL of a gateway in front of it, or ""
}

// FleetConfig is what a [Fleet] needs besides its policy.
type FleetConfig struct {
	Clients  int
	Seed     uint64
	Upstream string // where calls go unless a fallback says otherwise
	// Send returns the handler that makes one attempt at a target.
	Send func(Target) Handler
	// OnEvent may be nil. It is called from any thread, never under a layer's lock.
	OnEvent func(Event)
}

// Fleet is a number of clients that follow one policy, each with its own state.
// It is safe for concurrent use.
type Fleet struct {
	config  FleetConfig
	first   *link
	clients []atomic.Pointer[Handler]

	mu       sync.Mutex // held while a client is built
	shared   map[draw.Key]any
	built    map[draw.Key]Handler // of the client being built; lets the branches of one route meet again
	degrades bool                 // a fallback that was built gives a canned answer
}

// NewFleet returns a fleet for a valid policy. Each client is built on first use.
func NewFleet(policy Policy, config FleetConfig) *Fleet {
	return &Fleet{
		config:  config,
		first:   chain(policy, draw.Seed(config.Seed).Named("layers"), nil),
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
		handler, _ := f.build(index, f.config.Upstream)
		f.clients[index].Store(&handler)
	}
	return *f.clients[index].Load()
}

// build makes one client, and counts the handlers in it. Only one may be built at a time.
func (f *Fleet) build(client int, upstream string) (top Handler, handlers int) {
	site := &Site{fleet: f, client: client, target: Target{Upstream: upstream}}
	defer clear(f.built)
	top = site.build(f.first)
	return top, len(f.built)
}

// link is a layer with its position and all that lies under it.
type link struct {
	layer    Layer
	position draw.Key
	next     *link
}

func chain(policy Policy, parent draw.Key, rest *link) *link {
	layers := policy.Expand()
	for i := len(layers) - 1; i >= 0; i-- {
		rest = &link{layer: layers[i], position: parent.With(uint64(i)), next: rest}
	}
	return rest
}

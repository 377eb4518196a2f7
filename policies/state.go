package policies

import (
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/slicex"
)

// State returns the state of the layer at site: new for each client, or if
// shared is true, made once for the whole fleet. Call it at most once, in [Layer.Build].
//
// The state outlives a [Transport.Update]. So keep settings in the handler, or make *T a [Reconfigurer].
func State[T any](site *Site, shared bool, create func() *T) *T {
	site.isShared = shared
	switch client := site.updatable; {
	case client != nil:
		site.stateKey = client.keyFor(site, shared)
		client.instances = append(client.instances, site.instance())
		return keptState(site, shared, site.stateKey, create)
	case shared:
		return stateIn(site.fleet.shared, site.key(), create)
	}
	return create()
}

// part returns a site for a second piece of a layer's state, since a site holds only one.
func (s *Site) part(name string) *Site {
	part := *s
	part.route.id, part.partName = s.route.id.Named(name), name
	return &part
}

// Reconfigurer is state that depends on its layer's settings.
type Reconfigurer interface {
	// Reconfigure gives it the layer's settings after a [Transport.Update], while calls may be
	// using it. If it returns false, new state takes its place.
	Reconfigure(Layer) (keep bool)
}

func stateIn[T any](states map[draw.Key]any, key draw.Key, create func() *T) *T {
	state, made := states[key].(*T)
	if !made {
		state = create()
		states[key] = state
	}
	return state
}

// stateTable is the state of a policy's layers, and while they are built, that of the policy before.
type stateTable struct{ current, previous map[draw.Key]any }

// next returns the table for the policy that follows. t may be nil.
func (t *stateTable) next() *stateTable {
	next := &stateTable{current: map[draw.Key]any{}}
	if t != nil {
		next.previous = t.current
	}
	return next
}

// keptState returns the state that the previous policy had under key, or else new state.
func keptState[T any](site *Site, shared bool, key draw.Key, create func() *T) *T {
	table := site.updatable.own
	if shared {
		table = site.updatable.shared
	}
	return stateIn(table.current, key, func() *T {
		state, keep := table.previous[key].(*T)
		if reconfigurer, ok := any(state).(Reconfigurer); ok && keep {
			keep = reconfigurer.Reconfigure(site.node.Layer)
		}
		if keep {
			return state
		}
		return create()
	})
}

// updatableClient is a client whose state can pass to another policy. All its layers are built at once.
type updatableClient struct {
	handler     Handler
	own, shared *stateTable
	names       []string // by which a policy may mean the client's own upstream

	built     atomic.Bool
	uses      map[draw.Key]uint64 // how many layers have had each key
	instances []uint64            // of the layers that have state, in order
	events    []Event             // from the building, which is done under locks
}

var entryNumber = regexp.MustCompile(`\.to\.\d+\.with\.`)

// keyFor identifies a layer's state from one policy to the next: by its path, and by the upstream and the
// model that it serves. Positions in a list of upstreams do not count, or a breaker would pass to another upstream.
func (c *updatableClient) keyFor(site *Site, shared bool) draw.Key {
	upstream := site.route.named
	if !shared && slicex.ContainsFold(c.names, upstream) {
		upstream = ""
	}
	key := draw.Key(0).Named(entryNumber.ReplaceAllString(site.node.Path, ".with.")).Named(site.partName)
	key = key.Named(strings.ToLower(upstream)).Named(site.route.model)
	c.uses[key]++
	return key.With(c.uses[key])
}

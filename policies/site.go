package policies

import (
	"cmp"

	"github.com/drover/drover/internal/draw"
)

// Site is a layer's place in one client's policy. Its methods that return a
// [Handler] are for use in [Layer.Build] only.
type Site struct {
	fleet    *Fleet
	client   int
	node     *Node
	route    route
	draws    draw.Key // the same for every layer of one kind
	isShared bool
	partName string // of a second piece of the layer's state

	updatable *updatableClient // nil outside a Transport
	stateKey  draw.Key         // set by State if there is one
}

// Target returns where attempts from here go.
func (s *Site) Target() Target { return s.route.target }

// Next returns the rest of the policy.
func (s *Site) Next() Handler { return s.build(s.node.next) }

// Branches returns, for each branch of a [Router], its layers followed by the
// rest of the policy. It panics if the layer at this site is not a router.
func (s *Site) Branches() []Handler {
	if _, ok := s.node.Layer.(Router); !ok {
		panic("policies: the layer " + s.node.Path + " builds branches, but has no Branches method")
	}
	handlers := make([]Handler, len(s.node.branches))
	for i := range handlers {
		handlers[i] = s.branch(i)
	}
	return handlers
}

func (s *Site) branch(i int) Handler {
	site := *s
	site.route = s.route.take(s.node, i)
	return site.build(s.node.branches[i].first)
}

func (s *Site) build(node *Node) Handler {
	fleet := s.fleet
	if node == nil {
		sender := fleet.config.Send(s.Target())
		if s.route.pool != nil {
			return &balancedSender{next: sender, group: s.route.group}
		}
		return sender
	}
	site := &Site{fleet: fleet, client: s.client, node: node, route: s.route, draws: fleet.draws.Named(node.Layer.Kind()), updatable: s.updatable}
	if fleet.built[site.key()] == nil {
		fleet.built[site.key()] = node.Layer.Build(site)
	}
	return fleet.built[site.key()]
}

// key identifies the state of the layer at this site, within one client.
func (s *Site) key() draw.Key { return s.route.id.With(uint64(s.node.id)) }

// Emit reports an event, filling in whose it is.
func (s *Site) Emit(event Event) {
	if s.fleet.config.OnEvent == nil {
		return
	}
	event.Client, event.Upstream, event.Replica = s.client, s.Target().Upstream, s.Target().Replica
	if s.isShared {
		event.Client = EveryClient
	}
	event.Instance = s.instance()
	if client := s.updatable; client != nil && !client.built.Load() {
		client.events = append(client.events, event)
		return
	}
	s.fleet.config.OnEvent(event)
}

func (s *Site) instance() uint64 {
	client := s.client
	if s.isShared {
		client = EveryClient
	}
	return uint64(cmp.Or(s.stateKey, s.key()).With(uint64(client)))
}

// Refuse ends a call that the layer at this site does not let through.
func (s *Site) Refuse(call *Call, outcome Outcome) Result {
	s.EmitFor(call, Event{Kind: Refused, At: call.Now(), Outcome: outcome})
	return Result{Outcome: outcome}
}

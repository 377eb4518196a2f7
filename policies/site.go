package policies

import "github.com/drover/drover/internal/draw"

// maxHandlers bounds what one client's policy may be built into, since every
// fallback multiplies the layers under it.
const maxHandlers = 500

// Site is a layer's place in one client's policy. Its methods that return a
// [Handler] are for use in [Layer.Build] only.
type Site struct {
	fleet    *Fleet
	client   int
	target   Target
	position draw.Key
	draws    draw.Key // the same for every layer of one kind
	route    draw.Key // the fallback entries that lead here
	rest     *link
	isShared bool
}

// Target returns where attempts from here go.
func (s *Site) Target() Target { return s.target }

// Next returns the rest of the policy.
func (s *Site) Next() Handler { return s.build(s.rest) }

// Through returns layers followed by the rest of the policy. Branches with
// different names have their own layers, and share the state of the rest.
func (s *Site) Through(branch string, layers Policy) Handler {
	return s.build(chain(layers, s.position.Named(branch), s.rest))
}

// Toward returns a site whose attempts go to target, under which every layer has
// separate state for each entry.
func (s *Site) Toward(entry int, target Target) *Site {
	site := *s
	site.route, site.target = s.route.With(uint64(s.position)).With(uint64(entry)), target
	return &site
}

func (s *Site) build(from *link) Handler {
	if from == nil || len(s.fleet.built) > maxHandlers {
		return s.fleet.config.Send(s.target)
	}
	site := *s
	site.position, site.rest, site.isShared = from.position, from.next, false
	site.draws = draw.Seed(s.fleet.config.Seed).Named("layers").Named(from.layer.Kind())
	if s.fleet.built[site.key()] == nil {
		s.fleet.built[site.key()] = from.layer.Build(&site)
	}
	return s.fleet.built[site.key()]
}

func (s *Site) key() draw.Key { return s.route.With(uint64(s.position)) }

// State returns the state of the layer at site: new for each client, or if
// shared is true, made once for the whole fleet. Call it at most once, in [Layer.Build].
func State[T any](site *Site, shared bool, create func() *T) *T {
	if !shared {
		return create()
	}
	site.isShared = true
	state, made := site.fleet.shared[site.key()].(*T)
	if !made {
		state = create()
		site.fleet.shared[site.key()] = state
	}
	return state
}

// Emit reports an event, filling in whose it is.
func (s *Site) Emit(event Event) {
	if s.fleet.config.OnEvent == nil {
		return
	}
	event.Client, event.Upstream = s.client, s.target.Upstream
	if s.isShared {
		event.Client = EveryClient
	}
	event.Instance = uint64(s.key().With(uint64(event.Client)))
	s.fleet.config.OnEvent(event)
}

// Refuse ends a call that the layer at this site does not let through.
func (s *Site) Refuse(call *Call, outcome Outcome) Result {
	s.Emit(Event{Kind: Refused, At: call.Now(), Outcome: outcome})
	return Result{Outcome: outcome}
}

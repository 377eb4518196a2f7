package policies

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/draw"
)

// memberPool is the layers under one client's balance. A member's are built on
// first use, since thousands of clients may each have a hundred members.
type memberPool struct {
	site    *Site // of the balance
	members int

	mu       sync.RWMutex // no other lock is taken under it
	handlers map[int]Handler

	states map[draw.Key]any // made by PoolState, under the fleet's lock
}

func (p *memberPool) built(member int) Handler {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.handlers[member]
}

func (p *memberPool) handler(member int) Handler {
	if handler := p.built(member); handler != nil {
		return handler
	}
	fleet := p.site.fleet
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	defer clear(fleet.built)
	if p.built(member) == nil {
		p.build(member)
	}
	return p.built(member)
}

// build needs the fleet's lock.
func (p *memberPool) build(member int) {
	site, branch := *p.site, member
	overReplicas := site.node.Layer.(*Balance).To == nil
	if overReplicas {
		branch = 0
	}
	site.route = p.site.route.take(site.node, branch)
	site.route.pool, site.route.member = p, member
	if overReplicas {
		site.route.id, site.route.target.Replica = site.route.id.With(uint64(member)), member+1
	} else {
		site.route.group = cmp.Or(p.site.route.group, p.site.key())
	}
	handler := site.build(site.node.branches[branch].first)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.handlers == nil {
		p.handlers = map[int]Handler{}
	}
	p.handlers[member] = handler
}

// balancedSender comes just before the sender on a route through a balance, to tell the balance of each attempt.
type balancedSender struct {
	next  Handler
	group draw.Key
}

func (s *balancedSender) Do(call *Call) Result {
	for visit := call.visit; visit != nil; visit = visit.outer {
		visit.sent.Store(true)
	}
	if s.group == 0 {
		return s.next.Do(call)
	}
	call.Repeats = int(callSlot[groupAttempts](call, s.group).Add(1)) - 1
	result := s.next.Do(call)
	call.Repeats = 0
	return result
}

// groupAttempts counts a call's attempts at all the members of one balance.
type groupAttempts struct{ atomic.Int64 }

// Member returns which member of the nearest [Balance] above it this site serves, from 0,
// and how many there are. With no balance above, it is the only one.
func (s *Site) Member() (index, count int) {
	if s.route.pool == nil {
		return 0, 1
	}
	return s.route.member, s.route.pool.members
}

// PoolState is [State] for what a layer under a [Balance] keeps for all the members together,
// such as how many it has ejected. Members are built on first use, so some may have no layers yet.
func PoolState[T any](site *Site, shared bool, create func() *T) *T {
	pool := site.route.pool
	above := site.route
	if pool != nil {
		above = pool.site.route
	}
	key := above.id.With(uint64(site.node.id)).Named("pool")
	switch {
	case site.updatable != nil:
		return keptState(site, shared, key, create)
	case shared:
		return stateIn(site.fleet.shared, key, create)
	case pool == nil:
		return create()
	case pool.states == nil:
		pool.states = map[draw.Key]any{}
	}
	return stateIn(pool.states, site.node.id, create)
}

package policies

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// Build implements [Layer].
func (b *Balance) Build(site *Site) Handler {
	h := &balanceHandler{Balance: b, site: site, weights: b.weights(site.fleet.replicas(site.Target().Upstream))}
	h.pool = &memberPool{site: site, members: h.weights.members}
	h.state = State(site, b.Shared, func() *balanceState {
		// Clients that all began at the first member would move from one to the next as a crowd.
		start := site.draws.Named("start").With(uint64(site.key()))
		if !b.Shared {
			start = start.With(uint64(site.client))
		}
		return &balanceState{slot: int(start.Uniform() * float64(h.weights.slots))}
	})
	if site.updatable != nil {
		for i := range h.pool.members {
			h.pool.build(i)
		}
	}
	return h
}

type balanceHandler struct {
	*Balance
	site    *Site
	weights weights
	pool    *memberPool
	state   *balanceState
}

// balanceState is what the strategies remember across calls.
type balanceState struct {
	mu       sync.Mutex
	slot     int         // the next of the round robin
	inFlight map[int]int // for least_busy; it lists only members that have some
}

// balancedCall is what a balance remembers about one call.
type balancedCall struct {
	mu     sync.Mutex
	picked bool
	tried  memberSet
	room   [2]int // spares the usual call an allocation for tried
}

// visit is one stay of a call at one member. Forks under the balance share it.
type visit struct {
	outer *visit // at a balance above this one
	sent  atomic.Bool
}

func (h *balanceHandler) Do(call *Call) (result Result) {
	memory := CallState[balancedCall](call, h.site)
	var refused memberSet
	for {
		member := h.pick(call, memory, refused)
		var sent bool
		result, sent = h.send(call, member)
		if _, over := call.Over(); over || !passesOver(result, sent) {
			return result
		}
		memory.mu.Lock()
		memory.tried = memory.tried.without(member)
		memory.mu.Unlock()
		refused = refused.with(member)
		if h.weights.slotsWithout(refused) == 0 {
			return result
		}
	}
}

// passesOver reports whether a member turned the call away: its layers refused it
// before any attempt, or the transport found that the request cannot be addressed to it.
func passesOver(result Result, sent bool) bool {
	return !sent && Matches{AnyFailure}.Has(result) || isUnroutable(result)
}

// pick chooses among the members that have not refused, and notes the choice.
func (h *balanceHandler) pick(call *Call, memory *balancedCall, refused memberSet) int {
	memory.mu.Lock()
	defer memory.mu.Unlock()
	first := !memory.picked
	if first {
		memory.picked, memory.tried = true, memory.room[:0]
	}
	excluded := refused
	if len(memory.tried) > 0 {
		excluded = slices.Compact(slices.Sorted(slices.Values(slices.Concat(refused, memory.tried))))
		if h.weights.slotsWithout(excluded) == 0 {
			excluded, memory.tried = refused, memory.tried[:0]
		}
	}
	var member int
	switch {
	case h.Strategy == LeastBusy:
		member = h.pickLessBusy(call, excluded)
	// Only a call's first pick takes a turn. If its retry took the next one as
	// well, a dead member of two would be the first choice of every call.
	case h.Strategy == RoundRobin && first:
		member = h.pickNext()
	default:
		member = h.weights.draw(call.Random(h.site), excluded)
	}
	if h.SkipTried {
		memory.tried = memory.tried.with(member)
	}
	return member
}

func (h *balanceHandler) pickNext() int {
	h.state.mu.Lock()
	defer h.state.mu.Unlock()
	slot := h.state.slot % h.weights.slots
	h.state.slot = slot + h.weights.stride
	return h.weights.memberAt(slot)
}

// pickLessBusy counts the attempt as in flight, and send ends that.
func (h *balanceHandler) pickLessBusy(call *Call, excluded memberSet) int {
	one := h.weights.draw(call.Random(h.site), excluded)
	other := one
	if rest := append(make(memberSet, 0, 4), excluded...).with(one); h.weights.slotsWithout(rest) > 0 {
		other = h.weights.draw(call.Random(h.site), rest)
	}
	_, oneWeight := h.weights.span(one)
	_, otherWeight := h.weights.span(other)
	state := h.state
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.inFlight[other]*oneWeight < state.inFlight[one]*otherWeight {
		one = other
	}
	if state.inFlight == nil {
		state.inFlight = map[int]int{}
	}
	state.inFlight[one]++
	return one
}

func (s *balanceState) release(member int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight[member]--
	if s.inFlight[member] == 0 {
		delete(s.inFlight, member)
	}
}

// send passes the call to a member's layers, and reports whether they made an attempt.
func (h *balanceHandler) send(call *Call, member int) (result Result, sent bool) {
	if h.Strategy == LeastBusy {
		defer h.state.release(member)
	}
	model, here := call.Model, &visit{outer: call.visit}
	if h.To != nil {
		call.Model = cmp.Or(h.To[member].Model, model)
	}
	call.visit = here
	result = h.pool.handler(member).Do(call)
	call.Model, call.visit = model, here.outer
	return result, here.sent.Load()
}

package litellm

import (
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// The routing strategies that are modelled.
const (
	simpleShuffle = "simple-shuffle"
	leastBusy     = "least-busy"
	usageBased    = "usage-based-routing"
	usageBasedV2  = "usage-based-routing-v2"
)

// pick returns a deployment and counts the attempt as in flight there. With none, it returns the router's own error.
func (r *request) pick(within scope) (*deployment, outcome) {
	r.state.mu.Lock()
	defer r.state.mu.Unlock()
	now := r.call.Now()
	refusal := outcome{Result: policies.Result{Outcome: http.StatusTooManyRequests}}
	candidates := r.candidates(within, now)
	if len(candidates) == 0 {
		return nil, refusal
	}
	refusal.status, refusal.HasHint, refusal.Hint = http.StatusTooManyRequests, true, time.Minute
	d := r.choose(within.group, candidates, now)
	if d == nil {
		return nil, refusal
	}
	h := &r.state.of[d.index]
	h.picks.add(now, 1, now+time.Minute)
	if r.EnforceLimits && (reached(d.RPM, h.requests.at(now)) || reached(d.TPM, h.tokens.at(now))) {
		r.countFailure(d, outcome{status: http.StatusTooManyRequests}, now)
		refusal.retries = new(0)
		return nil, refusal
	}
	h.requests.add(now, 1, nextMinute(now))
	h.inFlight++
	return d, outcome{}
}

func reached(limit *float64, used int64) bool { return limit != nil && float64(used) >= *limit }

func nextMinute(now time.Duration) time.Duration { return now.Truncate(time.Minute) + time.Minute }

// healthy counts the deployments that are not cooling down.
func (r *request) healthy(within scope) int {
	r.state.mu.Lock()
	defer r.state.mu.Unlock()
	return len(r.notCooling(within, r.call.Now()))
}

func (r *request) notCooling(within scope, now time.Duration) []*deployment {
	return slicex.Filter(within.Deployments, func(d *deployment) bool {
		return now >= r.state.of[d.index].coolsUntil && !slices.Contains(within.excluded, d)
	})
}

// candidates applies LiteLLM's filters, in its order.
func (r *request) candidates(within scope, now time.Duration) []*deployment {
	left := r.notCooling(within, now)
	if r.PreCallChecks && r.Strategy != usageBasedV2 {
		left = slices.DeleteFunc(left, func(d *deployment) bool { return reached(d.RPM, r.state.of[d.index].picks.at(now)) })
	}
	order := within.order
	for _, d := range left {
		if within.order == nil && d.Order != nil && (order == nil || *d.Order < *order) {
			order = d.Order
		}
	}
	if order != nil && (r.PreCallChecks || !r.legacy()) {
		left = slices.DeleteFunc(left, func(d *deployment) bool { return d.Order == nil || *d.Order != *order })
	}
	untried := slicex.Filter(left, func(d *deployment) bool { return !slices.Contains(r.failed, d) })
	if len(untried) > 0 && !r.legacy() {
		return untried
	}
	return left
}

// choose applies the routing strategy. It returns nil if that finds every candidate over its limits.
func (r *request) choose(g *group, candidates []*deployment, now time.Duration) *deployment {
	switch r.Strategy {
	case simpleShuffle:
		return r.draw(candidates, r.weights(candidates))
	case leastBusy:
		among := candidates
		if r.legacy() {
			among = g.Deployments
		}
		idlest := slices.MinFunc(among, func(a, b *deployment) int { return r.state.of[a.index].inFlight - r.state.of[b.index].inFlight })
		if slices.Contains(candidates, idlest) {
			return idlest
		}
	case usageBased, usageBasedV2:
		candidates = r.leastUsed(candidates, now)
	}
	return r.draw(candidates, nil)
}

// leastUsed returns those with the fewest tokens this minute, of the ones that have room for the call.
func (r *request) leastUsed(candidates []*deployment, now time.Duration) (least []*deployment) {
	var fewest int64
	for _, d := range candidates {
		h := &r.state.of[d.index]
		requests, tokens := h.requests.at(now), h.tokens.at(now)
		switch {
		case requests > 0 && reached(d.RPM, requests+1), reached(d.TPM, tokens+r.call.PromptTokens-1):
		case least == nil || tokens < fewest:
			least, fewest = []*deployment{d}, tokens
		case tokens == fewest:
			least = append(least, d)
		}
	}
	return least
}

// weights returns the first of weight, rpm and tpm that is set, for each candidate. 1.82 looks only at the first candidate.
func (r *router) weights(candidates []*deployment) []float64 {
	for source := range 3 {
		weights, set := make([]float64, len(candidates)), false
		for i, d := range candidates {
			if weight := []*float64{d.Weight, d.RPM, d.TPM}[source]; weight != nil {
				weights[i] = *weight
				set = set || r.legacy() && i == 0 || !r.legacy() && *weight > 0
			}
		}
		if set {
			return weights
		}
	}
	return nil
}

// draw picks at random, and evenly unless some weight is above 0.
func (r *request) draw(candidates []*deployment, weights []float64) *deployment {
	switch len(candidates) {
	case 0:
		return nil
	case 1:
		return candidates[0]
	}
	var total float64
	for _, weight := range weights {
		total += weight
	}
	uniform := r.call.Random(r.site)
	point := uniform * total
	for i, weight := range weights {
		point -= weight
		if point < 0 {
			return candidates[i]
		}
	}
	return candidates[min(int(uniform*float64(len(candidates))), len(candidates)-1)]
}

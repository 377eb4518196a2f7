package litellm

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// The backoff, which only environment variables can change.
const (
	firstDelay   = 500 * time.Millisecond
	longestDelay = 8 * time.Second
	jitter       = 750 * time.Millisecond
	longestHint  = time.Minute
)

// request is one call on its way through the router.
type request struct {
	*handler
	call   *policies.Call
	failed []*deployment
	sent   map[*group]int // the attempts so far
}

// scope is the deployments that one retry loop picks from.
type scope struct {
	*group
	order    *int // only those of this order
	excluded []*deployment
}

// serve tries a group: its retry loop, one more for each later order, and then one for each weighted failover.
func (r *request) serve(g *group) outcome {
	first := r.retry(scope{group: g})
	last := first
	for _, order := range r.laterOrders(g) {
		if !last.final {
			last = r.retry(scope{group: g, order: &order})
		}
	}
	for range r.failovers(g) {
		rest := scope{group: g, excluded: slices.Clone(r.failed)}
		if !last.final && r.healthy(rest) > 0 {
			last = r.retry(rest)
		}
	}
	if last.final {
		return last
	}
	return first
}

// laterOrders lists a group's orders after the lowest, which are tried in turn.
func (r *router) laterOrders(g *group) []int {
	var orders []int
	for _, d := range g.Deployments {
		if d.Order != nil && !r.legacy() {
			orders = append(orders, *d.Order)
		}
	}
	slices.Sort(orders)
	orders = slices.Compact(orders)
	return orders[min(1, len(orders)):min(len(orders), 1+r.MaxFallbacks)]
}

// failovers is the most times that a group is tried again without the deployments that failed.
func (r *router) failovers(g *group) int {
	if !r.WeightedFailover {
		return 0
	}
	return min(len(g.Deployments)-1, r.MaxFallbacks)
}

// retry is the retry loop. The first failure settles how many retries there are.
func (r *request) retry(within scope) outcome {
	last := r.attempt(within)
	retries, byPolicy := last.lookUp(within.RetryPolicy)
	if !byPolicy {
		retries = *cmp.Or(last.retries, &r.Retries)
	}
	for retry := 0; !last.final && retries > 0; retry++ {
		healthy := r.healthy(scope{group: within.group})
		if !byPolicy && (healthy == 0 || !r.retryable(last, within.group)) {
			break
		}
		var wait time.Duration
		if healthy == 0 || len(within.Deployments) == 1 {
			wait = r.backoff(retry, last) + time.Duration(r.call.Random(r.site)*float64(jitter))
		}
		if retry < retries {
			r.site.EmitFor(r.call, policies.Event{Kind: policies.Retrying, At: r.call.Now(), Outcome: last.Outcome, Delay: wait})
		}
		// LiteLLM waits after the last retry as well.
		r.call.Sleep(wait)
		if ended, over := r.call.Over(); over {
			return outcome{Result: policies.Result{Outcome: ended, Upstream: last.Upstream}, final: true}
		}
		if retry == retries {
			break
		}
		last = r.attempt(within)
	}
	return last
}

func (r *router) retryable(o outcome, g *group) bool {
	several := len(g.Deployments) > 1
	return o.status == 0 || o.transient() ||
		o.status == http.StatusUnauthorized && several || o.status == http.StatusForbidden && (several || r.legacy())
}

// backoff is the wait after the given number of retries, without its jitter.
func (r *router) backoff(retries int, after outcome) time.Duration {
	if hint, hinted := config.RetryAfter(after.Result); hinted && hint > 0 && hint <= longestHint {
		return hint
	}
	grown := math.Ldexp(float64(firstDelay), retries)
	return time.Duration(min(float64(longestDelay), max(grown, float64(r.RetryAfter))))
}

// attempt picks a deployment and sends the call to it.
func (r *request) attempt(within scope) outcome {
	d, refusal := r.pick(within)
	if d == nil {
		r.site.Refuse(r.call, refusal.Outcome)
		return refusal
	}
	call := r.call
	model, repeats, before := call.Model, call.Repeats, call.Attempts()
	call.Model, call.Repeats = cmp.Or(d.Model, model), r.sent[within.group]
	o := outcomeOf(call, r.branches[d.index].Do(call))
	call.Model, call.Repeats = model, repeats
	r.sent[within.group] += call.Attempts() - before
	o.retries = d.Retries
	r.failed = append(r.failed, d)
	r.record(d, o)
	return o
}

package litellm

import (
	"cmp"
	"sync"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/review"
	"github.com/drover/drover/policies"
)

// router is LiteLLM's Router as a layer. Its retries, picks and cool-downs all
// consult one another, so they cannot be separate layers. Each deployment is a branch.
type router struct {
	Version          string            `json:"version"`
	Retries          int               `json:"num_retries"`
	RetryAfter       policies.Duration `json:"retry_after,omitempty"`
	Strategy         string            `json:"routing_strategy"`
	Cooldown         *cooldown         `json:"cooldown,omitempty"`
	MaxFallbacks     int               `json:"max_fallbacks"`
	PreCallChecks    bool              `json:"pre_call_checks,omitempty"`
	EnforceLimits    bool              `json:"enforce_rate_limits,omitempty"`
	WeightedFailover bool              `json:"weighted_failover,omitempty"`
	Shared           bool              `json:"shared"`
	// Groups starts with the one that is called. The others are those that it can fall back to.
	Groups []*group `json:"groups"`

	deployments []*deployment
}

// group is a name that can be called, with the deployments that serve it.
type group struct {
	Name        string         `json:"name"`
	Deployments []*deployment  `json:"deployments"`
	RetryPolicy map[string]int `json:"retry_policy,omitempty"`
	Fallbacks   []string       `json:"fallbacks,omitempty"`

	next []*group // those that Fallbacks names
}

// deployment is an entry of model_list.
type deployment struct {
	Upstream     string             `json:"upstream,omitempty"`
	Model        string             `json:"model,omitempty"`
	Weight       *float64           `json:"weight,omitempty"`
	RPM          *float64           `json:"rpm,omitempty"`
	TPM          *float64           `json:"tpm,omitempty"`
	Order        *int               `json:"order,omitempty"`
	Retries      *int               `json:"num_retries,omitempty"`
	CooldownTime *policies.Duration `json:"cooldown_time,omitempty"`
	AllowedFails allowedFails       `json:"allowed_fails,omitzero"`
	With         policies.Policy    `json:"with"`

	index int  // among the router's deployments
	alone bool // its group has no other
}

func (r *router) legacy() bool { return r.Version == legacyVersion }

// Kind implements [policies.Layer].
func (*router) Kind() string { return "litellm" }

// Branches implements [policies.Router].
func (r *router) Branches() (branches []policies.Branch) {
	for i, d := range r.deployments {
		branches = append(branches, policies.Branch{
			Keys: []string{"deployments", conf.Item(i), "with"}, Layers: d.With, Target: policies.Target{Upstream: d.Upstream}, Separate: true,
		})
	}
	return branches
}

// Build implements [policies.Layer].
func (r *router) Build(site *policies.Site) policies.Handler {
	state := policies.State(site, r.Shared, func() *routerState { return &routerState{of: make([]history, len(r.deployments))} })
	return &handler{router: r, state: state, site: site, branches: site.Branches()}
}

// routerState is what one LiteLLM process remembers.
type routerState struct {
	mu sync.Mutex
	of []history // by a deployment's index
}

type handler struct {
	*router
	state    *routerState
	site     *policies.Site
	branches []policies.Handler
}

// Do answers a call that fails everywhere with the first group's error, as LiteLLM does.
func (h *handler) Do(call *policies.Call) policies.Result {
	request := &request{handler: h, call: call, sent: map[*group]int{}}
	var first, last *outcome
	h.walk(func(g *group) bool {
		if last != nil {
			h.site.EmitFor(call, policies.Event{Kind: policies.FellBack, At: call.Now(), Outcome: last.Outcome})
		}
		last = new(request.serve(g))
		first = cmp.Or(first, last)
		return last.final
	})
	if last.final {
		return last.Result
	}
	return first.Result
}

// walk visits the called group and then its fallbacks, depth first, until visit returns true.
// Each target of a list is one deeper than the one before it, and max_fallbacks stops only the start of a list.
func (r *router) walk(visit func(*group) (done bool)) {
	tried := map[*group]bool{}
	var from func(g *group, depth int) bool
	from = func(g *group, depth int) bool {
		tried[g] = true
		if visit(g) {
			return true
		}
		if depth >= r.MaxFallbacks {
			return false
		}
		for _, target := range g.next {
			if target == g || tried[target] && !r.legacy() {
				continue
			}
			depth++
			if from(target, depth) {
				return true
			}
		}
		return false
	}
	from(r.Groups[0], 0)
}

// readTimeout limits each read of an answer, and nothing limits the whole.
type readTimeout struct {
	Unstreamed policies.Duration `json:"timeout"`
	Streamed   policies.Duration `json:"stream_timeout"`
}

// Kind implements [policies.Layer].
func (*readTimeout) Kind() string { return "read_timeout" }

// Build implements [policies.Layer].
func (t *readTimeout) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		outer, limit := call.Deadlines, t.Unstreamed.Std()
		if call.Stream {
			limit = t.Streamed.Std()
		}
		call.FirstToken, call.Idle = min(outer.FirstToken, limit), min(outer.Idle, limit)
		result := next.Do(call)
		call.Deadlines = outer
		return result
	})
}

// WorstCase implements [review.Stated]. A stream has no bound whatever its timeout is.
func (t *readTimeout) WorstCase() []review.Rule {
	return []review.Rule{&review.Timeout{FirstToken: &t.Unstreamed, InPreset: true}}
}

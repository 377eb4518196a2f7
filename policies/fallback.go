package policies

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

// Fallback tries upstreams or models in order. The layers under it have separate
// state for each of its entries.
type Fallback struct {
	// To lists what to try, the first choice included. With degrade it may be left out.
	To []FallbackEntry `json:"to,omitempty"`
	// FallbackOn lists the failures that move a call on. Left out, it is any failure but a 400.
	FallbackOn Matches `json:"fallback_on,omitempty"`
	// Degrade gives a canned answer when all have failed.
	Degrade bool `json:"degrade,omitempty"`
}

// FallbackEntry is one thing that a [Fallback] tries. In a file, a name alone is its upstream.
type FallbackEntry struct {
	// Upstream is where its attempts go. Left out, it is where they would have gone.
	Upstream string `json:"upstream,omitempty"`
	// Model replaces the request's model.
	Model string `json:"model,omitempty"`
	// With is layers for this entry alone, outside those under the fallback.
	With Policy `json:"with,omitempty"`
}

// bind reads a lone name as the upstream.
func (e *FallbackEntry) bind(node *conf.Node) error { return bindEntry(node, e, &e.Upstream) }

// bindEntry reads an item of a "to" list.
func bindEntry[T any](node *conf.Node, entry *T, upstream *string) error {
	if node.Kind == conf.Scalar {
		*upstream = node.Text
		return conf.CheckName(node.Text)
	}
	return conf.BindPlain(node, entry)
}

// NewFallback returns a fallback over the given upstreams, in order.
func NewFallback(upstreams ...string) *Fallback {
	fallback := new(Fallback)
	for _, upstream := range upstreams {
		fallback.To = append(fallback.To, FallbackEntry{Upstream: upstream})
	}
	return fallback
}

// Kind implements [Layer].
func (*Fallback) Kind() string { return "fallback" }

func (f *Fallback) filled() Layer {
	full := *f
	full.To = slices.Clone(f.To)
	for i, entry := range f.To {
		full.To[i].With = entry.With.fill()
	}
	return &full
}

// Validate checks the settings.
func (f *Fallback) Validate() error {
	switch {
	case len(f.To) == 0 && !f.Degrade:
		return conf.Problem("to", "lists nothing to try; write it like \"to: [primary, backup]\"")
	case len(f.To) > maxLayers:
		return conf.Problem("to", "has %d entries; the most is %d", len(f.To), maxLayers)
	case f.FallbackOn != nil && len(f.FallbackOn) == 0:
		return conf.Problem("fallback_on", "lists no failure; remove it for any but a 400")
	}
	for i, entry := range f.To {
		if err := entry.With.Validate(); err != nil {
			return conf.Under(err, "to", conf.Item(i), "with")
		}
	}
	return nil
}

func (f *Fallback) checkNames(names Names) error { return checkEntries(f.Branches(), names) }

// checkEntries reports an item of a "to" list whose upstream does not exist.
func checkEntries(branches []Branch, names Names) error {
	for i, branch := range branches {
		if upstream := branch.Target.Upstream; upstream != "" && !slicex.ContainsFold(names.Upstreams, upstream) {
			err := conf.Problem("upstream", "there is none named %q; %s", upstream, conf.Suggest(upstream, names.Upstreams))
			return conf.Under(err, "to", conf.Item(i))
		}
	}
	return nil
}

func (f *Fallback) entries() []FallbackEntry {
	if len(f.To) == 0 {
		return []FallbackEntry{{}}
	}
	return f.To
}

// Branches implements [Router].
func (f *Fallback) Branches() (branches []Branch) {
	for i, entry := range f.entries() {
		branches = append(branches, Branch{
			Keys: []string{"to", conf.Item(i), "with"}, Layers: entry.With, Target: Target{Upstream: entry.Upstream}, Separate: true,
			model: entry.Model,
		})
	}
	return branches
}

// Build implements [Layer].
func (f *Fallback) Build(site *Site) Handler {
	entries, routes := f.entries(), site.Branches()
	return HandlerFunc(func(call *Call) (result Result) {
		model := call.Model
		for i, route := range routes {
			call.Model = cmp.Or(entries[i].Model, model)
			latest := route.Do(call)
			call.Model = model
			if isUnroutable(latest) && !call.Cancelled() {
				// The failure before it stands, so that the layers above can act on that.
				if i == 0 {
					result = latest
				}
				continue
			}
			result = latest
			if !f.movesOn(result) || call.Cancelled() {
				return result
			}
			now := call.Now()
			if now >= call.Deadline || i == len(routes)-1 && !f.Degrade {
				return result
			}
			site.EmitFor(call, Event{Kind: FellBack, At: now, Outcome: result.Outcome})
		}
		if !f.Degrade {
			return result
		}
		return Result{Outcome: Degraded, Upstream: result.Upstream}
	})
}

// isUnroutable reports whether the transport found that the request would not mean the same where it was to go.
func isUnroutable(result Result) bool { return result.Outcome == Cancelled && result.Unsent }

func (f *Fallback) movesOn(result Result) bool {
	if f.FallbackOn == nil {
		return !result.Committed && !result.Definitive && result.Outcome != http.StatusBadRequest && Matches{AnyFailure}.Has(result)
	}
	return !result.Committed && f.FallbackOn.Has(result)
}

package litellm

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// maxDeployments bounds those that one call can reach.
const maxDeployments = 100

// defaultUpstream stands, in an assumption, for the upstream that the load calls.
const defaultUpstream = "default"

// builder makes the policy of one name that can be called.
type builder struct {
	*file
	policy      *config.Policy
	layer       *router
	groups      map[string]*group
	deployments map[string][]*deployment // by model_name, which aliases share
	reached     []*entry
}

func (f *file) describe(policy *config.Policy, name string) {
	b := &builder{file: f, policy: policy, layer: new(f.settings), groups: map[string]*group{}, deployments: map[string][]*deployment{}}
	b.layer.Version = b.policy.Assume("version", currentVersion, "the LiteLLM that is followed", currentVersion, legacyVersion)
	b.layer.Shared = b.policy.Assume("state", "shared", "shared if one process routes every call, or per_client", "shared", "per_client") == "shared"
	b.addGroup(name)
	b.policy.Layers = policies.Policy{b.layer}
	visits := b.layer.visits()
	switch {
	case len(b.reached) > maxDeployments:
		b.serving(name)[0].node.Failf("a call to %s can reach over %d deployments, which is the most", config.Quote(name), maxDeployments)
	case len(visits) > maxVisits:
		b.fallbacksOf(name).Failf("a call can fall back over %d times, which is the most; lower max_fallbacks or break the cycles", maxVisits)
	default:
		b.checkFallbacks(name, visits)
		b.addKeys(name)
	}
}

// addGroup adds a group, and all that it can fall back to.
func (b *builder) addGroup(name string) *group {
	if b.groups[name] != nil {
		return b.groups[name]
	}
	g := &group{Name: config.Quote(name), Deployments: b.addDeployments(b.serving(name)), RetryPolicy: b.retryBy[""]}
	if own, found := b.retryBy[name]; found {
		g.RetryPolicy = own
	}
	b.groups[name], b.layer.Groups = g, append(b.layer.Groups, g)
	for _, item := range b.fallbacksOf(name).Items() {
		target := item.Get("model").Or(item).Text()
		switch {
		case b.serving(target) == nil:
			b.policy.Hazardf(item, "the fallback %s is no model_name of this file, so it is left out here; unless it is defined elsewhere, it always fails%s",
				config.Quote(target), config.DidYouMean(target, b.names))
		case len(b.reached) <= maxDeployments && target != name:
			g.Fallbacks, g.next = append(g.Fallbacks, config.Quote(target)), append(g.next, b.addGroup(target))
		}
	}
	return g
}

func (b *builder) addDeployments(entries []*entry) []*deployment {
	name := entries[0].group
	if b.deployments[name] != nil {
		return b.deployments[name]
	}
	for i, target := range b.assumeUpstreams(entries) {
		d := entries[i].deployment
		d.Upstream, d.Model, _ = strings.Cut(target, "/")
		if d.Upstream == defaultUpstream {
			d.Upstream = ""
		}
		d.With, d.index, d.alone = b.layers(entries[i], b.layer.Shared), len(b.reached), len(entries) == 1
		b.deployments[name], b.layer.deployments = append(b.deployments[name], &d), append(b.layer.deployments, &d)
		b.reached = append(b.reached, entries[i])
	}
	b.checkGroup(entries)
	return b.deployments[name]
}

// assumeUpstreams returns the scenario's upstream for each entry of a group, with a model after a slash if the user gave one.
func (b *builder) assumeUpstreams(entries []*entry) []string {
	first := entries[0]
	if len(b.reached) > 0 {
		first = b.reached[0]
	}
	usual := slicex.Map(entries, func(e *entry) string { return b.usualUpstream(e, first) })
	if len(slicex.Unique(usual)) == 1 {
		usual = usual[:1]
	}
	name := "upstream." + config.Quote(entries[0].group)
	value := b.policy.Assume(name, strings.Join(usual, ","), "the scenario's upstream for that group, or one for each of its deployments")
	targets := slicex.Map(strings.Split(value, ","), strings.TrimSpace)
	for _, target := range targets {
		upstream, _, _ := strings.Cut(target, "/")
		if upstream != defaultUpstream && (upstream == "" || len(b.in.Upstreams) > 0 && !slicex.ContainsFold(b.in.Upstreams, upstream)) {
			b.policy.FailAssumption(name, "the scenario has no such upstream; %s", conf.Suggest(upstream, b.in.Upstreams))
		}
	}
	if len(targets) == len(entries) {
		return targets
	}
	if len(targets) > 1 {
		b.policy.FailAssumption(name, "names %d upstreams for %d deployments; name one for all, or one for each", len(targets), len(entries))
	}
	return slices.Repeat(targets[:1], len(entries))
}

// usualUpstream is the one named like the entry's id, group or provider. Failing that, a fallback goes to one that is named as a spare.
func (b *builder) usualUpstream(e, first *entry) string {
	names := []string{e.node.Get("model_info", "id").Text(), e.group}
	// The provider of the first deployment is left to the default upstream, or its faults might meet no call.
	if e.provider() != first.provider() {
		names = append(names, e.provider())
	}
	if len(b.reached) > 0 {
		names = append(names, "backup", "secondary", "fallback")
	}
	for _, name := range names {
		if i := slicex.IndexFold(b.in.Upstreams, name); i >= 0 && !strings.ContainsAny(name, ",/") {
			return b.in.Upstreams[i]
		}
	}
	return defaultUpstream
}

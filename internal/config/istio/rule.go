package istio

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// rule is a DestinationRule.
type rule struct {
	manifest config.Node
	host     host
	used     bool
}

// host is a full name, in which the namespace of a short name is "" if its manifest leaves that to kubectl.
type host struct{ name, namespace string }

const clusterDomain = ".svc.cluster.local"

func hostOf(manifest, node config.Node) host {
	name := strings.ToLower(node.Rendered())
	if !strings.ContainsAny(name, ".*") {
		return host{name, namespaceOf(manifest)}
	}
	if short, namespace, _ := strings.Cut(strings.TrimSuffix(name, clusterDomain), "."); strings.HasSuffix(name, clusterDomain) && short != "*" {
		return host{short, namespace}
	}
	return host{name: name}
}

// rules are the DestinationRules, by the name of their host.
type rules map[string][]*rule

// use returns the rules with the most specific match for a host, and marks them as used.
func (all rules) use(destination host) []*rule {
	found := slicex.Filter(all[destination.name], func(r *rule) bool { return mayBeSame(r.host.namespace, destination.namespace) })
	full := destination.name
	if !strings.Contains(full, ".") {
		full += "." + destination.namespace + clusterDomain
	}
	const longestName = 253 // in DNS
	for i := max(0, len(full)-longestName); len(found) == 0 && i <= len(full); i++ {
		found = all["*"+full[i:]]
	}
	for _, r := range found {
		r.used = true
	}
	return found
}

// traffic is the parts of a traffic policy that apply to one destination. Each is where it is written, or would be.
type traffic struct{ pool, outliers, balancer, budget config.Node }

// trafficOf merges as Istio does: a subset replaces each part that it has, and a port's settings replace them all.
func trafficOf(policy *config.Policy, rules []*rule, destination config.Node) traffic {
	if len(rules) == 0 {
		return traffic{}
	}
	top, subsetName := rules[0].manifest.Get("spec", "trafficPolicy"), destination.Get("subset")
	var subset config.Node
	for i, r := range rules {
		spec := config.Section{Node: r.manifest.Get("spec"), Policy: policy}
		spec.Known(dropped, ruleKeys...)
		spec.Omit("the rule is taken to apply to every client", "workloadSelector")
		if own := spec.Get("trafficPolicy"); i > 0 && own.Exists() && top.Exists() {
			policy.Hazardf(own, "another DestinationRule has a trafficPolicy for this host, and Istio uses only one; drover takes the first")
		} else if own.Exists() {
			top = own
		}
		for _, candidate := range spec.Get("subsets").Items() {
			if !subset.Exists() && subsetName.Exists() && candidate.Get("name").Text() == subsetName.Text() {
				subset = candidate
			}
		}
	}
	if subsetName.Exists() && !subset.Exists() {
		policy.Hazardf(subsetName, "no DestinationRule in these files has this subset, and without one Istio answers every call with 503")
	}

	own := subset.Get("trafficPolicy")
	port := destination.Get("port", "number").Text()
	if ports := slices.Concat(own.Get("portLevelSettings").Items(), top.Get("portLevelSettings").Items()); port == "" && len(ports) > 0 {
		numbers := slicex.Map(ports, func(item config.Node) string { return config.Quote(item.Get("port", "number").Text()) })
		port = policy.Assume("port", numbers[0], "the port that is called, or other for one with no settings of its own", append(numbers, "other")...)
	}
	merged, _ := partsOf(policy, top, port)
	if !own.Exists() {
		return merged
	}
	parts, ofPort := partsOf(policy, own, port)
	if ofPort {
		parts.budget = merged.budget
		return parts
	}
	return traffic{parts.pool.Or(merged.pool), parts.outliers.Or(merged.outliers), parts.balancer.Or(merged.balancer), parts.budget.Or(merged.budget)}
}

// partsOf returns the parts of one trafficPolicy, which are those of the port if it has settings of its own.
func partsOf(policy *config.Policy, node config.Node, port string) (parts traffic, ofPort bool) {
	config.Section{Node: node, Policy: policy}.Known(dropped, trafficKeys...)
	parts.budget = node.Get("retryBudget")
	items := node.Get("portLevelSettings").Items()
	if i := slices.IndexFunc(items, func(item config.Node) bool { return item.Get("port", "number").Text() == port }); i >= 0 {
		config.Section{Node: items[i], Policy: policy}.Known(dropped, portKeys...)
		for _, key := range []string{"connectionPool", "outlierDetection", "loadBalancer", "retryBudget"} {
			if node.Get(key).Exists() && !items[i].Get(key).Exists() {
				policy.Hazardf(node.Get(key), "%s does not apply to this port, since the port's own settings replace the whole policy", key)
			}
		}
		node, ofPort, parts.budget = items[i], true, config.Node{}
	}
	parts.pool, parts.outliers, parts.balancer = node.Get("connectionPool"), node.Get("outlierDetection"), node.Get("loadBalancer")
	return parts, ofPort
}

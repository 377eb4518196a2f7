package policies

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/layerpath"
)

// Expander is a layer that stands for others, as a [Preset] does. They take its place in the policy.
type Expander interface {
	Layer
	Layers() Policy
}

// Router is a layer that holds layers of its own or changes where attempts go, as a
// [Fallback] does. Its Build calls [Site.Branches] in place of [Site.Next].
type Router interface {
	Layer
	Branches() []Branch
}

// Branch is one way from a [Router] to the layers after it.
type Branch struct {
	// Keys lead from the router's settings to Layers, as in {"to", "2", "with"}.
	Keys []string
	// Layers come before those that follow the router.
	Layers Policy
	// Target changes where attempts go. A field that is empty changes nothing.
	Target Target
	// Separate gives the layers after the router their own state on this branch. A Target does so too.
	Separate bool

	name  string // identifies its state in place of its position, if set
	model string // that its attempts ask for, if it changes that
}

// Target is where the attempts at the bottom of a policy go.
type Target struct {
	Upstream string
	Via      string // the URL of a gateway in front of it, or ""
	Replica  int    // which of its replicas, from 1; or 0 if the policy leaves that open
}

// Node is a layer in its place in a policy.
type Node struct {
	Layer Layer
	// Path names it from outside: "retry", "timeout.2", or "fallback.to.2.with.timeout".
	Path string
	// Expanded is true if it comes from an [Expander].
	Expanded bool

	id       draw.Key // a hash of Path, so a layer keeps it when one of another kind is added
	written  []string // the keys that lead to it, or to its expander, in a file
	next     *Node    // what follows it, which at the end of a branch is what follows the router
	branches []edge
}

// edge is a branch with the first layer that a call meets on it.
type edge struct {
	Branch
	first *Node
}

// route is a way down through a policy's routers. Each has its own state in the layers that it reaches.
type route struct {
	id     draw.Key
	target Target
	// named and model are the upstream and the model that the routers above have named, or "".
	named, model string

	pool   *memberPool // of the nearest balance above, or nil
	member int
	group  draw.Key // the balance that listed the target, whose members count as one upstream; or 0
}

// take returns the route along the ith branch of a router.
func (r route) take(router *Node, i int) route {
	branch := &router.branches[i]
	switch {
	case branch.name != "":
		r.id = r.id.With(uint64(router.id)).Named(branch.name)
	case branch.Separate || branch.Target != (Target{}):
		r.id = r.id.With(uint64(router.id)).With(uint64(i))
	}
	if r.target.movesTo(branch.Target) {
		r.group = 0
	}
	r.named, r.model = cmp.Or(branch.Target.Upstream, r.named), cmp.Or(branch.model, r.model)
	r.target = r.target.changedBy(branch.Target)
	return r
}

// movesTo reports whether change names another upstream.
func (t Target) movesTo(change Target) bool {
	return change.Upstream != "" && !strings.EqualFold(change.Upstream, t.Upstream)
}

// changedBy returns the target with the fields that change sets. A replica belongs to its upstream, and goes when that does.
func (t Target) changedBy(change Target) Target {
	if t.movesTo(change) {
		t.Replica = 0
	}
	return Target{Upstream: cmp.Or(change.Upstream, t.Upstream), Via: cmp.Or(change.Via, t.Via), Replica: cmp.Or(change.Replica, t.Replica)}
}

// Expand returns the policy with each [Expander] of its own list replaced by its layers.
func (p Policy) Expand() Policy {
	expanded := make(Policy, 0, len(p))
	for _, layer := range p {
		if expander, ok := layer.(Expander); ok {
			expanded = append(expanded, expander.Layers().Expand()...)
		} else {
			expanded = append(expanded, layer)
		}
	}
	return expanded
}

// tree returns the first node of the policy, or nil if it is empty.
func (p Policy) tree() *Node { return p.link("", nil, nil) }

// link returns the first node of a list whose paths start with prefix, and which ends in rest.
func (p Policy) link(prefix string, written []string, rest *Node) *Node {
	var nodes []*Node
	names := layerpath.Names{}
	for i, item := range p {
		_, expanded := item.(Expander)
		keys := slices.Concat(written, []string{conf.Item(i), item.Kind()})
		for _, layer := range (Policy{item}).Expand() {
			path := prefix + names.Next(layer.Kind())
			nodes = append(nodes, &Node{Layer: layer, Path: path, Expanded: expanded, id: draw.Key(0).Named(path), written: keys})
		}
	}
	for _, node := range slices.Backward(nodes) {
		if router, ok := node.Layer.(Router); ok {
			for _, branch := range router.Branches() {
				under := node.Path + "." + strings.Join(branch.Keys, ".") + "."
				node.branches = append(node.branches, edge{branch, branch.Layers.link(under, slices.Concat(node.written, branch.Keys), rest)})
			}
		}
		node.next, rest = rest, node
	}
	return rest
}

// Walk yields each layer of a valid policy once, outermost first, with expanders
// replaced by their layers. The layers that a router holds come right after it.
func (p Policy) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { walk(p.tree(), nil, yield) }
}

func walk(from, end *Node, yield func(*Node) bool) bool {
	for node := from; node != end; node = node.next {
		if !yield(node) {
			return false
		}
		for _, branch := range node.branches {
			if !walk(branch.first, node.next, yield) {
				return false
			}
		}
	}
	return true
}

// takes reports whether a call to an upstream can take the node's ith branch. "" is any upstream.
func (n *Node) takes(i int, upstream string) bool {
	byUpstream, ok := n.Layer.(*ByUpstream)
	return !ok || upstream == "" || byUpstream.branchFor(upstream) == i
}

// maxHandlers bounds what one client's policy may be built into, since every fallback multiplies the
// layers under it. A balance counts as its average member, and maxWithMembers bounds all members together.
const (
	maxHandlers    = 500
	maxWithMembers = 20_000
)

// Targets lists where a valid policy can send an attempt, if upstream is the default.
func (p Policy) Targets(upstream string) []Target {
	targets, _ := p.routes(upstream)
	return targets
}

// FirstChoices yields where a valid policy sends the calls of a class if nothing fails, each
// target with its share of them. upstream is the default. A target may come more than once.
func (p Policy) FirstChoices(upstream, class string) iter.Seq2[Target, float64] {
	return func(yield func(Target, float64) bool) {
		var follow func(*Node, Target, float64) bool
		follow = func(node *Node, target Target, share float64) bool {
			if node == nil {
				return yield(target, share)
			}
			for i, branch := range node.branches {
				part := node.shareOf(i, target.Upstream, class)
				if part > 0 && !follow(branch.first, target.changedBy(branch.Target), share*part) {
					return false
				}
			}
			return len(node.branches) > 0 || follow(node.next, target, share)
		}
		follow(p.tree(), Target{Upstream: upstream}, 1)
	}
}

// shareOf returns the share of some calls that take the node's ith branch if nothing fails.
func (n *Node) shareOf(i int, upstream, class string) float64 {
	taken := 0
	switch layer := n.Layer.(type) {
	case *Balance:
		weights := layer.weights(1)
		_, weight := weights.span(i)
		return float64(weight) / float64(weights.slots)
	case *ByClass:
		taken = caseIndex(cases(layer.Classes).withDefault(), class)
	case *ByUpstream:
		taken = layer.branchFor(upstream)
	}
	if i == taken {
		return 1
	}
	return 0
}

// routes follows every route to its target. It gives up if there are too many handlers on the way.
func (p Policy) routes(upstream string) (targets []Target, tooMany bool) {
	seen, handlers := map[draw.Key]bool{}, 0.0
	var follow func(*Node, route, float64)
	follow = func(node *Node, along route, share float64) {
		if node == nil {
			if !slices.Contains(targets, along.target) {
				targets = append(targets, along.target)
			}
			return
		}
		key := along.id.With(uint64(node.id))
		if seen[key] || tooMany {
			return
		}
		seen[key], handlers = true, handlers+share
		tooMany = handlers > maxHandlers || len(seen) > maxWithMembers
		if _, ok := node.Layer.(*Balance); ok {
			share /= float64(len(node.branches))
		}
		for i, branch := range node.branches {
			if node.takes(i, along.target.Upstream) {
				follow(branch.first, along.take(node, i), share)
			}
		}
		if len(node.branches) == 0 {
			follow(node.next, along, share)
		}
	}
	follow(p.tree(), route{target: Target{Upstream: upstream}}, 1)
	return targets, tooMany
}

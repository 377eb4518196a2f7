package policies

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
)

// The quantities that settings are made of.
type (
	// Duration converts from a time.Duration, as in Duration(2 * time.Second), and back with its method Std.
	Duration = units.Duration
	// Share is a float64 from 0 to 1.
	Share = units.Share
	// Rate is a count for each period: Rate{Count: 60, Per: time.Minute}.
	Rate = units.Rate
)

// maxLayers is the most layers that one list may hold.
const maxLayers = 32

// Layer is the settings of one mechanism. They do not change once it is built.
type Layer interface {
	// Kind is its name in a file, such as "retry".
	Kind() string
	// Build returns the handler for one client, wrapped around site.Next().
	Build(site *Site) Handler
}

// Policy is a list of layers, outermost first. An empty one makes a single attempt.
type Policy []Layer

// Parse reads a policy written as a YAML or JSON list of layers. source names it in errors.
func Parse(source string, text []byte) (Policy, error) {
	node, err := conf.Parse(source, text)
	if err != nil {
		return nil, err
	}
	var policy Policy
	return policy, conf.Bind(node, &policy)
}

// ParseNamed reads one of the policies of a scenario or a policies file, so that a service can ship the very
// file that was tested. Of a policy that has layers for services too, it returns the client's.
func ParseNamed(source string, text []byte, name string) (Policy, error) {
	root, err := conf.Parse(source, text)
	if err != nil {
		return nil, err
	}
	all := root.Child("policies")
	if all == nil || all.Kind != conf.Map {
		return nil, fmt.Errorf(`%s has no named "policies"; use Parse for a bare list of layers`, source)
	}
	node := all.Child(name)
	if node == nil {
		return nil, all.Errorf("there is none named %q; %s", name, conf.Suggest(name, all.Keys()))
	}
	if node.Child(layerpath.Client) != nil || node.Child(layerpath.Services) != nil {
		node = cmp.Or(node.Child(layerpath.Client), new(conf.Node))
	}
	var policy Policy
	return policy, conf.Bind(node, &policy)
}

func (p *Policy) bind(node *conf.Node) error {
	items := node.Children
	if node.Kind == conf.Map || node.Kind == conf.Scalar {
		items = []*conf.Node{node}
	}
	*p = make(Policy, len(items))
	for i, item := range items {
		settings := &conf.Node{Key: item.Text, Source: item.Source, Line: item.Line}
		switch {
		case item.Kind == conf.Map && len(item.Children) > 0 && item.Children[0].Kind == conf.List && !resemblesKind(item.Children[0].Key):
			return item.Children[0].Errorf(`unknown layer; to give an upstream layers of its own, write "by_upstream: {%s: [...]}"`, item.Children[0].Key)
		case item.Kind == conf.Map && len(item.Children) == 1:
			settings = item.Children[0]
		case item.Kind == conf.Map && len(item.Children) > 1:
			return item.Children[1].Errorf("is beside %q; indent it further if it is a setting, or start it with \"- \" if it is a layer",
				item.Children[0].Key)
		case item.Kind != conf.Scalar:
			return item.Errorf("expected a layer, as in \"- retry: {max_retries: 3}\"")
		}
		(*p)[i] = NewLayer(settings.Key)
		if (*p)[i] == nil {
			return settings.Errorf("unknown layer; %s", conf.Suggest(settings.Key, Kinds()))
		}
		if err := conf.Bind(settings, (*p)[i]); err != nil {
			return err
		}
	}
	return nil
}

// resemblesKind reports whether a key is a kind of layer, or a likely misspelling of one.
func resemblesKind(key string) bool { return NewLayer(key) != nil || conf.Nearest(key, Kinds()) != "" }

// MarshalJSON writes the form that [Parse] reads.
func (p Policy) MarshalJSON() ([]byte, error) { return json.Marshal(p.plain()) }

func (p Policy) plain() any {
	return slicex.Map(p, func(layer Layer) map[string]Layer { return map[string]Layer{layer.Kind(): layer} })
}

// Validate checks every layer's settings.
func (p Policy) Validate() error {
	if len(p) > maxLayers {
		return conf.Problem("", "has %d layers; the most is %d", len(p), maxLayers)
	}
	for i, layer := range p {
		if layer == nil {
			return conf.Problem(conf.Item(i), "is nil; remove it")
		}
		if validator, ok := layer.(conf.Validator); ok {
			if err := validator.Validate(); err != nil {
				return conf.Under(err, conf.Item(i), layer.Kind())
			}
		}
	}
	if _, tooMany := p.routes(""); tooMany {
		return conf.Problem("", "its fallbacks multiply into more than %d layers, or its balances into more than %d; nest fewer of them",
			maxHandlers, maxWithMembers)
	}
	return nil
}

// Names are the things outside a policy that its layers may refer to.
type Names struct{ Upstreams, Classes []string }

// referrer is a layer that names upstreams or classes.
type referrer interface{ checkNames(Names) error }

// CheckNames reports a layer that refers to an upstream or a class that does not exist.
func (p Policy) CheckNames(names Names) error {
	for node := range p.Walk() {
		if layer, ok := node.Layer.(referrer); ok {
			if err := layer.checkNames(names); err != nil {
				return conf.Under(err, node.written...)
			}
		}
	}
	// A layer of the user's own may send attempts anywhere.
	for _, target := range p.Targets("") {
		if target.Upstream != "" && !slicex.ContainsFold(names.Upstreams, target.Upstream) {
			return conf.Problem("", "a layer sends to the upstream %q, which does not exist; %s",
				target.Upstream, conf.Suggest(target.Upstream, names.Upstreams))
		}
	}
	return nil
}

// valueOr reads a setting that may be left out.
func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func atLeastIfSet[T cmp.Ordered](key string, value *T, least T) error {
	if value == nil {
		return nil
	}
	return conf.AtLeast(key, *value, least)
}

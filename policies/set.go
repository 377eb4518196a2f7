package policies

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
)

// Setting is a new value for one key of a policy.
type Setting struct {
	// Path is LAYER.KEY, as in retry.budget.ratio. timeout.2.total is in the second timeout layer.
	Path string
	// Value is YAML, as it would stand in a file.
	Value string
}

// With returns a copy of the policy, presets expanded, with the settings
// changed. They are checked together. source names them in errors.
func (p Policy) With(source string, settings ...Setting) (Policy, error) {
	changes := make([]*conf.Node, len(settings))
	for i, setting := range settings {
		value, err := conf.ParseValue(source, setting.Value)
		if err != nil {
			return nil, err
		}
		value.Key, changes[i] = setting.Path, value
	}
	return p.with(source, changes)
}

// with takes each change as a value whose key is its path.
func (p Policy) with(source string, changes []*conf.Node) (Policy, error) {
	root, err := conf.Encode(source, p.Expand())
	if err != nil {
		return nil, err
	}
	if err := layerpath.Put(root, changes); err != nil {
		return nil, err
	}
	var changed Policy
	if err := conf.Bind(root, &changed); err != nil {
		return nil, err
	}
	return changed, nil
}

// filler is a layer with defaults that depend on its other keys. They stay unset
// in the layer itself, so that they follow when [Policy.With] changes those keys.
type filler interface {
	// filled returns a copy with the defaults that apply.
	filled() Layer
}

// Get returns the present value at a [Setting]'s path: "" if it is not set, or is not a single value.
func (p Policy) Get(path string) (string, error) {
	layers := p.Expand()
	index, keys, err := layerpath.Find(layers.kinds(), path)
	if err != nil {
		return "", err
	}
	layer := layers[index]
	if router, ok := layer.(Router); ok {
		for _, branch := range router.Branches() {
			n := len(branch.Keys)
			if n > 0 && n < len(keys) && slices.EqualFunc(keys[:n], branch.Keys, strings.EqualFold) && !layerpath.IsNumber(keys[n]) {
				return branch.Layers.Get(strings.Join(keys[n:], "."))
			}
		}
	}
	if partial, ok := layer.(filler); ok {
		layer = partial.filled()
	}
	node, err := conf.Encode("", layer)
	for _, key := range keys {
		node = node.Child(key)
	}
	if node == nil {
		return "", err
	}
	return node.Text, nil
}

func (p Policy) kinds() (kinds []string) {
	for _, layer := range p {
		kinds = append(kinds, layer.Kind())
	}
	return kinds
}

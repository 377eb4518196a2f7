package policies

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/slicex"
)

// Setting is a new value for one key of a policy.
type Setting struct {
	// Path is LAYER.KEY, as in retry.budget.ratio. timeout.2.total is in the second timeout layer.
	Path string
	// Value is YAML, as it would stand in a file.
	Value string
}

// Keyed is an [Expander] whose paths name keys of its own, not those of its layers, so that it keeps
// its place when a policy is changed. A path that starts with no layer of the policy names one of its keys.
type Keyed interface {
	Expander
	// Get returns the present value of a key, or "" if it is not set.
	Get(key string) (string, error)
}

// addressable returns the layers that a path can name.
func (p Policy) addressable() (layers Policy) {
	for _, layer := range p {
		if _, keyed := layer.(Keyed); keyed {
			layers = append(layers, layer)
		} else {
			layers = append(layers, Policy{layer}.Expand()...)
		}
	}
	return layers
}

// qualify puts the kind of the first [Keyed] layer before a path that starts with no layer.
func (p Policy) qualify(path string) string {
	kind, _, _ := layerpath.Split(path)
	for _, layer := range p {
		if _, keyed := layer.(Keyed); keyed && !slices.Contains(p.kinds(), kind) {
			return layer.Kind() + "." + path
		}
	}
	return path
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
	layers := p.addressable()
	root, err := conf.Encode(source, layers)
	if err != nil {
		return nil, err
	}
	changes = slicex.Map(changes, func(change *conf.Node) *conf.Node {
		qualified := *change
		qualified.Key = layers.qualify(change.Key)
		return &qualified
	})
	if err := layerpath.Put(root, changes, expandInner); err != nil {
		return nil, err
	}
	var changed Policy
	if err := conf.Bind(root, &changed); err != nil {
		return nil, err
	}
	return changed, nil
}

// expandInner is a [layerpath.Expand]. A path that names a preset itself finds it in its place.
func expandInner(list *conf.Node, path string) (*conf.Node, error) {
	var layers Policy
	kind, _, _ := layerpath.Split(path)
	// An earlier change may have left the list invalid until a later one, and it has then been expanded already.
	if err := conf.Bind(list, &layers); err != nil || kind == (&Preset{}).Kind() {
		return list, nil //nolint:nilerr // the whole policy is checked after the last change
	}
	return conf.Encode(list.Source, layers.addressable())
}

// filler is a layer with defaults that depend on its other keys. They stay unset
// in the layer itself, so that they follow when [Policy.With] changes those keys.
type filler interface {
	// filled returns a copy with the defaults that apply.
	filled() Layer
}

// Filled is [Policy.Expand], with the defaults that depend on other keys written out too, such as what opens a breaker.
func (p Policy) Filled() Policy { return p.Expand().fill() }

// fill returns a copy with the defaults written out, in the lists inside its layers too.
func (p Policy) fill() Policy {
	layers := slices.Clone(p)
	for i, layer := range layers {
		if partial, ok := layer.(filler); ok {
			layers[i] = partial.filled()
		}
	}
	return layers
}

// Get returns the present value at a [Setting]'s path: "" if it is not set, or is not a single value.
func (p Policy) Get(path string) (string, error) {
	layers := p.addressable()
	index, keys, err := layerpath.Find(layers.kinds(), layers.qualify(path))
	if err != nil {
		return "", err
	}
	layer := layers[index]
	if keyed, ok := layer.(Keyed); ok {
		return keyed.Get(strings.Join(keys, "."))
	}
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
	node = node.At(keys...)
	if node == nil {
		return "", err
	}
	return node.Text, nil
}

func (p Policy) kinds() []string { return slicex.Map(p, Layer.Kind) }

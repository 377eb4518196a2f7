package policies

import (
	"encoding/json"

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

// Settings is a list of changes. In a file it is a map from paths to values.
type Settings []Setting

// Bind implements conf.Binder.
func (s *Settings) Bind(node *conf.Node) error {
	if node.Kind != conf.Map && node.Kind != conf.Null {
		return node.Errorf("expected paths and values, as in {timeout.total: 30s}")
	}
	*s = nil
	for _, child := range node.Children {
		value, err := json.Marshal(child)
		if err != nil {
			return err
		}
		*s = append(*s, Setting{Path: child.Key, Value: string(value)})
	}
	return nil
}

// MarshalJSON writes the form that [Settings.Bind] reads.
func (s Settings) MarshalJSON() ([]byte, error) {
	changes, err := s.parse("")
	if err != nil {
		return nil, err
	}
	return json.Marshal(&conf.Node{Kind: conf.Map, Children: changes})
}

func (s Settings) parse(source string) ([]*conf.Node, error) {
	changes := make([]*conf.Node, len(s))
	for i, setting := range s {
		value, err := conf.ParseValue(source, setting.Value)
		if err != nil {
			return nil, err
		}
		value.Key, changes[i] = setting.Path, value
	}
	return changes, nil
}

// With returns a copy of the policy, presets expanded, with the settings
// changed. They are checked together. source names them in errors.
func (p Policy) With(source string, settings ...Setting) (Policy, error) {
	changes, err := Settings(settings).parse(source)
	if err != nil {
		return nil, err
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

package policies

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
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
	layers := p.Expand()
	root, err := conf.Encode(source, layers)
	if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		index, keys, err := layers.resolve(setting.Path)
		if err != nil {
			return nil, &conf.Error{Source: source, Path: setting.Path, Message: err.Error()}
		}
		value, err := conf.ParseValue(source, setting.Value)
		if err != nil {
			return nil, err
		}
		if err := root.Children[index].Put(keys, value); err != nil {
			return nil, err
		}
	}
	var changed Policy
	return changed, conf.Bind(root, &changed)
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
	index, keys, err := layers.resolve(path)
	if err != nil {
		return "", err
	}
	layer := layers[index]
	if partial, ok := layer.(filler); ok {
		layer = partial.filled()
	}
	node, err := conf.Encode("", layer)
	for _, key := range keys[1:] {
		node = node.Child(key)
	}
	if node == nil {
		return "", err
	}
	return node.Text, nil
}

// resolve returns the index of the layer that path names, and its kind followed by the keys inside it.
func (p Policy) resolve(path string) (int, []string, error) {
	keys := strings.Split(path, ".")
	kind, nth := conf.Fold(keys[0]), 1
	if len(keys) > 1 {
		if n, err := strconv.Atoi(keys[1]); err == nil {
			nth, keys = n, slices.Delete(keys, 1, 2)
		}
	}
	var kinds []string
	count := 0
	for i, layer := range p {
		kinds = append(kinds, layer.Kind())
		if conf.Fold(layer.Kind()) == kind {
			if count++; count == nth {
				return i, keys, nil
			}
		}
	}
	if count > 0 {
		return 0, nil, fmt.Errorf("the policy has %d %s layer(s); number them from 1", count, kind)
	}
	return 0, nil, fmt.Errorf("the policy has no %s layer; %s", kind, conf.Suggest(kind, kinds))
}

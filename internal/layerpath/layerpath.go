// Package layerpath is how a layer and its keys are named from outside a policy.
//
// A path starts with a layer's kind, and from the second layer of that kind on, its
// number: retry, timeout.2. The layer's keys follow, and list items count from 1:
// retry.budget.ratio, fallback.to.2.model. A layer in a list that another holds is named
// in the same way, after the keys of that list: fallback.to.2.with.timeout. Letter case does not count.
// The layers of a service come after services.NAME, as in services.orders.retry.max_retries.
package layerpath

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

// Names gives the layers of one list their names.
type Names map[string]int

// Next returns the name of the list's next layer.
func (n Names) Next(kind string) string {
	n[kind]++
	return name(kind, n[kind])
}

func name(kind string, nth int) string {
	if nth == 1 {
		return kind
	}
	return kind + "." + strconv.Itoa(nth)
}

// Split returns the kind of layer that a path names, which of that kind it is, and the keys inside it.
func Split(path string) (kind string, nth int, keys []string) {
	keys = strings.Split(path, ".")
	if len(keys) > 1 {
		if nth, err := strconv.Atoi(keys[1]); err == nil {
			return conf.Fold(keys[0]), nth, keys[2:]
		}
	}
	return conf.Fold(keys[0]), 1, keys[1:]
}

// Canonical gives one spelling to all the ways of writing a path.
func Canonical(path string) string {
	path, inService := CutList(conf.Fold(path))
	if service, rest, _ := strings.Cut(path, "."); inService {
		return InService(service) + Canonical(rest)
	}
	kind, nth, keys := Split(path)
	return strings.Join(slices.Insert(keys, 0, name(kind, nth)), ".")
}

// Find returns the index in kinds of the layer that a path names, and the keys inside it.
func Find(kinds []string, path string) (index int, keys []string, err error) {
	kind, nth, keys := Split(path)
	count := 0
	for i := range kinds {
		if conf.Fold(kinds[i]) != kind {
			continue
		}
		count++
		if count == nth {
			return i, keys, nil
		}
	}
	if count > 0 {
		return 0, nil, fmt.Errorf("the policy has %d %s layer(s); number them from 1", count, kind)
	}
	return 0, nil, fmt.Errorf("the policy has no %s layer; %s", kind, conf.Suggest(kind, kinds))
}

// Expand returns a list of layers with its presets spelt out, as far as a path into it needs.
type Expand func(layers *conf.Node, path string) (*conf.Node, error)

// Put makes changes to a list of layers, each written as {kind: settings}. A change is a value whose key is its path.
// Where a path goes on into a list that a layer holds, expand gives the list in which the rest of the path is looked up.
func Put(layers *conf.Node, changes []*conf.Node, expand Expand) error {
	for _, change := range changes {
		if err := put(layers, change.Key, change, expand); err != nil {
			return err
		}
	}
	return nil
}

func put(layers *conf.Node, path string, change *conf.Node, expand Expand) error {
	kinds := slicex.Map(layers.Children, func(layer *conf.Node) string { return layer.Children[0].Key })
	index, keys, err := Find(kinds, path)
	if err != nil {
		return &conf.Error{Source: change.Source, Line: change.Line, Path: change.Key, Message: err.Error()}
	}
	layer := layers.Children[index]
	node := layer.Children[0]
	for i, key := range keys {
		if !IsNumber(key) && isLayers(node) {
			rest := strings.Join(keys[i:], ".")
			inner, err := expand(node, rest)
			if err != nil {
				return err
			}
			if err := layer.Put(slices.Concat([]string{kinds[index]}, keys[:i]), inner); err != nil {
				return err
			}
			return put(inner, rest, change, expand)
		}
		node = node.Child(key)
	}
	return layer.Put(slices.Insert(keys, 0, kinds[index]), change.Clone())
}

// IsNumber reports whether a key names a list's item by its position.
func IsNumber(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}

// isLayers tells a list of layers from other lists by its shape.
func isLayers(node *conf.Node) bool {
	return node != nil && node.Kind == conf.List && !slices.ContainsFunc(node.Children, func(item *conf.Node) bool {
		return item.Kind != conf.Map || len(item.Children) != 1 || item.Children[0].Kind != conf.Map
	})
}

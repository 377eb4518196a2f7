package tuning

import (
	"errors"
	"fmt"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/tunespec"
)

// changeOf returns the value of --set that gives a scenario's path one of a range's values.
func changeOf(path, value string) string { return path + "=" + value }

// cutKey returns the first key of a path into a node, which may be nil, and the rest. A name may hold dots.
func cutKey(node *conf.Node, path string) (key, rest string) {
	if i, rest := layerpath.CutName(node.Keys(), path); i >= 0 && node.Kind == conf.Map {
		return node.Children[i].Key, rest
	}
	key, rest, _ = strings.Cut(path, ".")
	if child := node.Child(key); child != nil && node.Kind == conf.Map {
		key = child.Key
	}
	return key, rest
}

// presentValue returns the baseline's value at a path that has been checked, or "" if it has none.
func (p *Problem) presentValue(path string) string {
	if !tunespec.IsScenarioValue(path) {
		present, _ := p.baseline.Get(path)
		return present
	}
	node, _ := conf.Encode("", p.source) // a scenario that was read can be encoded
	for rest := path; node != nil && rest != ""; {
		var key string
		key, rest = cutKey(node, rest)
		node = node.Child(key)
	}
	if node == nil {
		return ""
	}
	return node.Text
}

// accepts returns nil if the policy, or every scenario, can take a value.
func (p *Problem) accepts(path, value string) error {
	if !tunespec.IsScenarioValue(path) {
		return p.block.Accepts(p.baseline, path, value)
	}
	for _, s := range p.selection.Scenarios {
		if _, err := s.With(changeOf(path, value)); err != nil {
			// The place that the error names is a --set that the user never gave.
			if placed, ok := errors.AsType[*conf.Error](err); ok {
				err = fmt.Errorf("%q: %s", value, placed.Message)
			}
			return p.inScenario(s, err)
		}
	}
	return nil
}

// checkValues reports a varied value that some scenario cannot take.
func (p *Problem) checkValues() error {
	for _, varied := range p.block.Vary {
		for _, value := range varied.Value.Values {
			if tunespec.IsScenarioValue(varied.Name) && p.accepts(varied.Name, value) != nil {
				return conf.Under(p.accepts(varied.Name, value), "vary", varied.Name)
			}
		}
	}
	return nil
}

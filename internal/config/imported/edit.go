package imported

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/splice"
)

// editsFor returns what must change in the files for the given keys to take their values. A value changes nothing if
// it applies both as the files are written and after the other changes, which a default may follow.
func editsFor(policy, changed *config.Policy, set Values) ([]config.Edit, error) {
	var edits, needed []config.Edit
	for _, setting := range set {
		key := policy.Key(setting.Key)
		if key == nil {
			return nil, setting.Errorf("%w", unknownKey(policy, setting.Key))
		}
		value, err := key.Unit(setting.Text)
		if err != nil {
			return nil, setting.Errorf("%v", err)
		}
		if !has(key, value) || !has(changed.Key(setting.Key), value) {
			edits, needed = append(edits, config.Edit{At: key.At, Value: value}), append(needed, key.Needs...)
		}
	}
	for _, need := range needed {
		if !need.At.Exists() && !slices.ContainsFunc(edits, func(edit config.Edit) bool { return samePlace(edit.At, need.At) }) {
			edits = append(edits, need)
		}
	}
	return edits, nil
}

func has(key *config.Key, value json.RawMessage) bool {
	if key == nil || key.Value == "" {
		return false
	}
	present, err := key.Unit(key.Value)
	return err == nil && bytes.Equal(present, value)
}

func unknownKey(policy *config.Policy, path string) error {
	paths := slicex.Map(policy.Keys, func(key config.Key) string { return key.Path })
	return fmt.Errorf("%w, or one that these files have no place for; %s", conf.ErrUnknownKey, conf.Suggest(path, paths))
}

func samePlace(a, b config.Node) bool {
	documentA, pathA := a.Place()
	documentB, pathB := b.Place()
	return documentA == documentB && slices.Equal(pathA, pathB)
}

// edited returns the documents with the edits made. It copies only what lies on the way to an edit.
func edited(documents []config.Document, edits []config.Edit) []config.Document {
	documents = slices.Clone(documents)
	for _, edit := range edits {
		i, path := edit.At.Place()
		documents[i].Root = withValue(*documents[i].Root, path, strings.Trim(string(edit.Value), `"`))
	}
	return documents
}

func withValue(node conf.Node, path []splice.Step, text string) *conf.Node {
	if len(path) == 0 {
		node.Kind, node.Text, node.Children = conf.Scalar, text, nil
		return &node
	}
	step, kind := path[0], conf.List
	index := step.Item - 1
	if step.Item == 0 {
		kind, index = conf.Map, slices.IndexFunc(node.Children, func(child *conf.Node) bool { return child.Key == step.Key })
	}
	node.Kind, node.Text, node.Children = kind, "", slices.Clone(node.Children)
	if index < 0 || index >= len(node.Children) {
		index = len(node.Children)
		node.Children = append(node.Children, &conf.Node{Key: step.Key, Source: node.Source, Line: node.Line})
	}
	node.Children[index] = withValue(*node.Children[index], path[1:], text)
	return &node
}

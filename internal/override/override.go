// Package override applies the changes of --set to a scenario document.
package override

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

const setFlag = "--set"

// Apply makes PATH=VALUE changes to a scenario before it is bound, so that they are checked like the rest.
func Apply(root *conf.Node, changes []string) error {
	ofPolicy := map[*conf.Node][]policies.Setting{}
	var changed []*conf.Node
	for _, change := range changes {
		path, value, found := strings.Cut(change, "=")
		path = strings.TrimSpace(path)
		if !found || path == "" {
			if conf.LooksSecret(change) {
				change = mockupstream.Redacted
			}
			return fmt.Errorf("%s %q: write PATH=VALUE, as in load.rate=200/s", setFlag, change)
		}
		policy, rest := childAt(root.Child("policies"), strings.TrimPrefix(path, "policies."))
		if policy != nil && isPolicyPath(policy.Key, rest) {
			if ofPolicy[policy] == nil {
				changed = append(changed, policy)
			}
			ofPolicy[policy] = append(ofPolicy[policy], policies.Setting{Path: rest, Value: value})
		} else if err := setScenarioKey(root, path, value); err != nil {
			return err
		}
	}
	for _, node := range changed {
		if err := setLayers(root, node, ofPolicy[node]); err != nil {
			return err
		}
	}
	return nil
}

// isPolicyPath tells the rest of a path in a policy from that in a scenario key of the same name.
func isPolicyPath(policy, rest string) bool {
	first, _, _ := strings.Cut(conf.Fold(rest), ".")
	return policies.NewLayer(first) != nil || first == layerpath.Client || first == layerpath.Services || rest != "" && !isScenarioKey(policy)
}

func setLayers(root, node *conf.Node, settings []policies.Setting) error {
	var policy system.Policy
	if err := conf.Bind(node, &policy); err != nil {
		return err
	}
	policy, err := policy.With(setFlag+" "+node.Key, settings...)
	if err != nil {
		return err
	}
	encoded, err := conf.Encode(setFlag, policy)
	if err != nil {
		return err
	}
	return root.Put([]string{"policies", node.Key}, encoded)
}

var scenarioKeys = conf.Keys(reflect.TypeFor[spec.Scenario]())

func isScenarioKey(key string) bool { return slices.Contains(scenarioKeys, conf.Fold(key)) }

func setScenarioKey(root *conf.Node, path, text string) error {
	var keys []string
	for node, rest := root, path; rest != ""; {
		var key string
		if child, after := childAt(node, rest); child != nil {
			node, key, rest = child, child.Key, after
		} else {
			key, rest, _ = strings.Cut(rest, ".")
			// A misspelt name must not quietly add an upstream, a class or a policy.
			if n := len(keys); n > 0 && rest != "" && node != nil && slices.Contains([]string{"upstreams", "classes", "policies"}, conf.Fold(keys[n-1])) {
				return fmt.Errorf("%s %s: %s has no %q; %s", setFlag, path, keys[n-1], key, conf.Suggest(key, node.Keys()))
			}
			node = node.Child(key)
		}
		keys = append(keys, key)
	}
	if slices.Contains(keys, "") {
		return fmt.Errorf("%s %s: a key is empty; put one dot between keys", setFlag, path)
	}
	if !isScenarioKey(keys[0]) {
		known := slices.Concat(root.Child("policies").Keys(), scenarioKeys)
		if root.Child("policies").Child(keys[0]) != nil {
			return fmt.Errorf("%s %s: name a layer and its key too, as in %s.retry.max_retries", setFlag, path, keys[0])
		}
		return fmt.Errorf("%s %s: %q is not a policy or a key of %s; %s", setFlag, path, keys[0], root.Source, conf.Suggest(keys[0], known))
	}
	value, err := conf.ParseValue(setFlag, text)
	if err != nil {
		return err
	}
	if value.Kind == conf.Null && strings.TrimSpace(text) == "null" && remove(root, keys) {
		return nil
	}
	return root.Put(keys, value)
}

// remove deletes the value at keys, and reports whether there was one.
func remove(node *conf.Node, keys []string) bool {
	last := len(keys) - 1
	node = node.At(keys[:last]...)
	if node.Child(keys[last]) == nil {
		return false
	}
	node.Remove(keys[last])
	return true
}

// childAt returns the entry of a map whose key starts path, and the rest of the path. Keys may hold dots.
func childAt(parent *conf.Node, path string) (child *conf.Node, rest string) {
	if parent == nil || parent.Kind != conf.Map {
		return nil, ""
	}
	i, rest := layerpath.CutName(parent.Keys(), path)
	if i < 0 {
		return nil, ""
	}
	return parent.Children[i], rest
}

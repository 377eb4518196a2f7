package conf

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// YAML writes value, by its JSON form, as a person would: in block style, with
// short runs of plain values on one line.
func YAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	root, err := restyled(data)
	if err != nil {
		return "", err
	}
	root.Style = 0
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	return string(text), err
}

// FlowYAML writes JSON as YAML on one line, with its keys in the same order.
func FlowYAML(data json.RawMessage) (string, error) {
	root, err := restyled(data)
	if err != nil {
		return "", err
	}
	if root.Kind != yaml.ScalarNode {
		root.Style = yaml.FlowStyle
	}
	text, err := yaml.Dump(root, yaml.WithLineWidth(-1))
	return strings.TrimSpace(string(text)), err
}

func restyled(data json.RawMessage) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	restyle(document.Content[0])
	return document.Content[0], nil
}

func restyle(node *yaml.Node) {
	const longestFlow = 70
	node.Style = 0
	width := 0
	for _, child := range node.Content {
		restyle(child)
		width += len(child.Value) + len(", ")
	}
	nested := slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode })
	if node.Kind != yaml.ScalarNode && !nested && width <= longestFlow {
		node.Style = yaml.FlowStyle
	}
}

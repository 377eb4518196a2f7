package splice

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/drover/drover/internal/conf"
)

// Step leads to the value of a key, spelt exactly as the file has it, or else to a list's item, from 1.
type Step struct {
	Key  string
	Item int
}

// Set returns the text with one single value changed, in the document with the given index. Quotes and comments around
// an old value stay, and maps and lists on the way to a new one are made. As with [Put], parse the result to check it.
func Set(text []byte, index int, path []Step, value json.RawMessage) ([]byte, error) {
	d, err := newDocument(text)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(conf.JSONAsYAML(text)))
	for range index + 1 {
		if err := decoder.Decode(&root); err != nil {
			return nil, err
		}
	}
	changed, err := d.set(root.Content[0], path, value, len(d.lines))
	return []byte(d.mark + changed), err
}

// set changes a value under a node that ends before the line with index end.
func (d *document) set(node *yaml.Node, path []Step, value json.RawMessage, end int) (string, error) {
	switch {
	case node.Kind == yaml.AliasNode:
		return "", fmt.Errorf("line %d is an alias, whose value other places share", node.Line)
	case len(path) == 0:
		return d.replaceScalar(node, value)
	case node.Kind == yaml.SequenceNode && path[0].Item >= 1 && path[0].Item <= len(node.Content):
		if path[0].Item < len(node.Content) {
			end = node.Content[path[0].Item].Line - 1
		}
		return d.set(node.Content[path[0].Item-1], path[1:], value, end)
	case node.Kind != yaml.MappingNode || path[0].Item > 0:
		return "", fmt.Errorf("line %d has no place for it", node.Line)
	}
	entry := entryIn(node, end, func(key string) bool { return key == path[0].Key })
	if entry.value != nil {
		return d.set(entry.value, path[1:], value, entry.end)
	}
	return d.write(entry, path, value)
}

// properties matches the anchor and the tag that may come before a value.
var properties = regexp.MustCompile(`^([&!]\S*\s+)*`)

func (d *document) replaceScalar(node *yaml.Node, value json.RawMessage) (string, error) {
	from := d.start(node)
	from += len(properties.FindString(d.text[from:]))
	quote := map[yaml.Style]string{yaml.SingleQuotedStyle: "'", yaml.DoubleQuotedStyle: `"`}[node.Style&^yaml.TaggedStyle]
	rest, found := strings.CutPrefix(d.text[from:], quote+node.Value+quote)
	if node.Kind != yaml.ScalarNode || !found {
		return "", fmt.Errorf("line %d is not a plain value on one line", node.Line)
	}
	written := strings.Trim(string(value), `"`)
	switch {
	case strings.ContainsAny(written, `'"\`):
		return "", errors.New("the new value needs escapes")
	case quote == "" && (d.isJSON || strings.Contains(written, ",") || json.Valid([]byte(written))):
		written = string(value)
	}
	return d.text[:from] + quote + written + quote + rest, nil
}

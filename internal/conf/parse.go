package conf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on one document.
const (
	MaxFileSize = 1 << 20
	maxDepth    = 40
	maxValues   = 200_000 // counted after aliases are expanded
)

// ReadFile parses the YAML or JSON file at path.
func ReadFile(path string) (*Node, error) {
	data, err := ReadAtMost(path, MaxFileSize+1)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadAtMost returns the first size bytes of a file. Asking for one byte more than
// a limit shows that a file is too large, without reading all of it.
func ReadAtMost(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}

// Parse reads one YAML or JSON document. source names it in errors.
func Parse(source string, data []byte) (*Node, error) {
	documents, err := ParseAll(source, data)
	documents = slices.DeleteFunc(documents, func(document *Node) bool { return document.Kind == Null })
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return &Node{Source: source}, nil
	case len(documents) > 1:
		return nil, documents[1].Errorf("a second document starts here; put each in a file of its own")
	}
	return documents[0], nil
}

// ParseAll reads every document of a file, empty ones included. The limits apply to them together.
func ParseAll(source string, data []byte) (documents []*Node, err error) {
	if len(data) > MaxFileSize {
		return nil, &Error{Source: source, Message: fmt.Sprintf("is over the limit of %d MiB; split it", MaxFileSize>>20)}
	}
	decoder, expander := yaml.NewDecoder(bytes.NewReader(JSONAsYAML(data))), &expander{source: source}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(source, data, err)
		}
		next, err := expander.expand(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, next)
	}
}

// ParseValue reads a value that was given outside any file, as in a flag.
func ParseValue(source, text string) (*Node, error) {
	node, err := Parse(source, []byte(text))
	if err != nil {
		return nil, err
	}
	node.dropLines()
	return node, nil
}

func (n *Node) dropLines() {
	n.Line = 0
	for _, child := range n.Children {
		child.dropLines()
	}
}

func syntaxError(source string, data []byte, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{Source: source, Message: "not valid YAML: " + err.Error()}
	}
	problem := &Error{Source: source, Line: cause.Mark.Line, Message: "not valid YAML: " + cause.Message}
	remedy := "check the indentation, quotes and brackets here and just above"
	if lines := strings.Split(string(data), "\n"); problem.Line >= 1 && problem.Line <= len(lines) {
		line := lines[problem.Line-1]
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			remedy = "indent with spaces, not tabs"
		case strings.HasPrefix(line, "```"):
			remedy = "remove the Markdown fence around the text"
		case bytes.Contains(data, []byte(":\u00a0")) || bytes.Contains(data, []byte("\n\u00a0")):
			remedy = "the file has no-break spaces, as text copied from a web page does; make them plain spaces"
		}
	}
	if cause.Stage == yaml.ReaderStage {
		remedy = "save the file as UTF-8 text"
	}
	problem.Message += "; " + remedy
	return problem
}

// expander copies a YAML tree, following aliases within the limits.
type expander struct {
	source string
	values int
}

func (e *expander) expand(from *yaml.Node, depth int) (*Node, error) {
	node := &Node{Source: e.source, Line: from.Line}
	e.values++
	if e.values > maxValues {
		return nil, node.Errorf("more than %d values once aliases are expanded; use fewer", maxValues)
	}
	if depth > maxDepth {
		return nil, node.Errorf("nested more than %d deep, or an alias contains itself; flatten it", maxDepth)
	}
	switch from.Kind {
	case yaml.AliasNode:
		return e.expand(from.Alias, depth+1)
	case yaml.MappingNode:
		node.Kind = Map
		return node, e.expandMap(node, from.Content, depth)
	case yaml.SequenceNode:
		node.Kind = List
		for _, item := range from.Content {
			child, err := e.expand(item, depth+1)
			if err != nil {
				return nil, err
			}
			node.adopt(child)
		}
	default:
		if from.ShortTag() != "!!null" {
			node.Kind, node.Text = Scalar, strings.TrimSpace(from.Value)
		}
	}
	return node, nil
}

func (e *expander) expandMap(node *Node, pairs []*yaml.Node, depth int) error {
	var merged []*Node
	lines := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		child, err := e.expand(pair[1], depth+1)
		if err != nil {
			return err
		}
		child.Key, child.Line = strings.TrimSpace(key.Value), key.Line
		switch first, repeated := lines[child.Key]; {
		case key.Kind != yaml.ScalarNode:
			return child.Errorf("a key must be plain text")
		case key.ShortTag() == "!!merge" && child.Kind == List:
			merged = append(merged, child.Children...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, child)
		case repeated:
			return child.Errorf("this key is already set on line %d; keep one of them", first)
		default:
			lines[child.Key] = key.Line
			node.adopt(child)
		}
	}
	for _, other := range merged {
		if other.Kind != Map {
			return other.Errorf("<< merges maps only; point it at an anchor on a map")
		}
		for _, child := range other.Children {
			if _, overridden := lines[child.Key]; !overridden {
				lines[child.Key] = child.Line
				node.adopt(child)
			}
		}
	}
	return nil
}

// Package splice sets one key of a YAML or JSON document, and leaves every other byte as it is.
package splice

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

const byteOrderMark = "\ufeff"

// Put returns the document with a value at path, in the style of the map that it joins. A new key
// goes last. Keys before the last are compared by [conf.Fold], and the last without letter case.
// It does not handle every YAML construct, so parse the result to check it.
func Put(text []byte, path []string, value json.RawMessage) ([]byte, error) {
	d, err := newDocument(text)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(conf.JSONAsYAML(text), &root); err != nil {
		return nil, err
	}
	if len(root.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	changed, err := d.put(root.Content[0], path, value, len(d.lines))
	return []byte(d.mark + changed), err
}

func newDocument(text []byte) (*document, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8")
	}
	// The parser counts these as lines too, so its line numbers would not match ours.
	if strings.ContainsAny(strings.ReplaceAll(string(text), "\r\n", ""), "\r\u0085\u2028\u2029") {
		return nil, errors.New("it has line breaks other than LF and CRLF")
	}
	body, hadMark := strings.CutPrefix(string(text), byteOrderMark)
	d := &document{text: body, lines: slices.Collect(strings.Lines(body)), newline: "\n", isJSON: conf.IsJSON(text)}
	if strings.Contains(body, "\r\n") {
		d.newline = "\r\n"
	}
	if hadMark {
		d.mark = byteOrderMark
	}
	return d, nil
}

type document struct {
	mark    string // the byte order mark, if there is one
	text    string
	lines   []string // each with its line break
	newline string
	isJSON  bool
}

// put sets the value in a map that ends before the line with index end.
func (d *document) put(node *yaml.Node, path []string, value json.RawMessage, end int) (string, error) {
	if node.Kind != yaml.MappingNode {
		return "", fmt.Errorf("line %d is not a map that is written out in place", node.Line)
	}
	entry := entryIn(node, end, func(key string) bool {
		return strings.EqualFold(key, path[0]) || len(path) > 1 && conf.Fold(key) == conf.Fold(path[0])
	})
	if entry.value != nil && len(path) > 1 {
		return d.put(entry.value, path[1:], value, entry.end)
	}
	return d.write(entry, slicex.Map(path, func(key string) Step { return Step{Key: key} }), value)
}

// mapEntry is where a map has a key, or would have it.
type mapEntry struct {
	parent *yaml.Node
	pairs  [][]*yaml.Node // the parent's keys and values
	index  int            // among the pairs, or -1
	value  *yaml.Node     // nil if it is missing or empty
	end    int            // the index of the line that it ends before
}

func entryIn(parent *yaml.Node, end int, matches func(key string) bool) mapEntry {
	e := mapEntry{parent: parent, pairs: slices.Collect(slices.Chunk(parent.Content, 2)), end: end}
	e.index = slices.IndexFunc(e.pairs, func(pair []*yaml.Node) bool { return matches(pair[0].Value) })
	if e.index >= 0 && e.index < len(e.pairs)-1 {
		e.end = e.pairs[e.index+1][0].Line - 1
	}
	if e.index >= 0 && e.pairs[e.index][1].ShortTag() != "!!null" {
		e.value = e.pairs[e.index][1]
	}
	return e
}

// write replaces or adds a whole entry. path starts with its key, and the maps and lists on the way to the value are made.
func (d *document) write(e mapEntry, path []Step, value json.RawMessage) (string, error) {
	for _, step := range slices.Backward(path) {
		if step.Item > 0 {
			value = slices.Concat([]byte("["), value, []byte("]"))
		} else {
			value, _ = json.Marshal(conf.Named[json.RawMessage]{{Name: step.Key, Value: value}}) // a bad value fails when it is rendered
		}
	}
	if e.parent.Style&yaml.FlowStyle != 0 {
		return d.putInFlow(e.parent, e.pairs, e.index, value)
	}
	return d.putInBlock(e.pairs, e.index, value, e.end)
}

// offset returns the byte offset of the line with the given index.
func (d *document) offset(line int) int {
	return len(strings.Join(d.lines[:min(line, len(d.lines))], ""))
}

// start returns the byte offset of a node. The parser's columns count characters, not bytes.
func (d *document) start(node *yaml.Node) int {
	line := []rune(d.lines[min(node.Line, len(d.lines))-1])
	return d.offset(node.Line-1) + len(string(line[:min(node.Column-1, len(line))]))
}

// putInBlock replaces the pair with the given index, or adds one if that is -1. entry is a map of one key.
func (d *document) putInBlock(pairs [][]*yaml.Node, index int, entry json.RawMessage, end int) (string, error) {
	key := pairs[len(pairs)-1][0]
	if index >= 0 {
		key = pairs[index][0]
	}
	// The pair ends with its last line of content, or of comment that is indented under it.
	indent, last := key.Column-1, key.Line
	for i := key.Line; i < min(end, len(d.lines)); i++ {
		line := d.lines[i]
		trimmed := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...") {
			break
		}
		if strings.TrimSpace(line) != "" && (trimmed[0] != '#' || len(line)-len(trimmed) > indent) {
			last = i + 1
		}
	}
	rendered, err := conf.YAML(entry)
	var added strings.Builder
	for line := range strings.Lines(rendered) {
		added.WriteString(strings.Repeat(" ", indent) + strings.TrimSuffix(line, "\n") + d.newline)
	}
	from, to := d.offset(last), d.offset(last)
	if index >= 0 {
		from = d.offset(key.Line - 1)
	}
	if before := d.text[:from]; before != "" && !strings.HasSuffix(before, "\n") {
		return before + d.newline + added.String(), err
	}
	return d.text[:from] + added.String() + d.text[to:], err
}

func (d *document) putInFlow(node *yaml.Node, pairs [][]*yaml.Node, index int, entry json.RawMessage) (string, error) {
	rendered, err := d.inOneLine(entry)
	if len(pairs) == 0 {
		inside := d.start(node) + strings.IndexByte(d.text[d.start(node):], '{') + 1
		return d.text[:inside] + rendered + d.text[inside:], err
	}
	if index >= 0 {
		from := d.start(pairs[index][0])
		return d.text[:from] + rendered + d.text[d.endInFlow(from):], err
	}
	key := pairs[len(pairs)-1][0]
	from := d.start(key)
	end, separator := d.endInFlow(from), ", "
	if lead := d.text[d.offset(key.Line-1):from]; strings.TrimSpace(lead) == "" {
		separator = "," + d.newline + lead
	}
	return d.text[:end] + separator + rendered + d.text[end:], err
}

// inOneLine writes the pair of a map of one key, without the braces.
func (d *document) inOneLine(entry json.RawMessage) (string, error) {
	var node yaml.Node
	if err := yaml.Unmarshal(entry, &node); err != nil {
		return "", err
	}
	if !d.isJSON {
		unquote(&node)
	}
	text, err := yaml.Dump(node.Content[0], yaml.WithLineWidth(-1))
	if d.isJSON && !json.Valid(text) {
		text = entry // YAML has escapes that JSON lacks
	}
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(string(text)), "{"), "}"), err
}

func unquote(node *yaml.Node) {
	node.Style &= yaml.FlowStyle
	for _, child := range node.Content {
		unquote(child)
	}
}

// endInFlow returns where the pair that starts at from ends, before any comma, space or comment.
func (d *document) endInFlow(from int) (end int) {
	const space = " \t\r\n"
	depth, previous := 0, byte(',')
	for i := from; i < len(d.text); i++ {
		switch c := d.text[i]; {
		case strings.IndexByte(space, c) >= 0:
			continue
		case c == '#' && strings.IndexByte(space, d.text[i-1]) >= 0:
			comment, _, _ := strings.Cut(d.text[i:], "\n")
			i += len(comment)
			continue
		case depth == 0 && (c == ',' || c == '}'):
			return end
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		// A quote inside a plain word is only a letter. Two single quotes in a row read as one string after another.
		case (c == '"' || c == '\'') && strings.IndexByte("{[,:'", previous) >= 0:
			for i++; i < len(d.text)-1 && d.text[i] != c; i++ {
				if c == '"' && d.text[i] == '\\' {
					i++
				}
			}
		}
		end = min(i+1, len(d.text))
		previous = d.text[end-1]
	}
	return end
}

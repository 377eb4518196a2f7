package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/splice"
	"github.com/drover/drover/internal/units"
)

// Node is a place in a document, which may hold nothing. Its readers return the given default for
// such a place. A bad value fails the whole reading, so a format checks no errors as it goes.
// The zero Node is no place at all: it holds nothing, and nothing can be written there.
type Node struct {
	in       *Input
	document int
	path     []splice.Step
	value    *conf.Node // nil if the file lacks it
	nearest  *conf.Node // value, or the last one above it that the file has
}

// Exists reports whether the place holds a value.
func (n Node) Exists() bool { return n.value != nil && n.value.Kind != conf.Null }

// IsPlace reports whether a value is written at the node, or could be.
func (n Node) IsPlace() bool { return n.in != nil }

// IsMap reports whether the place holds keys and values.
func (n Node) IsMap() bool { return n.value != nil && n.value.Kind == conf.Map }

// IsList reports whether the place holds a list.
func (n Node) IsList() bool { return n.value != nil && n.value.Kind == conf.List }

// Or returns n if it exists, or else other.
func (n Node) Or(other Node) Node {
	if n.Exists() {
		return n
	}
	return other
}

// Place returns the index of the node's document among those that were read, and the way to it from the top.
func (n Node) Place() (document int, path []splice.Step) { return n.document, n.path }

// Source returns the name of the file that the node is in, or "" for the zero Node.
func (n Node) Source() string { return n.finding("", nil).File }

// Key returns the last key on the way to the node, as it is written.
func (n Node) Key() string {
	for _, step := range slices.Backward(n.path) {
		if step.Item == 0 {
			return step.Key
		}
	}
	return ""
}

func (n Node) child(step splice.Step, value *conf.Node) Node {
	return Node{in: n.in, document: n.document, path: append(slices.Clip(n.path), step), value: value, nearest: cmp.Or(value, n.nearest)}
}

// Get follows keys down through maps.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		var found *conf.Node
		if n.IsMap() {
			if i := slices.IndexFunc(n.value.Children, func(child *conf.Node) bool { return n.in.sameKey(child.Key, key) }); i >= 0 {
				found, key = n.value.Children[i], n.value.Children[i].Key
			}
		}
		n = n.child(splice.Step{Key: key}, found)
	}
	return n
}

func (in *Input) sameKey(written, known string) bool {
	return written == known || in.format.SameKey != nil && in.format.SameKey(written, known)
}

// Item returns a list's item by its number, from 1.
func (n Node) Item(number int) Node {
	var found *conf.Node
	if n.IsList() && number <= len(n.value.Children) {
		found = n.value.Children[number-1]
	}
	return n.child(splice.Step{Item: number}, found)
}

// Items returns the items of a list. Any other value is an error.
func (n Node) Items() (items []Node) {
	if !n.IsList() {
		n.expected("a list")
		return nil
	}
	for i := range n.value.Children {
		items = append(items, n.Item(i+1))
	}
	return items
}

// Entries returns the values of a map, each of which knows its [Node.Key]. Any other value is an error.
func (n Node) Entries() (entries []Node) {
	if !n.IsMap() {
		n.expected("keys and values")
		return nil
	}
	for _, child := range n.value.Children {
		entries = append(entries, n.child(splice.Step{Key: child.Key}, child))
	}
	return entries
}

// Unknown returns the entries of a map whose keys are not among the known ones.
func (n Node) Unknown(known ...string) []Node {
	return slices.DeleteFunc(n.Entries(), func(entry Node) bool {
		return slices.ContainsFunc(known, func(key string) bool { return n.in.sameKey(entry.Key(), key) })
	})
}

// Text returns a single value as it is written, or "". Print it only through [Quote].
func (n Node) Text() string {
	if n.value == nil {
		return ""
	}
	return n.value.Text
}

// Rendered is [Node.Text] for a value that decides what the file means, and so cannot be a placeholder.
func (n Node) Rendered() string {
	if placeholder.MatchString(n.Text()) {
		n.Failf("is a placeholder")
	}
	return n.Text()
}

// Float reads a number from least to most.
func (n Node) Float(usual, least, most float64) float64 {
	if !n.Exists() {
		return usual
	}
	number, err := strconv.ParseFloat(n.Text(), 64)
	if err != nil || !(number >= least && number <= most) {
		n.Failf("expected a number from %s to %s", units.FormatNumber(least), units.FormatNumber(most))
		return usual
	}
	return number
}

// Int reads a whole number from least to most.
func (n Node) Int(usual, least, most int) int {
	if !n.Exists() {
		return usual
	}
	number, err := strconv.ParseFloat(n.Text(), 64)
	if err != nil || number != math.Trunc(number) || number < float64(least) || number > float64(most) {
		n.Failf("expected a whole number from %d to %d", least, most)
		return usual
	}
	return int(number)
}

// Bool reads true or false, in any of YAML's spellings.
func (n Node) Bool(usual bool) bool {
	if value, ok := conf.ParseBool(n.Text()); ok {
		return value
	}
	n.expected("true or false")
	return usual
}

// expected fails unless the place is empty.
func (n Node) expected(what string) {
	if n.Exists() {
		n.Failf("expected %s", what)
	}
}

var (
	placeholder = regexp.MustCompile(`\{\{|\{%|\$\{|\$\(|^\$\w`)
	quantity    = regexp.MustCompile(`^[-+]?[\d.,]{1,12} ?[a-zA-Z%]{0,7}$`)
)

// Failf ends the reading with an error at the node. The error shows the value only if that is a quantity.
func (n Node) Failf(format string, args ...any) {
	if n.in == nil || n.in.err != nil {
		return
	}
	problem := &conf.Error{Source: n.nearest.Source, Line: n.nearest.Line, Path: Quote(n.Key()), Message: fmt.Sprintf(format, args...)}
	if quantity.MatchString(n.Text()) {
		problem.Value = n.Text()
	}
	if placeholder.MatchString(n.Text()) {
		problem.Message = "is a placeholder of a template; render the file first, and give drover the result"
	}
	n.in.err = problem
}

func (n Node) finding(format string, args []any) Finding {
	at := cmp.Or(n.nearest, &conf.Node{})
	return Finding{File: at.Source, Line: at.Line, Text: fmt.Sprintf(format, args...)}
}

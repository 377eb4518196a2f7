// Package conf binds YAML to Go values strictly, so that every mistake is
// reported with its file, line, value and remedy.
package conf

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Kind tells what a [Node] holds.
type Kind uint8

// The kinds of node. Null is a key with nothing after it.
const (
	Null Kind = iota
	Scalar
	Map
	List
)

// Node is a value of a document, with aliases and merges resolved.
type Node struct {
	Kind     Kind
	Key      string // its key in the parent map
	Text     string // a Scalar's text
	Children []*Node
	Source   string // a file name, or the flag that supplied the value
	Line     int    // 0 if the source has no lines
	// Loaded is what was read from the file that this node names. Clones keep it, so that binding them reads nothing again.
	Loaded any
	parent *Node
}

// Root returns the top of the document that n is in.
func (n *Node) Root() *Node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

// Resolve returns where a path that is written at n leads. One in a file starts at that file's folder, and one in a flag at the working folder.
func (n *Node) Resolve(path string) string {
	if filepath.IsAbs(path) || n.Line == 0 {
		return path
	}
	return filepath.Join(filepath.Dir(n.Source), path)
}

// Fold gives the spelling under which keys and choices are compared, so that
// Max-Retries is max_retries.
func Fold(word string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(strings.ToLower(word)), "_"), "-", "_")
}

// Child returns a map's value for key, or a list's item for a number from 1. It is nil if there is none.
func (n *Node) Child(key string) *Node {
	if n == nil {
		return nil
	}
	if n.Kind == List {
		if i, err := strconv.Atoi(key); err == nil && i >= 1 && i <= len(n.Children) {
			return n.Children[i-1]
		}
		return nil
	}
	i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key })
	if i < 0 {
		i = slices.IndexFunc(n.Children, func(child *Node) bool { return Fold(child.Key) == Fold(key) })
	}
	if i < 0 {
		return nil
	}
	return n.Children[i]
}

// At follows keys down as [Node.Child] does.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		n = n.Child(key)
	}
	return n
}

// Keys lists the keys of a map, in order. It is empty for nil.
func (n *Node) Keys() (keys []string) {
	if n != nil {
		for _, child := range n.Children {
			keys = append(keys, child.Key)
		}
	}
	return keys
}

// Put sets the value at path, making maps on the way where there are none.
func (n *Node) Put(path []string, value *Node) error {
	key, old := path[0], n.Child(path[0])
	if n.Kind == List && old == nil {
		return value.Errorf("%s is a list of %d; name an item by its number, from 1, in place of %q",
			n.path(), len(n.Children), key)
	}
	if n.Kind != List && n.Kind != Map {
		n.Kind, n.Text = Map, ""
	}
	if len(path) > 1 {
		if old == nil {
			old = &Node{Kind: Map, Key: key, Source: value.Source}
			n.adopt(old)
		}
		return old.Put(path[1:], value)
	}
	if old == nil {
		value.Key = key
		n.adopt(value)
		return nil
	}
	value.Key, value.parent = old.Key, n
	n.Children[slices.Index(n.Children, old)] = value
	return nil
}

// Remove deletes a map's key, if it is there.
func (n *Node) Remove(key string) {
	old := n.Child(key)
	n.Children = slices.DeleteFunc(n.Children, func(child *Node) bool { return child == old })
}

// Clone returns a copy that shares nothing with n.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Children = nil
	for _, child := range n.Children {
		clone.adopt(child.Clone())
	}
	return &clone
}

// Equal reports whether two nodes hold the same. It disregards lines, and the order of a map's keys.
func (n *Node) Equal(other *Node) bool {
	ordered := func(n *Node) []*Node {
		return slices.SortedStableFunc(slices.Values(n.Children), func(a, b *Node) int { return strings.Compare(a.Key, b.Key) })
	}
	return n.Kind == other.Kind && n.Key == other.Key && n.Text == other.Text && slices.EqualFunc(ordered(n), ordered(other), (*Node).Equal)
}

// MarshalJSON writes n with every scalar as a string, which [Bind] reads alike.
func (n *Node) MarshalJSON() ([]byte, error) {
	switch n.Kind {
	case Scalar:
		return json.Marshal(n.Text)
	case List:
		return json.Marshal(append([]*Node{}, n.Children...))
	case Map:
		pairs := make(Named[*Node], len(n.Children))
		for i, child := range n.Children {
			pairs[i] = Entry[*Node]{child.Key, child}
		}
		return pairs.MarshalJSON()
	}
	return []byte("null"), nil
}

func (n *Node) adopt(child *Node) {
	child.parent = n
	n.Children = append(n.Children, child)
}

// path names the node by the keys above it. The line number tells list items apart.
func (n *Node) path() string {
	var keys []string
	for ; n != nil; n = n.parent {
		if n.Key != "" {
			keys = append(keys, hideSecret(n.Key))
		}
	}
	slices.Reverse(keys)
	return strings.Join(keys, ".")
}

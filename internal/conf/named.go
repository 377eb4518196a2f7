package conf

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/slicex"
)

// MaxNameLength is the longest name, in bytes, that a user may give to anything.
const MaxNameLength = 200

// Entry is one name of a [Named] with its value.
type Entry[T any] struct {
	Name  string
	Value T
}

// Named is a map with the user's own names for keys, kept in the file's order.
type Named[T any] []Entry[T]

// Names lists the names in order.
func (m Named[T]) Names() []string {
	return slicex.Map(m, func(entry Entry[T]) string { return entry.Name })
}

// Index returns the position of name, ignoring letter case, or -1.
func (m Named[T]) Index(name string) int {
	return slices.IndexFunc(m, func(entry Entry[T]) bool { return strings.EqualFold(entry.Name, name) })
}

// Find returns the value of name, or nil.
func (m Named[T]) Find(name string) *T {
	if i := m.Index(name); i >= 0 {
		return &m[i].Value
	}
	return nil
}

// CheckName refuses names that could not be shown on one line.
func CheckName(name string) error {
	if name == "" || len(name) > MaxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		return Problem("", "a name must be one line of 1 to %d bytes", MaxNameLength)
	}
	return nil
}

// Bind implements [Binder].
func (m *Named[T]) Bind(node *Node) error {
	if node.Kind != Map && node.Kind != Null {
		return node.Errorf("expected names with a value each, as in {name: ...}; remove any leading dashes")
	}
	*m = make(Named[T], len(node.Children))
	lines := map[string]int{}
	for i, child := range node.Children {
		if err := CheckName(child.Key); err != nil {
			return child.Locate(err)
		}
		if line, repeated := lines[strings.ToLower(child.Key)]; repeated {
			return child.Errorf("differs only in letter case from the name on line %d; rename one", line)
		}
		lines[strings.ToLower(child.Key)] = child.Line
		(*m)[i].Name = child.Key
		if err := Bind(child, &(*m)[i].Value); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes an object in the same order.
func (m Named[T]) MarshalJSON() ([]byte, error) {
	pairs := make([][]byte, len(m))
	for i, entry := range m {
		name, _ := json.Marshal(entry.Name)
		value, err := json.Marshal(entry.Value)
		if err != nil {
			return nil, err
		}
		pairs[i] = slices.Concat(name, []byte(":"), value)
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}")), nil
}

// UnmarshalJSON reads what [Named.MarshalJSON] writes, in order.
func (m *Named[T]) UnmarshalJSON(data []byte) (err error) {
	*m = nil
	object := gjson.ParseBytes(data)
	if !object.IsObject() && object.Type != gjson.Null {
		return errors.New("expected a JSON object")
	}
	for name, value := range object.ForEach {
		if err == nil && object.IsObject() {
			*m = append(*m, Entry[T]{Name: name.Str})
			err = json.Unmarshal([]byte(value.Raw), &(*m)[len(*m)-1].Value)
		}
	}
	return err
}

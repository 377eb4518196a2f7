package conf

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Encode returns the node that [Bind] would turn back into value. It follows json tags as encoding/json does.
func Encode(source string, value any) (*Node, error) {
	e := encoder{source: source}
	node := e.encode(reflect.ValueOf(value))
	return node, e.err
}

type encoder struct {
	source string
	err    error // the first
}

// ordered is any [Named].
type ordered interface {
	each(func(name string, value any))
}

func (m Named[T]) each(visit func(name string, value any)) {
	for _, entry := range m {
		visit(entry.Name, entry.Value)
	}
}

func (e *encoder) encode(value reflect.Value) *Node {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	node := &Node{Source: e.source}
	if !value.IsValid() {
		return node
	}
	if plain := writers[value.Type()]; plain != nil {
		return e.encode(reflect.ValueOf(plain(value.Interface())))
	}
	// A pointer has the methods of both receivers.
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	switch own := pointer.Interface().(type) {
	case *Node:
		return own.Clone()
	case ordered:
		node.Kind = Map
		own.each(func(name string, item any) { e.add(node, name, reflect.ValueOf(item)) })
	case encoding.TextMarshaler:
		text, err := own.MarshalText()
		node.Kind, node.Text, e.err = Scalar, string(text), cmp.Or(e.err, err)
	case json.Marshaler:
		// Only a user's type comes here, and its JSON is all that is known of its form.
		text, err := own.MarshalJSON()
		parsed, parseErr := ParseValue(e.source, string(text))
		node, e.err = cmp.Or(parsed, node), cmp.Or(e.err, err, parseErr)
	default:
		e.fill(node, value)
	}
	return node
}

func (e *encoder) fill(node *Node, value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		node.Kind = Map
		for _, f := range fieldsOf(value.Type()) {
			held, err := value.FieldByIndexErr(f.Index)
			if err == nil && held.CanInterface() && !omitted(f.Tag.Get("json"), held) {
				e.add(node, f.key, held)
			}
		}
	case reflect.Slice:
		node.Kind = List
		for _, item := range value.Seq2() {
			e.add(node, "", item)
		}
	case reflect.Map:
		node.Kind = Map
		for key, item := range value.Seq2() {
			e.add(node, e.encode(key).Text, item)
		}
		slices.SortFunc(node.Children, func(a, b *Node) int { return cmp.Compare(a.Key, b.Key) })
	default:
		node.Kind, node.Text = Scalar, scalarText(value)
	}
}

func (e *encoder) add(parent *Node, key string, value reflect.Value) {
	child := e.encode(value)
	child.Key = key
	parent.adopt(child)
}

// scalarText does not use a String method, which Bind could not undo.
func scalarText(value reflect.Value) string {
	switch {
	case value.CanInt():
		return fmt.Sprint(value.Int())
	case value.CanUint():
		return fmt.Sprint(value.Uint())
	case value.CanFloat():
		return strconv.FormatFloat(value.Float(), 'f', -1, value.Type().Bits())
	case value.Kind() == reflect.Bool:
		return fmt.Sprint(value.Bool())
	}
	return value.String()
}

func omitted(tag string, field reflect.Value) bool {
	if !strings.Contains(tag, ",omitempty") {
		return strings.Contains(tag, ",omitzero") && field.IsZero()
	}
	if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
		return field.Len() == 0
	}
	return field.IsZero()
}

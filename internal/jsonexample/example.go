// Package jsonexample makes a small JSON value that is valid for a JSON Schema.
//
// A schema comes from a client, so it may be recursive or hostile. The search has a limit on
// depth, at which a list becomes empty and a union takes another branch, and a budget of steps.
//
// It reads the keywords that the AI APIs' structured output takes. It ignores not, if, contains,
// propertyNames, patternProperties and dependencies between properties, and takes oneOf for anyOf.
package jsonexample

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Limits on a schema and on its example, in bytes.
const (
	MaxSchema  = 1 << 20
	MaxExample = 64 << 10
)

// maxSteps is the budget of one search. A step is about one schema visited or one byte written.
const maxSteps = 4 * MaxExample

// ErrNoExample means that a schema is not JSON, allows no value, or is past the limits.
var ErrNoExample = errors.New("no value within the limits fits the schema")

func find(schemaText string) (string, error) {
	var root any
	decoder := json.NewDecoder(strings.NewReader(schemaText))
	decoder.UseNumber()
	if len(schemaText) > MaxSchema || decoder.Decode(&root) != nil {
		return "", ErrNoExample
	}
	for _, depth := range []int{6, 12, 32} {
		// An app is better served by a list with an item, but empty lists fit where those do not.
		for _, items := range []int{1, 0} {
			s := search{root: root, steps: maxSteps, usualItems: items}
			if s.value([]any{root}, depth, 0) {
				return string(s.out), nil
			}
		}
	}
	return "", ErrNoExample
}

// search writes one example. Its methods report whether they found a value.
type search struct {
	root       any
	steps      int
	usualItems int
	out        []byte
}

func (s *search) spend(steps int) bool {
	s.steps -= steps
	return s.steps > 0
}

func (s *search) write(text string) bool {
	s.out = append(s.out, text...)
	return s.spend(len(text)) && len(s.out) <= MaxExample
}

func (s *search) writeJSON(value any) bool {
	text, err := json.Marshal(value)
	return err == nil && s.write(string(text))
}

// firstOf keeps what the first of count tries to succeed has written.
func (s *search) firstOf(count int, try func(i int) bool) bool {
	mark := len(s.out)
	for i := 0; i < count && s.spend(1); i++ {
		if try(i) {
			return true
		}
		s.out = s.out[:mark]
	}
	return false
}

// value writes a value that fits all of the schemas. Variants differ where they can, for lists of unique items.
func (s *search) value(schemas []any, depth, variant int) bool {
	return depth > 0 && s.resolve(nil, schemas, depth, variant)
}

// union is the branches of an anyOf or a oneOf, of which none has been chosen yet.
type union []any

// resolve follows the references and chooses the branches of the pending schemas, and then writes a value.
func (s *search) resolve(all rules, pending []any, depth, variant int) bool {
	const maxRules = 100 // which also ends a loop of references
	for len(pending) > 0 {
		if len(all) > maxRules || !s.spend(len(all)+len(pending)) {
			return false
		}
		next, rest := pending[0], slices.Clip(pending[1:])
		switch next := next.(type) {
		case bool:
			if !next {
				return false
			}
		case union:
			return s.firstOf(len(next), func(i int) bool {
				return s.resolve(slices.Clip(all), append(rest, next[i]), depth, variant)
			})
		case map[string]any:
			all, rest = append(all, next), append(rest, s.applied(next)...)
		default:
			return false
		}
		pending = rest
	}
	return s.typed(all, depth, variant)
}

// applied lists the other schemas that a schema applies to the same value.
func (s *search) applied(schema map[string]any) (others []any) {
	if reference, ok := schema["$ref"].(string); ok && s.spend(len(reference)/8) {
		others = append(others, s.target(reference))
	}
	if parts, ok := schema["allOf"].([]any); ok {
		others = append(others, parts...)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches, ok := schema[keyword].([]any); ok {
			others = append(others, union(branches))
		}
	}
	return others
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target returns nil for a reference to anything but a part of this schema. Nothing is ever fetched.
func (s *search) target(reference string) any {
	pointer, err := url.PathUnescape(reference)
	keys := strings.Split(pointer, "/")
	if err != nil || keys[0] != "#" {
		return nil
	}
	at := s.root
	for _, key := range keys[1:] {
		switch parent := at.(type) {
		case map[string]any:
			at = parent[pointerEscapes.Replace(key)]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			at = parent[index]
		default:
			return nil
		}
	}
	return at
}

// types are in the order of preference. Null is last, since an app can do least with it.
var types = []string{"string", "object", "array", "integer", "number", "boolean", "null"}

func (s *search) typed(all rules, depth, variant int) bool {
	if !s.spend(all.weight()) {
		return false
	}
	if constants := each[any](all, "const"); len(constants) > 0 {
		return s.allows(all, constants[0]) && s.writeJSON(constants[0])
	}
	if enums := each[[]any](all, "enum"); len(enums) > 0 {
		return s.firstOf(len(enums[0]), func(i int) bool {
			member := enums[0][(i+variant)%len(enums[0])]
			return s.allows(all, member) && s.writeJSON(member)
		})
	}
	order := append(all.impliedType(), types...)
	return s.firstOf(len(order), func(i int) bool {
		return !slices.Contains(order[:i], order[i]) && all.allowsType(order[i]) && s.ofType(order[i], all, depth, variant)
	})
}

func (s *search) ofType(name string, all rules, depth, variant int) bool {
	switch name {
	case "string":
		return s.text(all, variant)
	case "object":
		return s.object(all, depth, variant)
	case "array":
		return s.array(all, depth, variant)
	case "integer", "number":
		return s.number(all, name == "integer", variant)
	case "boolean":
		return s.write(strconv.FormatBool(variant%2 == 0))
	}
	return s.write("null")
}

// object writes the required properties, and others only to reach minProperties.
func (s *search) object(all rules, depth, variant int) bool {
	var names []string
	seen := map[string]bool{}
	add := func(name string) {
		if s.spend(1+len(name)/8) && !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	for _, name := range slices.Concat(each[[]any](all, "required")...) {
		if name, ok := name.(string); ok {
			add(name)
		}
	}
	least, most := all.counts("minProperties", "maxProperties")
	for _, properties := range each[map[string]any](all, "properties") {
		if len(names) < least && s.spend(len(properties)) {
			for _, name := range slices.Sorted(maps.Keys(properties)) {
				if len(names) < least {
					add(name)
				}
			}
		}
	}
	for i := 0; len(names) < least && s.spend(1); i++ {
		add(word + strconv.Itoa(i))
	}
	ok := len(names) <= most && s.write("{")
	for i := 0; ok && i < len(names); i++ {
		ok = (i == 0 || s.write(",")) && s.writeJSON(names[i]) && s.write(":") && s.value(all.property(names[i]), depth-1, variant)
	}
	return ok && s.write("}")
}

func (s *search) array(all rules, depth, variant int) bool {
	least, most := all.counts("minItems", "maxItems")
	usual := min(max(least, s.usualItems, all.tupleLength()), most)
	unique := slices.Contains(each[bool](all, "uniqueItems"), true)
	lengths := slices.Compact([]int{usual, least})
	return least <= most && s.firstOf(len(lengths), func(try int) bool {
		ok, seen := s.write("["), map[string]bool{}
		for i := 0; ok && i < lengths[try]; i++ {
			if unique {
				variant = i
			}
			ok = i == 0 || s.write(",")
			start := len(s.out)
			ok = ok && s.value(all.item(i), depth-1, variant)
			if ok && unique {
				item := string(s.out[start:])
				ok, seen[item] = !seen[item], true
			}
		}
		return ok && s.write("]")
	})
}

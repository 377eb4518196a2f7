package jsonexample

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
)

// rules are the schemas that one value must fit, with their references and unions resolved.
type rules []map[string]any

// each returns a keyword's value in every schema where it has the type T.
func each[T any](all rules, keyword string) (values []T) {
	for _, schema := range all {
		if value, ok := schema[keyword]; ok {
			// A JSON null fails every type assertion, though it is a valid const.
			if typed, ok := value.(T); ok || value == nil && keyword == "const" {
				values = append(values, typed)
			}
		}
	}
	return values
}

// weight is the steps that it takes to read the types.
func (all rules) weight() int {
	steps := 1 + len(all)
	for _, names := range each[[]any](all, "type") {
		steps += len(names)
	}
	return steps
}

// numbers leaves out a number that is too long to be meant.
func (all rules) numbers(keyword string) (values []float64) {
	const maxDigits = 400
	for _, number := range each[json.Number](all, keyword) {
		if len(number) > maxDigits {
			continue
		}
		if value, err := number.Float64(); err == nil {
			values = append(values, value)
		}
	}
	return values
}

// counts returns the bounds on a length. Both stop just past the longest example.
func (all rules) counts(lower, upper string) (least, most int) {
	const beyond = MaxExample + 1
	low := slices.Max(append(all.numbers(lower), 0))
	high := slices.Min(append(all.numbers(upper), beyond))
	return int(math.Min(low, beyond)), int(math.Max(high, -1))
}

func (all rules) allowsType(name string) bool {
	matches := func(stated any) bool { return stated == name || stated == "number" && name == "integer" }
	for _, stated := range each[any](all, "type") {
		names, isList := stated.([]any)
		if !matches(stated) && (!isList || !slices.ContainsFunc(names, matches)) {
			return false
		}
	}
	return true
}

// impliedType is the type that the keywords are about, for the schemas that state none.
func (all rules) impliedType() []string {
	switch {
	case each[any](all, "properties") != nil || each[any](all, "required") != nil:
		return []string{"object"}
	case each[any](all, "items") != nil:
		return []string{"array"}
	}
	return nil
}

// allows reports whether a const or a member of an enum has the right type and is in every enum.
func (s *search) allows(all rules, value any) bool {
	text, err := json.Marshal(value)
	if err != nil || !s.spend(len(text)) {
		return false
	}
	for _, enum := range each[[]any](all, "enum") {
		if !slices.ContainsFunc(enum, func(member any) bool { return s.spend(1+len(text)/8) && reflect.DeepEqual(member, value) }) {
			return false
		}
	}
	return s.spend(all.weight()) && all.allowsType(typeOf(value))
}

func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case json.Number:
		if strings.Contains(strings.TrimSuffix(string(value), ".0"), ".") {
			return "number"
		}
		return "integer"
	}
	return "null"
}

// property returns the schemas of an object's property.
func (all rules) property(name string) (schemas []any) {
	for _, schema := range all {
		properties, _ := schema["properties"].(map[string]any)
		if own, ok := properties[name]; ok {
			schemas = append(schemas, own)
		} else if other, ok := schema["additionalProperties"]; ok {
			schemas = append(schemas, other)
		}
	}
	return schemas
}

// tuple returns the schemas of an array's first items, and the keyword for the rest. Drafts before 2020 name them differently.
func tuple(schema map[string]any) (first []any, rest string) {
	if first, ok := schema["items"].([]any); ok {
		return first, "additionalItems"
	}
	first, _ = schema["prefixItems"].([]any)
	return first, "items"
}

func (all rules) tupleLength() (length int) {
	for _, schema := range all {
		first, _ := tuple(schema)
		length = max(length, len(first))
	}
	return length
}

// item returns the schemas of an array's item.
func (all rules) item(index int) (schemas []any) {
	for _, schema := range all {
		first, rest := tuple(schema)
		if index < len(first) {
			schemas = append(schemas, first[index])
		} else if other, ok := schema[rest]; ok {
			schemas = append(schemas, other)
		}
	}
	return schemas
}

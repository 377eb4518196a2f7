// Package slicex has the functions on slices that the standard library lacks. None changes its input.
package slicex

import (
	"maps"
	"slices"
	"strings"
)

// Map returns the result of convert for each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter returns the items for which keep is true.
func Filter[Item any](items []Item, keep func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !keep(item) })
}

// Count returns the number of items for which match is true.
func Count[Item any](items []Item, match func(Item) bool) int { return len(Filter(items, match)) }

// Unique returns the first of each set of equal items, in order. It is meant for short slices.
func Unique[Item comparable](items []Item) (unique []Item) {
	for _, item := range items {
		if !slices.Contains(unique, item) {
			unique = append(unique, item)
		}
	}
	return unique
}

// SortedKeys returns a map's keys in order.
func SortedKeys[Key ~string, Value any](m map[Key]Value) []Key { return slices.Sorted(maps.Keys(m)) }

// IndexFold returns the position of a name, ignoring letter case, or -1.
func IndexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

// ContainsFold reports whether names holds a name, ignoring letter case.
func ContainsFold(names []string, name string) bool { return IndexFold(names, name) >= 0 }

// Find returns the first item for which match is true, in its place, or nil.
func Find[Item any](items []Item, match func(Item) bool) *Item {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

// Strings converts names of any type to plain strings.
func Strings[Name ~string](names []Name) []string {
	return Map(names, func(name Name) string { return string(name) })
}

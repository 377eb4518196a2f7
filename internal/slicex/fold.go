package slicex

import (
	"slices"
	"strings"
)

// IndexFold returns the position of a name, ignoring letter case, or -1.
func IndexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

package conf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/drover/drover/internal/escape"
)

// Error is a mistake at a known place in the input.
type Error struct {
	Source  string
	Line    int
	Path    string
	Value   string
	Message string // what is wrong, and what to do about it
	cause   error
}

// ErrUnknownKey is the cause of an [Error] about a key that its map does not take.
var ErrUnknownKey = errors.New("unknown key")

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Error() string {
	place, subject := e.Source, e.Path
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	if e.Value != "" {
		subject = strings.TrimPrefix(fmt.Sprintf("%s = %.80q", subject, e.Value), " = ")
	}
	parts := slices.DeleteFunc([]string{place, subject, e.Message}, func(part string) bool { return part == "" })
	return escape.Controls(strings.Join(parts, ": "))
}

// Errorf returns an [Error] at n.
func (n *Node) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	problem := &Error{Source: n.Source, Line: n.Line, Path: n.path(), Value: hideSecret(n.Text), Message: cause.Error(), cause: errors.Unwrap(cause)}
	// The message may quote the key or the value too.
	for _, text := range []string{n.Key, n.Text} {
		if secretIn(text) != "" {
			problem.Message = strings.ReplaceAll(problem.Message, text, hideSecret(text))
		}
	}
	if LooksSecret(n.Key) {
		problem.Value = ""
	}
	return problem
}

// problem is a mistake at a path of keys. [Node.Locate] adds its file and line.
type problem struct {
	keys  []string
	cause error
}

func (p *problem) Error() string {
	return strings.TrimPrefix(strings.Join(p.keys, ".")+": "+p.cause.Error(), ": ")
}

func (p *problem) Unwrap() error { return p.cause }

// Problem is what a Validate method returns about one of its keys, or about
// the whole value if key is empty.
func Problem(key, format string, args ...any) error {
	return Under(fmt.Errorf(format, args...), key)
}

// Under puts err below the given keys. It returns nil for nil.
func Under(err error, keys ...string) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	inner, ok := errors.AsType[*problem](err)
	if !ok {
		inner = &problem{cause: err}
	}
	all := slices.DeleteFunc(slices.Concat(keys, inner.keys), func(key string) bool { return key == "" })
	return &problem{keys: all, cause: inner.cause}
}

// SplitProblem returns the keys that [Under] has put above an error, and the error without them.
func SplitProblem(err error) (keys []string, cause error) {
	if found, ok := errors.AsType[*problem](err); ok {
		return found.keys, found.cause
	}
	return nil, err
}

// Item is the key of the list item with index i.
func Item(i int) string { return strconv.Itoa(i + 1) }

// Locate turns err, whose keys start at n, into an [Error]. It returns nil for nil.
func (n *Node) Locate(err error) error {
	found, ok := errors.AsType[*problem](Under(err))
	if !ok || n == nil {
		return err
	}
	keys := found.keys
	for len(keys) > 0 && n.Child(keys[0]) != nil {
		n, keys = n.Child(keys[0]), keys[1:]
	}
	return n.Errorf("%v", &problem{keys: keys, cause: found.cause})
}

// AtLeast checks a lower bound.
func AtLeast[T cmp.Ordered](key string, value, least T) error {
	if value >= least {
		return nil
	}
	return Problem(key, "must be %v or more", least)
}

// Between checks both bounds.
func Between[T cmp.Ordered](key string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return Problem(key, "must be from %v to %v", least, most)
}

// Suggest gives the remedy for a word that is not among the known ones.
func Suggest(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(known) == 0 {
		return "there are none to choose from"
	}
	return "use one of: " + strings.Join(known, ", ")
}

// Nearest returns the known word that word is most likely a typo for, or "".
func Nearest(word string, known []string) string {
	const longestTypo = 64
	folded := Fold(word[:min(len(word), longestTypo)])
	best, nearest := "", max(2, len(folded)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(folded, Fold(candidate))
		if len(folded) >= 4 && strings.Contains(Fold(candidate), folded) {
			distance = min(distance, 2)
		}
		if distance < nearest && distance < len(candidate) {
			best, nearest = candidate, distance
		}
	}
	return best
}

package config

import (
	"regexp"
	"strings"

	"github.com/drover/drover/internal/conf"
)

var unprintable = regexp.MustCompile(`(?i)://|\bsk-|bearer\s|[=@]|\w{40}`)

// Quote returns a name or a word from a file for a message: itself, or an ellipsis if it could be a URL or a secret.
func Quote(text string) string {
	if len(text) > conf.MaxNameLength || unprintable.MatchString(text) {
		return "…"
	}
	return text
}

// DidYouMean ends a message with the known word that word is most likely a typo for, if there is one.
func DidYouMean(word string, known []string) string {
	if nearest := conf.Nearest(word, known); nearest != "" {
		return "; did you mean " + Quote(nearest) + "?"
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "")

// Canonical returns a key without its letter case, - and _, which is how Spring compares them.
func Canonical(key string) string { return separators.Replace(strings.ToLower(key)) }

// Relaxed reports whether two keys are the same but for letter case, - and _.
func Relaxed(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

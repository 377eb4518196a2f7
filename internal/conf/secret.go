package conf

import (
	"regexp"
	"slices"
	"strings"
)

// LooksSecret reports whether the value of a key or a header may be a credential.
// It is broad because a misspelt api_key is just as secret.
func LooksSecret(key string) bool {
	key = Fold(key)
	return slices.ContainsFunc([]string{"key", "auth", "secret", "cookie", "password"}, func(word string) bool { return strings.Contains(key, word) })
}

// inlineSecret matches what comes before a credential in a mistyped line, such as "api_key=" or "Bearer ".
var inlineSecret = regexp.MustCompile(`(?i)(key|auth|authorization|secret|cookie|password)["']?\s*[=:]\s*|(api.?key|bearer)\s+|\bsk-`)

// urlSecret captures all of a URL from its user on, or else its query.
var urlSecret = regexp.MustCompile(`://(\S*@.*)|^([^\s/:]+:\S*@.*)|://[^\s?]*\?(.+)`)

// secretIn returns the part of a key or a value that may be a credential, or "".
func secretIn(text string) string {
	var secret string
	if match := urlSecret.FindStringSubmatchIndex(text); match != nil {
		secret = text[max(match[2], match[4], match[6]):]
	}
	if match := inlineSecret.FindStringIndex(text); match != nil && len(text[match[1]:]) > len(secret) {
		secret = text[match[1]:]
	}
	return secret
}

// hideSecret cuts text off where a credential may start.
func hideSecret(text string) string {
	if secret := secretIn(text); secret != "" {
		return strings.TrimSuffix(text, secret) + "…"
	}
	return text
}

// Package hints reads what the headers of an answer say about when to come back
// and how much of a rate limit is left.
package hints

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Longest is where waits are capped, some 36 years, so that adding to one cannot overflow.
const Longest time.Duration = 1 << 60

// Headers are those of one answer, with names in canonical form.
type Headers struct {
	Header http.Header
	// Now is asked only to place a date in an answer that has no Date of its own.
	Now func() time.Time
}

// Any reports whether there may be anything to read. It costs less than looking for each name.
func (h Headers) Any() bool {
	for name := range h.Header {
		if strings.HasPrefix(name, "Retry-After") || strings.HasPrefix(name, "X-Rate") || name == shouldRetryHeader ||
			strings.HasPrefix(name, "Ratelimit") || strings.HasPrefix(name, "Anthropic-Ratelimit") {
			return true
		}
	}
	return false
}

// RetryAfter returns the wait that the server asks for, if it asks in a way that makes sense.
func (h Headers) RetryAfter() (time.Duration, bool) {
	if milliseconds, ok := number(h.get("Retry-After-Ms")); ok {
		return length(milliseconds, time.Millisecond), true
	}
	text := h.get("Retry-After")
	if seconds, ok := number(text); ok {
		return length(seconds, time.Second), true
	}
	return h.untilDate(text)
}

func (h Headers) get(name string) string {
	if values := h.Header[name]; len(values) > 0 {
		return strings.TrimSpace(values[0])
	}
	return ""
}

func (h Headers) untilDate(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	date, err := time.Parse(time.RFC3339, text)
	if err != nil {
		date, err = http.ParseTime(text)
	}
	if err != nil {
		return 0, false
	}
	return h.until(date), true
}

// until counts from the server's own clock where it can, since ours may differ.
func (h Headers) until(date time.Time) time.Duration {
	now, err := http.ParseTime(h.get("Date"))
	if err != nil {
		now = h.Now()
	}
	return min(max(date.Sub(now), 0), Longest)
}

// number reads a decimal with no sign. One too large for a float is infinite.
func number(text string) (float64, bool) {
	if text == "" || text[0] == '-' || text[0] == '+' || strings.Trim(text, "0123456789.eE+-") != "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

func length(count float64, unit time.Duration) time.Duration {
	return time.Duration(min(count*float64(unit)+0.5, float64(Longest)))
}

// Package units reads and writes the quantities of a scenario file: durations, rates and shares.
package units

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// MaxDuration is the longest duration that a file may state.
const MaxDuration = 30 * 24 * time.Hour

// Duration is a time.Duration that is written with a unit, such as 250ms.
type Duration time.Duration

var (
	unitWord  = regexp.MustCompile(`[a-zµμ]+`)
	unitWords = map[string]string{
		"msec": "ms", "msecs": "ms", "millis": "ms", "millisecond": "ms", "milliseconds": "ms",
		"sec": "s", "secs": "s", "second": "s", "seconds": "s",
		"min": "m", "mins": "m", "minute": "m", "minutes": "m",
		"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	}
	splitNumber = regexp.MustCompile(`[\d.]\s+[\d.]`)
)

// ParseDuration reads a duration, ignoring letter case and spaces around units.
func ParseDuration(text string) (Duration, error) {
	// A long replay has tens of thousands, all written as Go writes them.
	if d, err := time.ParseDuration(text); err == nil && d >= 0 && d <= MaxDuration {
		return Duration(d), nil
	}
	compact := unitWord.ReplaceAllStringFunc(squeeze(text), func(word string) string {
		if short, ok := unitWords[word]; ok {
			return short
		}
		return word
	})
	if n, err := ParseNumber(text); err == nil {
		if n == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("a duration needs a unit; write %[1]ss or %[1]sms", compact)
	}
	d, err := time.ParseDuration(compact)
	switch {
	case strings.Contains(text, ","):
		return 0, errComma
	case err != nil || splitNumber.MatchString(text):
		return 0, errors.New("not a duration; write it like 250ms, 1.5s, 2m or 1h")
	case d < 0:
		return 0, errors.New("a duration cannot be negative; write 0 or more")
	case d > MaxDuration:
		return 0, fmt.Errorf("too long; the most is %s", Duration(MaxDuration))
	}
	return Duration(d), nil
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Seconds returns d in seconds.
func (d Duration) Seconds() float64 { return d.Std().Seconds() }

// String writes d exactly, without trailing zero units: 2m, not 2m0s.
func (d Duration) String() string {
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}

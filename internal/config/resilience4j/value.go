package resilience4j

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// value is a setting with any placeholder filled in. Its readers return the default if it is not set.
type value struct {
	config.Node
	text  string
	items []string
	set   bool
}

func (v value) number(usual, least, most float64) float64 {
	n, err := strconv.ParseFloat(v.text, 64)
	if err == nil && n >= least && n <= most {
		return n
	}
	v.expected("a number from " + units.FormatNumber(least) + " to " + units.FormatNumber(most))
	return usual
}

func (v value) whole(usual, least int) int {
	n, err := strconv.ParseInt(v.text, 10, 32)
	if err == nil && int(n) >= least {
		return int(n)
	}
	v.expected("a whole number from " + strconv.Itoa(least) + " to " + strconv.Itoa(math.MaxInt32))
	return usual
}

func (v value) flag() bool {
	on, ok := conf.ParseBool(v.text)
	if !ok && v.text != "1" && v.text != "0" {
		v.expected("true or false")
	}
	return on || v.text == "1"
}

// choice returns which of the names of an enum it is. The first is the default.
func (v value) choice(names ...string) string {
	for _, name := range names {
		if config.Relaxed(name, v.text) {
			return name
		}
	}
	v.expected("one of " + strings.Join(names, ", "))
	return names[0]
}

func (v value) duration(usual, least time.Duration) policies.Duration {
	nanoseconds, ok := parseDuration(v.text)
	switch {
	case !ok:
		v.expected("a duration as Spring reads it: a whole number with a unit, as in 1500ms, or ISO 8601, as in PT1.5S")
	case nanoseconds < float64(least) || nanoseconds > float64(units.MaxDuration):
		v.expected("a duration from " + units.Duration(least).String() + " to " + units.Duration(units.MaxDuration).String())
	default:
		return policies.Duration(math.Round(nanoseconds))
	}
	return policies.Duration(usual)
}

func (v value) expected(what string) {
	if v.set {
		v.Failf("expected %s", what)
	}
}

var (
	simpleDuration = regexp.MustCompile(`^([+-]?\d+)([a-z]{0,2})$`)
	isoDuration    = regexp.MustCompile(`^\+?p(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:[.,]\d{0,9})?)s)?)?$`)
	durationUnits  = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
)

func parseDuration(text string) (nanoseconds float64, ok bool) {
	text = strings.ToLower(text)
	if match := simpleDuration.FindStringSubmatch(text); match != nil {
		count, err := strconv.ParseFloat(match[1], 64)
		unit, known := durationUnits[match[2]]
		return count * float64(unit), known && err == nil
	}
	match := isoDuration.FindStringSubmatch(text)
	if match == nil || strings.HasSuffix(text, "t") {
		return 0, false
	}
	for i, unit := range []string{"d", "h", "m", "s"} {
		if count, err := strconv.ParseFloat(strings.Replace(match[i+1], ",", ".", 1), 64); err == nil {
			nanoseconds, ok = nanoseconds+count*float64(durationUnits[unit]), true
		}
	}
	return nanoseconds, ok
}

// writeDuration gives the JSON of a whole number of seconds or milliseconds, since Spring reads no fractions.
func writeDuration(length time.Duration) string {
	if length%time.Second == 0 && length > 0 {
		return `"` + strconv.FormatInt(int64(length/time.Second), 10) + `s"`
	}
	return `"` + strconv.FormatInt(length.Milliseconds(), 10) + `ms"`
}

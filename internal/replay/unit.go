package replay

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Units are those of the columns.
type Units struct {
	// Time is the unit of bare numbers (d for a spreadsheet's serial dates), and of the last part of 14:05.
	Time TimeUnit `json:"time,omitempty"`
	// Rate is count if a cell holds all the calls of its row.
	Rate RateUnit `json:"rate,omitempty"`
	// Errors is percent if 5 is 5%, share if 0.05 is, or else as for the rate.
	Errors ErrorUnit `json:"errors,omitempty"`
	// Latency is for latency_p99 too.
	Latency LatencyUnit `json:"latency,omitempty"`
}

// TimeUnit is a unit of the time column.
type TimeUnit string

// Choices implements conf.Chooser.
func (TimeUnit) Choices() []string { return []string{"s", "ms", "us", "ns", "m", "h", "d"} }

// RateUnit is a unit of the rate column.
type RateUnit string

// Choices implements conf.Chooser.
func (RateUnit) Choices() []string { return []string{"/s", "/m", "/h", "count"} }

// ErrorUnit is a unit of the errors column.
type ErrorUnit string

// Choices implements conf.Chooser.
func (ErrorUnit) Choices() []string {
	return append([]string{"percent", "share"}, RateUnit("").Choices()...)
}

// LatencyUnit is a unit of the latency columns.
type LatencyUnit string

// Choices implements conf.Chooser.
func (LatencyUnit) Choices() []string { return []string{"ms", "s", "us", "ns", "m"} }

// of returns the key that sets a column's unit, its value, and its choices.
func (u Units) of(column string) (key, unit string, choices []string) {
	switch column {
	case "time":
		return column, string(u.Time), u.Time.Choices()
	case "rate", "successes":
		return "rate", string(u.Rate), u.Rate.Choices()
	case "errors":
		return column, string(u.Errors), u.Errors.Choices()
	}
	return "latency", string(u.Latency), u.Latency.Choices()
}

// sizes turn each unit into seconds, a rate a second, or a share.
var sizes = map[string]float64{
	"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400,
	"/s": 1, "/m": 1.0 / 60, "/h": 1.0 / 3600, "percent": 0.01, "share": 1,
}

var spellings = map[string][]string{
	"ns": {"ns", "nanoseconds"}, "us": {"us", "µs", "μs", "microseconds"}, "ms": {"ms", "msec", "millis", "milliseconds"},
	"s": {"s", "sec", "secs", "second", "seconds"}, "m": {"m", "min", "mins", "minute", "minutes"},
	"h": {"h", "hr", "hour", "hours"}, "d": {"d", "day", "days"},
	"/s": {"rps", "qps"}, "/m": {"rpm", "qpm"}, "count": {"count"},
	"percent": {"%", "percent", "percentage", "pct"}, "share": {"share", "ratio", "fraction"},
}

var (
	perPeriod = regexp.MustCompile(`^(?:req|reqs|requests?|responses?|calls?|hits|ops|c|evt|events?|msg|rd|wr|rec|err|errors?|fails?|failures?|successes)? ?(?:/|per ) ?(\pL+)$`)
	brackets  = regexp.MustCompile(`[(\[]([^()\[\]]*)[)\]]$`)
	thousands = regexp.MustCompile(`^[kK]\b ?`)
)

// unitOf returns the unit that text spells, or "".
func unitOf(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return ""
	}
	if per := perPeriod.FindStringSubmatch(text); per != nil {
		return "/" + unitOf(per[1])
	}
	for unit, words := range spellings {
		if slices.Contains(words, text) {
			return unit
		}
	}
	return ""
}

// headerUnit returns the unit at the end of a header, as in "Latency (ms)", "latency_ms" or "Requests per second".
func headerUnit(header string) string {
	if inside := brackets.FindStringSubmatch(header); inside != nil {
		return unitOf(inside[1])
	}
	if strings.HasPrefix(header, "%") || strings.HasSuffix(header, "%") {
		return "percent"
	}
	words := strings.Fields(strings.ReplaceAll(header, "_", " "))
	for i := max(0, len(words)-3); i < len(words); i++ {
		if unit := unitOf(strings.Join(words[i:], " ")); unit != "" {
			return unit
		}
	}
	return ""
}

// unitFor returns the unit that the config or the header gives a column's cells, or "".
func (r *reader) unitFor(c *column) string {
	key, unit, choices := r.Units.of(c.key)
	// The columns of the statuses are alike, so one unit serves them all.
	if key == "errors" && unit == "" && r.Columns.has("successes") {
		unit = string(r.Units.Rate)
	}
	// In the header of a latency, "min" more often means minimum than minutes.
	if unit == "" && slices.Contains(choices, c.unit) && (key != "latency" || c.unit != "m") {
		return c.unit
	}
	return unit
}

// largest is far beyond any real figure.
const largest = 1e12

// amount reads a cell's number, and returns the unit that follows it.
func (r *reader) amount(c cell) (value float64, unit string, err error) {
	value, unit, err = r.number(c)
	if prefix := thousands.FindString(unit); prefix != "" {
		value, unit = value*1000, unit[len(prefix):]
	}
	return value, unit, err
}

// quantity reads a cell as seconds, a rate a second, or a share. covered is the time that a count stands for.
func (r *reader) quantity(c cell, covered time.Duration) (value float64, unit string, err error) {
	value, unit, err = r.amount(c)
	if err != nil {
		return 0, "", err
	}
	key, _, choices := r.Units.of(c.key)
	switch known := unitOf(unit); {
	case unit == "":
		unit = r.unitFor(c.column)
	case slices.Contains(choices, known):
		unit = known
	default:
		return 0, "", c.errorf("is not in a unit of %s; use one of: %s", key, strings.Join(choices, ", "))
	}
	if unit == "" && value != 0 {
		return 0, "", c.errorf("has no unit; set replay.units.%s to one of: %s", key, strings.Join(choices, ", "))
	}
	if unit == "count" {
		value /= covered.Seconds()
	}
	value *= cmp.Or(sizes[unit], 1)
	if value > largest {
		return 0, "", c.errorf("is too large; correct it, or its unit")
	}
	return value, unit, nil
}

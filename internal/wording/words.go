package wording

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// figureText writes one of the policy's figures for people.
func figureText(p *document.Policy, metric metrics.Name) string {
	return p.Figure(metric.Ref()).Format(metrics.Lookup(metric).Unit)
}

// timeText writes a time on the scenario's clock, such as 2.5s, 90s or 1h30m.
func timeText(seconds float64) string {
	if seconds < 120 || seconds > units.MaxDuration.Seconds() {
		return metrics.Seconds.FormatExactly(metrics.Value(seconds))
	}
	return units.Duration(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)).String()
}

// changeText writes a change with its sign: in points for a share, and also in percent for a time, a rate or a ratio.
func changeText(from, to metrics.Value, unit metrics.Unit) string {
	change, sign := metrics.Value(math.Abs(float64(to-from))), "+"
	if to < from {
		sign = "-"
	}
	switch {
	case !change.Known():
		return blocks.Blank
	case change <= 1e-12*from:
		return "0"
	case unit == metrics.Share:
		return sign + pointsText(change)
	case unit == metrics.Verdict || from == 0:
		return sign + unit.Format(twoDigits(change))
	}
	return fmt.Sprintf("%s%s (%s%s%%)", sign, unit.Format(twoDigits(change)), sign, metrics.Count.Format(twoDigits(100*change/from)))
}

func pointsText(share metrics.Value) string {
	return metrics.Count.Format(twoDigits(100*share)) + " points"
}

func marginText(margin metrics.Value, unit metrics.Unit) string {
	if margin < 1e-9 {
		return "±0"
	}
	return "±" + unit.Format(twoDigits(margin))
}

// twoDigits keeps all that means anything in a difference or a margin.
func twoDigits(v metrics.Value) metrics.Value { return metrics.Value(units.Round(float64(v), 2)) }

// named is quoted, since a policy called "none" or "retry" would read as part of the sentence.
func named(p *document.Policy) string { return `"` + p.Name + `"` }

func namesOf(policies []*document.Policy) string { return text.Some(slicex.Map(policies, named)) }

// IntervalText writes the interval around a value as a margin, such as ±2ms. It is "" for none at all.
// If a margin would reach below 0 or above 100%, it writes both ends.
func IntervalText(value metrics.Value, interval metrics.Interval, unit metrics.Unit) string {
	half := max(value-interval.Low, interval.High-value)
	switch {
	case !(half > 1e-9):
		return ""
	case twoDigits(half) > value || (unit == metrics.Share || unit == metrics.Verdict) && value+twoDigits(half) > 1:
		return "(" + unit.Format(interval.Low) + "–" + unit.Format(interval.High) + ")"
	}
	return marginText(half, unit)
}

// CSVNumber writes a figure for a CSV file, in the same units as in JSON.
func CSVNumber(value metrics.Value) string {
	if !value.Known() {
		return ""
	}
	return strconv.FormatFloat(float64(value), 'f', -1, 64)
}

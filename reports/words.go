package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/reports/metrics"
)

// figureText writes one of the policy's figures for people.
func figureText(p *Policy, metric metrics.Name) string {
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
		return blank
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
func twoDigits(v metrics.Value) metrics.Value {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', 2, 64), 64)
	return metrics.Value(rounded)
}

// inWords joins items as in "a, b and c".
func inWords(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// someOf lists names in a sentence, and counts those that would make it long.
func someOf(names []string) string {
	const mostNamed = 4
	if len(names) > mostNamed {
		names = append(names[:mostNamed-1:mostNamed-1], fmt.Sprintf("%d others", len(names)-mostNamed+1))
	}
	return inWords(names)
}

// named is quoted, since a policy called "none" or "retry" would read as part of the sentence.
func named(p *Policy) string { return `"` + p.Name + `"` }

func namesOf(policies []*Policy) string { return someOf(mapped(policies, named)) }

// counted writes "1 run" or "2 runs".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func textIf(wanted bool, text string) string {
	if wanted {
		return text
	}
	return ""
}

// joinSome joins the parts that are not empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(filtered(parts, func(part string) bool { return part != "" }), separator)
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func texts(names []metrics.Name) []string {
	return mapped(names, func(name metrics.Name) string { return string(name) })
}

func filtered[Item any](items []Item, keep func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !keep(item) })
}

// Package expect reads and judges expectations, such as "p99(chat) < 2s". Runs, tuning and diffs all use it.
package expect

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/reports/metrics"
)

// Operator compares a figure with a bound.
type Operator string

// The operators. Between includes both ends.
const (
	Below   Operator = "<"
	AtMost  Operator = "<="
	Above   Operator = ">"
	AtLeast Operator = ">="
	Equal   Operator = "=="
	Between Operator = "between"
)

// Expectation is a claim about one figure of a policy.
type Expectation struct {
	Text     string
	Ref      metrics.Ref
	Operator Operator
	// Bound is the value compared with, the lower end for Between, or the factor if there is a Rival.
	Bound float64
	Upper float64 // for Between
	// Rival is the policy whose RivalRef is compared with, or "".
	Rival    string
	RivalRef metrics.Ref
}

var (
	claimParts   = regexp.MustCompile(`(?i)^\s*(` + refPattern + `)\s*(<=|>=|==|=<|=>|!=|<|>|=|≤|≥|\bbetween\b)\s*(.*?)\s*$`)
	betweenParts = regexp.MustCompile(`(?i)^(.+?)\s+and\s+(.+)$`)
	rivalParts   = regexp.MustCompile(`^(?:([\d.,]+\s*%?)\s*[*×]\s*)?(.+)\.([A-Za-z_]\w*\s*(?:\(.*\))?)$`)
	spellings    = map[string]Operator{"=": Equal, "≤": AtMost, "≥": AtLeast, "=<": AtMost, "=>": AtLeast}
)

// Parse reads METRIC OP VALUE, METRIC OP [FACTOR *] POLICY.METRIC, or METRIC between A and B.
func Parse(text string, names Vocabulary) (Expectation, error) {
	parts := claimParts.FindStringSubmatch(text)
	if parts == nil || parts[2] == "!=" || parts[3] == "" {
		return Expectation{}, errors.New(`not an expectation; write it like "success_rate >= 99%", with <, <=, >, >=, == or between`)
	}
	ref, err := ParseRef(parts[1], names)
	if err != nil {
		return Expectation{}, err
	}
	e := Expectation{Text: strings.TrimSpace(text), Ref: ref, Operator: Operator(strings.ToLower(parts[2]))}
	if usual, ok := spellings[parts[2]]; ok {
		e.Operator = usual
	}
	switch rival := rivalParts.FindStringSubmatch(parts[3]); {
	case e.Operator == Between:
		err = e.parseRange(parts[3])
	case rival != nil:
		err = e.parseRival(rival[1], rival[2], rival[3], names)
	default:
		e.Bound, err = parseValue(ref.Metric.Unit, parts[3])
	}
	return e, err
}

func (e *Expectation) parseRange(text string) (err error) {
	ends := betweenParts.FindStringSubmatch(text)
	if ends == nil {
		return errors.New(`write both ends, as in "between 10 and 20"`)
	}
	if e.Bound, err = parseValue(e.Ref.Metric.Unit, ends[1]); err != nil {
		return err
	}
	if e.Upper, err = parseValue(e.Ref.Metric.Unit, ends[2]); err == nil && e.Upper < e.Bound {
		err = errors.New("the range is empty; put the lower end first")
	}
	return err
}

func (e *Expectation) parseRival(factor, policy, ref string, names Vocabulary) (err error) {
	e.Bound = 1
	if factor != "" {
		if e.Bound, err = units.ParsePercent(factor); err != nil {
			return fmt.Errorf("%q: %w", factor, err)
		}
	}
	i := slicex.IndexFold(names.Policies, policy)
	if i < 0 {
		return fmt.Errorf("unknown policy %q; %s", policy, conf.Suggest(policy, names.Policies))
	}
	e.Rival = names.Policies[i]
	if e.RivalRef, err = ParseRef(ref, names); err == nil && e.RivalRef.Metric.Unit != e.Ref.Metric.Unit {
		err = fmt.Errorf("%s and %s are in different units; compare like with like", e.Ref, e.RivalRef)
	}
	return err
}

// parseValue reads a value in a unit as people write it: 250ms, 99%, 100/s, $2.50.
func parseValue(u metrics.Unit, text string) (value float64, err error) {
	switch {
	case u == metrics.Seconds:
		var length units.Duration
		length, err = units.ParseDuration(text)
		value = length.Seconds()
	case u == metrics.Share || u == metrics.Verdict:
		var share units.Share
		share, err = units.ParseShare(text)
		value = float64(share)
	case u == metrics.PerSecond && strings.Contains(text, "/"):
		var rate units.Rate
		rate, err = units.ParseRate(text)
		value = rate.PerSecond()
	case u == metrics.Dollars:
		value, err = units.ParseNumber(strings.TrimPrefix(text, "$"))
	case u == metrics.Ratio:
		value, err = units.ParsePercent(strings.TrimRight(text, "x×"))
	default:
		value, err = units.ParseNumber(text)
	}
	if err != nil {
		return 0, fmt.Errorf("%q: %w", text, err)
	}
	return value, nil
}

// Refs lists the figures that the expectation needs.
func (e Expectation) Refs() []metrics.Ref {
	if e.Rival == "" {
		return []metrics.Ref{e.Ref}
	}
	return []metrics.Ref{e.Ref, e.RivalRef}
}

// Judgement is an expectation's result.
type Judgement struct {
	Passed bool
	// Unproven means that Value meets the bound, but that one of the two is only a lower bound, and the true one might not.
	Unproven bool
	Value    metrics.Value
	Bound    metrics.Value // what it was compared with; for Between, the nearer end
	// Reason says why it is unproven, or why a side has no data.
	Reason string
}

// Judge tests the expectation, and is the only code that does. rival may be nil if it has no Rival.
// No data fails. With a lower bound on either side, it passes only if it holds whatever the true value is.
func (e Expectation) Judge(own, rival *metrics.Summary) Judgement {
	ours, theirs := own.Figure(e.Ref), metrics.Figure{Value: 1, Most: 1}
	if e.Rival != "" {
		theirs = rival.Figure(e.RivalRef)
	}
	judgement := e.compare(ours.Value, theirs.Value)
	switch {
	case !ours.Value.Known():
		judgement.Reason = ours.Reason
	case !theirs.Value.Known():
		judgement.Reason = theirs.Reason
	case !judgement.Passed:
	case !e.compare(ours.Most, theirs.Value).Passed:
		judgement.Passed, judgement.Unproven = false, true
		judgement.Reason = "that is only a lower bound, since " + ours.Reason
	case e.Bound != 0 && !e.compare(ours.Value, theirs.Most).Passed:
		judgement.Passed, judgement.Unproven = false, true
		judgement.Reason = "the figure of " + e.Rival + " is only a lower bound, since " + theirs.Reason
	}
	return judgement
}

// compare tests a value against the bound times scale, which is the rival's value or 1.
func (e Expectation) compare(value, scale metrics.Value) Judgement {
	bound, operator := metrics.Value(e.Bound)*scale, e.Operator
	if operator == Between {
		operator = AtLeast
		if value > metrics.Value(e.Bound+e.Upper)/2 {
			operator, bound = AtMost, metrics.Value(e.Upper)
		}
	}
	// Means and percentages are inexact in their last binary digits.
	equal := math.Abs(float64(value-bound)) <= 1e-12*math.Abs(float64(min(value, bound)))
	passed := map[Operator]bool{
		Below: value < bound && !equal, AtMost: value < bound || equal,
		Above: value > bound && !equal, AtLeast: value > bound || equal, Equal: equal,
	}[operator]
	return Judgement{Passed: passed, Value: value, Bound: bound}
}

// Implies reports whether the expectations together demand at least as much as other does.
func Implies(expectations []Expectation, other Expectation) bool {
	// The allowed values are one range, so it is enough that each of its limits is kept by some expectation.
	keeps := func(limit func(Expectation) float64) bool {
		return slices.ContainsFunc(expectations, func(e Expectation) bool {
			return e.Ref == other.Ref && e.Rival == other.Rival && e.RivalRef == other.RivalRef && limit(e) <= limit(other)
		})
	}
	return keeps(Expectation.highest) && keeps(func(e Expectation) float64 { return -e.lowest() })
}

// highest returns the highest value that passes.
func (e Expectation) highest() float64 {
	switch e.Operator {
	case Below:
		return math.Nextafter(e.Bound, math.Inf(-1))
	case AtMost, Equal:
		return e.Bound
	case Between:
		return e.Upper
	}
	if e.Rival == "" && (e.Ref.Metric.Unit == metrics.Share || e.Ref.Metric.Unit == metrics.Verdict) {
		return 1
	}
	return math.Inf(1)
}

// lowest returns the lowest value that passes. No figure is negative.
func (e Expectation) lowest() float64 {
	switch e.Operator {
	case Above:
		return math.Nextafter(e.Bound, math.Inf(1))
	case AtLeast, Equal, Between:
		return e.Bound
	}
	return 0
}

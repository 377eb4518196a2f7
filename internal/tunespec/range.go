package tunespec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Range is the values that tuning may give a setting: LOW..HIGH, or a list.
type Range struct {
	// Values are those listed, or the two ends of the Span. A list or a map among them is JSON.
	Values []string
	// Span is nil for a list.
	Span *Span
}

// Span is all the values from Low to High.
type Span struct {
	Low, High float64
	Quantity  Quantity
	per       time.Duration // the period of a rate, of which the ends are counts
}

// Quantity is what the ends of a [Span] measure.
type Quantity uint8

// The quantities.
const (
	Number Quantity = iota
	Seconds
	Percent
	CountPerPeriod
)

// ParseRange reads a range as a flag gives it, where a list needs no brackets. source names it in errors.
func ParseRange(source, text string) (r Range, err error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, ",") && !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	node, err := conf.ParseValue(source, text)
	if err == nil {
		err = conf.Bind(node, &r)
	}
	return r, err
}

// Bind implements conf.Binder.
func (r *Range) Bind(node *conf.Node) (err error) {
	items := node.Children
	switch low, high, isSpan := strings.Cut(node.Text, ".."); {
	case isSpan:
		r.Values = []string{strings.TrimSpace(low), strings.TrimSpace(high)}
		r.Span, err = parseSpan(r.Values[0], r.Values[1])
		return err
	case node.Kind == conf.Scalar:
		items = []*conf.Node{node}
	case node.Kind == conf.Map || len(items) == 0:
		return errors.New("expected a range such as 10ms..5s, or a list such as [none, full]")
	case len(items) > MaxListedValues:
		return fmt.Errorf("lists %d values; the most is %d, or write LOW..HIGH", len(items), MaxListedValues)
	}
	for _, item := range items {
		value := item.Text
		if item.Kind != conf.Scalar {
			encoded, _ := json.Marshal(item) // a tree of strings
			value = string(encoded)
		}
		if slices.Contains(r.Values, value) {
			return fmt.Errorf("lists %s twice; keep one", value)
		}
		r.Values = append(r.Values, value)
	}
	return nil
}

// MarshalJSON writes the form that [Range.Bind] reads.
func (r Range) MarshalJSON() ([]byte, error) {
	if r.Span != nil {
		return json.Marshal(strings.Join(r.Values, ".."))
	}
	values := make([]json.RawMessage, len(r.Values))
	for i, value := range r.Values {
		values[i] = json.RawMessage(value)
		if !json.Valid(values[i]) {
			values[i], _ = json.Marshal(value) // a string
		}
	}
	return json.Marshal(values)
}

// UnmarshalJSON reads what [Range.MarshalJSON] writes.
func (r *Range) UnmarshalJSON(data []byte) error {
	node, err := conf.ParseValue("", string(data))
	if err != nil {
		return err
	}
	return conf.Bind(node, r)
}

// SpanLike returns a span with no ends yet, which parses and formats values of the same kind as the given ones.
func SpanLike(values ...string) *Span {
	switch all := strings.Join(values, ""); {
	case strings.Contains(all, "/"):
		span := &Span{Quantity: CountPerPeriod}
		for _, value := range values {
			rate, _ := units.ParseRate(value) // Parse reports a value that is no rate
			span.per = cmp.Or(span.per, rate.Per)
		}
		return span
	case strings.Contains(all, "%"):
		return &Span{Quantity: Percent}
	case strings.ContainsFunc(strings.ReplaceAll(all, "e", ""), unicode.IsLetter): // 1e3 is a number
		return &Span{Quantity: Seconds}
	}
	return &Span{}
}

func parseSpan(low, high string) (*Span, error) {
	span := SpanLike(low, high)
	var lowErr, highErr error
	span.Low, lowErr = span.Parse(low)
	span.High, highErr = span.Parse(high)
	switch err := cmp.Or(lowErr, highErr); {
	case err != nil:
		return nil, fmt.Errorf("both ends of a range are numbers, durations, shares or rates: %w", err)
	case span.Low < 0:
		return nil, errors.New("no setting is negative; start the range at 0 or more")
	case span.High < span.Low:
		return nil, errors.New("the range is empty; put the lower end first")
	case span.High == span.Low:
		return nil, errors.New("the range is empty; make its ends differ, or give one value")
	}
	return span, nil
}

// Parse reads a value in the span's terms. It need not lie between the ends.
func (s *Span) Parse(text string) (float64, error) {
	switch s.Quantity {
	case Seconds:
		length, err := units.ParseDuration(text)
		return length.Seconds(), err
	case Percent:
		const parts = 1e9 // rounding keeps 7% from becoming 7.000000000000001
		share, err := units.ParseShare(text)
		return math.Round(100*parts*float64(share)) / parts, err
	case CountPerPeriod:
		rate, err := units.ParseRate(text)
		if rate.Per == s.per || rate.Count == 0 {
			return rate.Count, err
		}
		return rate.Count * s.per.Seconds() / rate.Per.Seconds(), err
	}
	return units.ParseNumber(text)
}

// Format writes a value as a file would.
func (s *Span) Format(value float64) string {
	switch s.Quantity {
	case Seconds:
		return units.Duration(value*float64(time.Second) + 0.5).String()
	case Percent:
		return units.FormatNumber(value) + "%"
	case CountPerPeriod:
		return units.Rate{Count: value, Per: s.per}.String()
	}
	return units.FormatNumber(value)
}

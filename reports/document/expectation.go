package document

import (
	"cmp"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/metrics"
)

// Status is how an expectation came out.
type Status string

// The statuses.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	NotJudged Status = "skipped"
)

// Expectation is a claim with the value that was measured.
type Expectation struct {
	Policy string        `json:"policy"`
	Text   string        `json:"text"`
	Status Status        `json:"status"`
	Metric string        `json:"metric"` // such as "p99(chat)"; empty for the command of "drover mock"
	Unit   metrics.Unit  `json:"unit"`
	Value  metrics.Value `json:"value"`
	// Bound is what the value was compared with, which for a claim about a rival policy is measured too.
	Bound metrics.Value `json:"bound"`
	Rival string        `json:"rival,omitempty"`
	// Reason says why it was skipped, why there is no data, or why a value within the bound failed.
	Reason string `json:"reason,omitempty"`
}

// ExpectationsThat lists the expectations that came out so.
func (s *Scenario) ExpectationsThat(status Status) []Expectation {
	return slicex.Filter(s.Expectations, func(e Expectation) bool { return e.Status == status })
}

// Measured says what was measured, or why nothing was.
func (e Expectation) Measured() string {
	switch {
	case e.Status == NotJudged:
		return cmp.Or(e.Reason, "not judged")
	case e.Metric == "":
		return e.Reason
	case !e.Value.Known():
		return text.Join(": ", "no data", e.Reason)
	}
	// The usual digits will do unless they hide which side of its bound the value is on.
	format := e.Unit.Format
	if format(e.Value) == format(e.Bound) {
		format = e.Unit.FormatExactly
	}
	measured := "measured " + format(e.Value)
	switch {
	case e.Rival == "":
		return text.Join("; ", measured, e.Reason)
	case !e.Bound.Known():
		return text.Join(": ", measured+", but "+e.Rival+" has no data", e.Reason)
	}
	return text.Join("; ", measured+" against a bound of "+format(e.Bound), e.Reason)
}

package policies

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
)

// Match selects results: Match(503), Match(TimedOut), or one of the groups below.
type Match uint16

// The groups of outcomes.
const (
	Any4xx       Match = OutcomeCount + iota // a spent quota is not among them
	Any5xx                                   // 500 to 599
	AnyFailure                               // refusals by inner layers too
	BadBody                                  // a 2xx with an error object or broken JSON, or a stream that fails
	CutBody                                  // an unstreamed 2xx whose body ends early
	Unconnected                              // the request was never sent, for want of a connection
	AWSRetryable                             // a status with one of the throttling or transient codes that the AWS SDKs retry
)

var groupNames = []string{"4xx", "5xx", "any", "bad_body", "cut_body", "connect", "aws_retryable"}

func (m Match) String() string {
	if m >= Any4xx && m <= AWSRetryable {
		return groupNames[m-Any4xx]
	}
	return Outcome(m).String()
}

// MarshalText implements encoding.TextMarshaler.
func (m Match) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Match) UnmarshalText(text []byte) error {
	if i := slices.Index(groupNames, conf.Fold(string(text))); i >= 0 {
		*m = Any4xx + Match(i)
		return nil
	}
	outcome, err := parseOutcome(string(text), slices.Concat(outcomeNames, groupNames))
	if err == nil && !outcome.isFailure() {
		err = fmt.Errorf("%s is not a failure that a layer can act on; remove it", outcome)
	}
	*m = Match(outcome)
	return err
}

// isFailure leaves out what says nothing about the upstream: the caller's own
// cancellation, and the harness running out of time or sockets.
func (o Outcome) isFailure() bool {
	return o != OK && o != Cancelled && o != Unfinished && o != LocalResource
}

// Matches is a list such as retry_on.
type Matches []Match

// Transient returns the failures that a later attempt may not meet.
func Transient() Matches {
	return Matches{408, 429, 500, 502, 503, 504, 529, Match(TimedOut), Match(Network)}
}

// Has reports whether any item selects result.
func (ms Matches) Has(result Result) bool {
	outcome := result.Outcome
	if !outcome.isFailure() {
		return false
	}
	for _, m := range ms {
		switch {
		case m == Match(outcome),
			m == Any4xx && outcome/100 == 4,
			m == Any5xx && outcome/100 == 5,
			m == AnyFailure && outcome != Degraded,
			m == BadBody && result.Body == ContentFault,
			m == CutBody && result.Body == LengthFault,
			m == Unconnected && result.Unsent,
			m == AWSRetryable && result.AWSRetryable:
			return true
		}
	}
	return false
}

package policies

import (
	"errors"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/conf"
)

// Outcome is how a call or an attempt ended: an HTTP status from 300 to 599, or
// one of the names below.
type Outcome uint16

// The outcomes that are not a status.
const (
	OK Outcome = iota
	TimedOut
	Network // no connection, a reset, or a cut or broken body
	Quota   // a 429 that waiting does not cure
	BreakerOpen
	Limited
	BulkheadFull
	Throttled
	Degraded // a canned answer
	Cancelled
	Unfinished    // still open when the run ended
	LocalResource // this machine ran out of sockets or ports
)

// OutcomeCount is one more than the greatest Outcome.
const OutcomeCount = 600

const leastStatus = 300

var outcomeNames = []string{
	"ok", "timeout", "network", "quota", "breaker_open", "limited", "bulkhead_full",
	"throttled", "degraded", "cancelled", "unfinished", "local_resource",
}

// ParseOutcome reads a status or a name.
func ParseOutcome(text string) (Outcome, error) { return parseOutcome(text, outcomeNames) }

func parseOutcome(text string, suggestions []string) (Outcome, error) {
	if i := slices.Index(outcomeNames, conf.Fold(text)); i >= 0 {
		return Outcome(i), nil
	}
	status, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("not a status or an outcome; " + conf.Suggest(text, suggestions))
	}
	if status < leastStatus || status >= OutcomeCount {
		return 0, errors.New(`a failing status is from 300 to 599; a success is "ok"`)
	}
	return Outcome(status), nil
}

// IsStatus reports whether o is an HTTP status.
func (o Outcome) IsStatus() bool { return o >= leastStatus }

func (o Outcome) String() string {
	if int(o) < len(outcomeNames) {
		return outcomeNames[o]
	}
	return strconv.Itoa(int(o))
}

// MarshalText implements encoding.TextMarshaler.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Outcome) UnmarshalText(text []byte) (err error) {
	*o, err = ParseOutcome(string(text))
	return err
}

package mockupstream

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// Fault is one thing that goes wrong: a status, or a kind.
type Fault struct {
	// Status is an HTTP status to answer with.
	Status int `json:"status,omitempty"`
	// Kind is any other symptom.
	Kind Kind `json:"kind,omitempty"`

	// Probability is the share of attempts that meet the fault.
	Probability units.Share `json:"probability"`
	// From is when it begins.
	From units.Duration `json:"from,omitempty"`
	// Until is when it ends, as a time since the start. Left out, it never does.
	Until *units.Duration `json:"until,omitempty"`
	// Every repeats that window.
	Every *units.Duration `json:"every,omitempty"`
	// First limits it to a call's first so many attempts at this upstream.
	First *int `json:"first,omitempty"`
	// Per draws once for each call or client, and keeps the result.
	Per Per `json:"per,omitempty"`
	// Replicas limits it to some replicas: a list of their numbers, counted from 1, or a share of them.
	Replicas *ReplicaSet `json:"replicas,omitempty"`

	// Delay comes before a status or a reset; for the latency kind it is added to the service time.
	Delay dist.Delay `json:"delay,omitzero"`
	// Work makes a status queue and hold a worker for this long first.
	Work dist.Delay `json:"work,omitzero"`
	// RetryAfter is sent with a status.
	RetryAfter *units.Duration `json:"retry_after,omitempty"`
	// Code is the code in a status's error body. insufficient_quota makes a 429 a spent quota.
	Code string `json:"code,omitempty"`
	// Headers are sent with a status.
	Headers Headers `json:"headers,omitempty"`
	// After is the content chunks that a stream delivers before it breaks.
	After int64 `json:"after,omitempty"`
}

// Per is what a fault is drawn for.
type Per string

// What a fault may be drawn for. Left out, it is each attempt.
const (
	PerAttempt Per = "attempt"
	PerCall    Per = "call"
	PerClient  Per = "client"
)

// Choices implements conf.Chooser.
func (Per) Choices() []string { return []string{"attempt", "call", "client"} }

// SetDefaults implements conf.Defaulter.
func (f *Fault) SetDefaults() { *f = Fault{Probability: 1} }

// Validate checks that the keys fit together.
func (f *Fault) Validate() error {
	switch {
	case f.Status == 0 && f.Kind == "":
		return conf.Problem("", "needs a status or a kind, as in {status: 503} or {kind: timeout}")
	case f.Status != 0 && f.Kind != "":
		return conf.Problem("kind", "a fault has a status or a kind, not both; make it two faults")
	case f.Kind == "" && (f.Status < 300 || f.Status >= policies.OutcomeCount):
		return conf.Problem("status", "must be from 300 to 599; for an error inside a 200, use kind: error_body")
	case f.Kind == Latency && f.Delay.IsZero():
		return conf.Problem("kind", "needs a delay, as in delay: 2s")
	case f.Kind == Freeze && f.Until == nil:
		return conf.Problem("kind", "needs an until, when what it holds is let in; for no answer ever, use kind: timeout")
	case f.Until != nil && *f.Until <= f.From:
		return conf.Problem("until", "is not after from (%s); it is a time since the start, not a length", f.From)
	case f.Every != nil && f.Until == nil:
		return conf.Problem("every", "needs an until, to say how long each repeat lasts")
	case f.Every != nil && *f.Every <= *f.Until-f.From:
		return conf.Problem("every", "must be longer than the window that it repeats (%s)", *f.Until-f.From)
	case f.First != nil && *f.First < 1:
		return conf.Problem("first", "must be 1 or more; remove it for every attempt")
	case f.RetryAfter != nil && f.Headers.hasRetryAfter():
		return conf.Problem("retry_after", "is in headers too; keep one of them")
	}
	return cmp.Or(conf.AtLeast("after", f.After, 0), f.checkUnusedKeys())
}

func (f *Fault) checkUnusedKeys() error {
	isStatus := f.Status != 0
	for _, key := range []struct {
		name, appliesTo string
		set, applies    bool
	}{
		{"delay", "a status, a reset or latency", !f.Delay.IsZero(), isStatus || f.Kind == Latency || f.Kind == Reset},
		{"work", "a status", !f.Work.IsZero(), isStatus},
		{"retry_after", "a status", f.RetryAfter != nil, isStatus},
		{"code", "a status", f.Code != "", isStatus},
		{"headers", "a status", len(f.Headers) > 0, isStatus},
		{"after", "stream_error, truncate and stall", f.After != 0, f.Kind.behavior().effect == breaksStream},
	} {
		if key.set && !key.applies {
			return conf.Problem(key.name, "applies to %s only; remove it", key.appliesTo)
		}
	}
	return nil
}

// Timed reports whether the fault has a window.
func (f *Fault) Timed() bool { return f.From > 0 || f.Until != nil }

// Total reports whether the fault ends every attempt while it is active.
func (f *Fault) Total() bool { return f.Replicas == nil && f.TotalOnItsReplicas() }

// TotalOnItsReplicas reports whether the fault ends every attempt at the replicas that it is on, while it is active.
func (f *Fault) TotalOnItsReplicas() bool {
	return f.Probability == 1 && f.First == nil && f.Kind.behavior().effect != slowsDown
}

// CutsOff reports whether no attempt gets a connection while the fault is active.
func (f *Fault) CutsOff() bool { return f.Total() && f.Kind.behavior().effect == noConnection }

// ShowsOnlyInBody reports whether a client must read the response's body to tell what the fault is.
func (f *Fault) ShowsOnlyInBody() bool {
	return f.Kind.behavior().body != 0 || SpendsQuota(f.Status, f.Code)
}

// Window returns the first of the fault's windows that ends after the given
// time. from is policies.Forever if there is none, and until if it never ends.
func (f *Fault) Window(at time.Duration) (from, until time.Duration) {
	if f.Until == nil {
		return f.From.Std(), policies.Forever
	}
	from, until = f.From.Std(), f.Until.Std()
	switch {
	case at < until:
		return from, until
	case f.Every == nil:
		return policies.Forever, policies.Forever
	}
	shift := (at - until).Truncate(f.Every.Std()) + f.Every.Std()
	return from + shift, until + shift
}

// Label names the fault in a few words, such as "30% 503".
func (f *Fault) Label() string {
	label := cmp.Or(string(f.Kind), strconv.Itoa(f.Status))
	if f.Probability < 1 {
		label = f.Probability.String() + " " + label
	}
	if f.Replicas != nil {
		label += " on " + f.Replicas.String()
	}
	return label
}

// QuotaCode is the usual code of a spent quota.
const QuotaCode = "insufficient_quota"

// SpendsQuota reports whether a response says that money has run out.
func SpendsQuota(status int, code string) bool {
	return status == http.StatusTooManyRequests && aiapi.IsQuotaCode(code)
}

func statusOutcome(status int, code string) policies.Outcome {
	if SpendsQuota(status, code) {
		return policies.Quota
	}
	return policies.Outcome(status)
}

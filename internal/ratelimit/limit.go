// Package ratelimit counts requests and tokens against a limit. The mock
// upstream and the client's limiter layer use the same meters.
package ratelimit

import (
	"math"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Algorithm is a way of counting.
type Algorithm string

// The algorithms. A window is as long as the rate's unit: a minute for 60/m.
const (
	Bucket  Algorithm = "bucket"
	Sliding Algorithm = "sliding"
	Fixed   Algorithm = "fixed"
)

// Choices implements conf.Chooser.
func (Algorithm) Choices() []string { return []string{"bucket", "sliding", "fixed"} }

// Limit is a limit on requests, on tokens, or on both.
type Limit struct {
	// Rate limits requests.
	Rate units.Rate `json:"rate,omitzero"`
	// Burst is the size of the bucket of requests. Left out, it is the rate's count: 60 for 60/m.
	Burst *int `json:"burst,omitempty"`
	// Tokens limits prompt and output tokens together. Its bucket holds its count.
	Tokens units.Rate `json:"tokens,omitzero"`
	// Algorithm is bucket if left out.
	Algorithm Algorithm `json:"algorithm,omitempty"`
}

// Check reports settings that no meter can follow. It allows a limit with no rate at all.
func (l Limit) Check() error {
	windowed := l.Algorithm == Sliding || l.Algorithm == Fixed
	for _, part := range []conf.Entry[units.Rate]{{Name: "rate", Value: l.Rate}, {Name: "tokens", Value: l.Tokens}} {
		switch count := part.Value.Count; {
		case part.Value.IsZero():
		case count <= 0:
			return conf.Problem(part.Name, "must be above 0; remove the key for no limit")
		case windowed && count != math.Trunc(count):
			return conf.Problem(part.Name, "a window holds a whole number; use a longer unit, as in 30/m")
		}
	}
	switch {
	case l.Burst != nil && l.Rate.IsZero():
		return conf.Problem("burst", "needs a rate beside it")
	case l.Burst != nil && windowed:
		return conf.Problem("burst", "applies to the bucket algorithm only; remove it")
	case l.Burst != nil && *l.Burst < 1:
		return conf.AtLeast("burst", *l.Burst, 1)
	case l.Algorithm != "":
		return conf.Choose("algorithm", l.Algorithm)
	}
	return nil
}

// Meters returns fresh, full meters. One is nil if its rate is not set.
func (l Limit) Meters() (requests, tokens Meter) {
	return l.meter(l.Rate, l.Burst), l.meter(l.Tokens, nil)
}

func (l Limit) meter(rate units.Rate, burst *int) Meter {
	size := max(1, int64(rate.Count))
	switch {
	case rate.IsZero():
		return nil
	case l.Algorithm == Sliding:
		return &sliding{window: window{size: size, length: rate.Per}}
	case l.Algorithm == Fixed:
		return &fixed{window: window{size: size, length: rate.Per}}
	case burst != nil:
		size = int64(*burst)
	}
	return newBucket(rate.PerSecond(), size)
}

// Meter counts what is taken. Times never go back, and the caller does the locking.
type Meter interface {
	// Size is the most that can be taken at once.
	Size() int64
	// Delay is how long until n can be taken. For n above Size it is the least
	// time in which n could be taken piece by piece.
	Delay(now time.Duration, n int64) time.Duration
	// Take takes n, which is at most Size. If Delay would not be 0, the excess delays what is taken later.
	Take(now time.Duration, n int64)
	// Refund gives back n of what was taken, but never makes more than Size free.
	Refund(now time.Duration, n int64)
	// Status is what a server would state in its headers.
	Status(now time.Duration) Status
	// SetRate changes the rate from now on.
	SetRate(now time.Duration, perSecond float64)
}

// Status is what is left of one limit.
type Status struct {
	Known     bool          // false if the server said nothing, which is not 0 remaining
	Limit     int64         // what Remaining returns to; 0 if not stated
	Remaining int64         // after the request that this came with
	Reset     time.Duration // until Remaining is back at Limit; 0 if not stated
}

// Statuses is what an answer's headers say of the caller's limits.
type Statuses struct{ Requests, Tokens Status }

// Package dist holds the distributions that delays and token counts may follow.
package dist

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/units"
)

// Delay is a distribution of durations.
type Delay = Of[units.Duration]

// Count is a distribution of whole numbers.
type Count = Of[int64]

// Shape is the long form of a distribution. The keys that are set choose it:
// any two percentiles log-normal, mean exponential, mean and stddev normal, min and max uniform.
type Shape[T ~int64] struct {
	P50    *T `json:"p50,omitempty"`
	P90    *T `json:"p90,omitempty"`
	P95    *T `json:"p95,omitempty"`
	P99    *T `json:"p99,omitempty"`
	Mean   *T `json:"mean,omitempty"`
	Stddev *T `json:"stddev,omitempty"`
	Min    *T `json:"min,omitempty"`
	Max    *T `json:"max,omitempty"`
}

type family uint8

const (
	fixed family = iota
	logNormal
	exponential
	normal
	uniform
)

// Of is a distribution of values that are never negative. The zero value is always 0.
type Of[T ~int64] struct {
	family        family
	value         T
	centre, width float64
	shape         Shape[T]
}

// Fixed returns the distribution that is always value.
func Fixed[T ~int64](value T) Of[T] { return Of[T]{value: value} }

// Sample returns the value that key draws.
func (d *Of[T]) Sample(key draw.Key) T {
	if d.family == fixed {
		return d.value
	}
	return d.draw(key)
}

func (d *Of[T]) draw(key draw.Key) T {
	var x float64
	switch d.family {
	case logNormal:
		x = d.centre * math.Exp(d.width*key.Normal())
	case exponential:
		x = d.centre * key.Exponential()
	case normal:
		x = d.centre + d.width*key.Normal()
	case uniform:
		x = d.centre + d.width*(key.Uniform()-0.5)
	}
	return T(min(max(x, 0), float64(units.MaxDuration)) + 0.5)
}

// Mean returns the expected value, ignoring that a normal one is cut off at 0.
func (d Of[T]) Mean() float64 {
	switch d.family {
	case fixed:
		return float64(d.value)
	case logNormal:
		return d.centre * math.Exp(d.width*d.width/2)
	default:
		return d.centre
	}
}

// High returns the greatest value, or the 99.9th percentile if there is none.
func (d *Of[T]) High() T {
	const z, tail = 3.090232306167813, 0.001
	var x float64
	switch d.family {
	case fixed:
		return d.value
	case logNormal:
		x = d.centre * math.Exp(d.width*z)
	case exponential:
		x = -d.centre * math.Log(tail)
	case normal:
		x = d.centre + d.width*z
	case uniform:
		x = d.centre + d.width/2
	}
	return T(min(x, float64(units.MaxDuration)) + 0.5)
}

// IsFixed reports whether every sample is the same.
func (d *Of[T]) IsFixed() bool { return d.family == fixed }

// IsZero reports whether every sample is 0.
func (d *Of[T]) IsZero() bool { return d.family == fixed && d.value == 0 }

// Bind reads a single value or a [Shape].
func (d *Of[T]) Bind(node *conf.Node) error {
	*d = Of[T]{}
	if node.Kind != conf.Map {
		if err := conf.Bind(node, &d.value); err != nil {
			return err
		}
		return node.Locate(conf.AtLeast("", d.value, 0))
	}
	if err := conf.Bind(node, &d.shape); err != nil {
		return err
	}
	return node.Locate(d.fit(len(node.Children)))
}

func (d *Of[T]) fit(keys int) error {
	s := d.shape
	for _, value := range []*T{s.P50, s.P90, s.P95, s.P99, s.Mean, s.Stddev, s.Min, s.Max} {
		if value != nil && *value < 0 {
			return conf.Problem("", "no part of a distribution may be negative")
		}
	}
	given := slices.DeleteFunc([]percentile[T]{
		{"p50", 0, s.P50}, {"p90", 1.2815515655446004, s.P90}, {"p95", 1.6448536269514722, s.P95}, {"p99", 2.3263478740408408, s.P99},
	}, func(p percentile[T]) bool { return p.value == nil })
	switch {
	case keys == 2 && len(given) == 2:
		return d.fitLogNormal(given[0], given[1])
	case keys == 1 && s.Mean != nil:
		d.family, d.centre = exponential, float64(*s.Mean)
	case keys == 2 && s.Mean != nil && s.Stddev != nil:
		d.family, d.centre, d.width = normal, float64(*s.Mean), float64(*s.Stddev)
	case keys == 2 && s.Min != nil && s.Max != nil:
		if *s.Max < *s.Min {
			return conf.Problem("max", "is below min (%v); swap them", *s.Min)
		}
		d.family, d.centre, d.width = uniform, float64(*s.Min+*s.Max)/2, float64(*s.Max-*s.Min)
	default:
		return conf.Problem("", "these keys make no distribution; use two of p50, p90, p95 and p99, or {mean}, {mean, stddev} or {min, max}")
	}
	return nil
}

// percentile is one key of a log-normal shape.
type percentile[T ~int64] struct {
	key   string
	z     float64 // the same percentile of the standard normal distribution
	value *T
}

func (d *Of[T]) fitLogNormal(low, high percentile[T]) error {
	if *low.value == 0 {
		return conf.Problem(low.key, "must be above 0")
	}
	if *high.value < *low.value {
		return conf.Problem(high.key, "is below %s (%v); swap them", low.key, *low.value)
	}
	d.family, d.width = logNormal, math.Log(float64(*high.value)/float64(*low.value))/(high.z-low.z)
	d.centre = float64(*low.value) * math.Exp(-d.width*low.z)
	return nil
}

// MarshalJSON writes the form that [Of.Bind] reads.
func (d Of[T]) MarshalJSON() ([]byte, error) {
	if d.family == fixed {
		return json.Marshal(d.value)
	}
	return json.Marshal(d.shape)
}

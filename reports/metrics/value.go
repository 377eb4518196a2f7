package metrics

import (
	"encoding/json"
	"math"
)

// Value is a figure: seconds for a time, 0 to 1 for a share. It may be [NoData], which is null in JSON.
type Value float64

// NoData is the value of what could not be measured.
func NoData() Value { return Value(math.NaN()) }

// Known reports whether v is a number.
func (v Value) Known() bool { return !math.IsNaN(float64(v)) }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if !v.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(v))
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = NoData()
	return json.Unmarshal(data, (*float64)(v))
}

// Values holds figures by name, such as "p99" or "outcome(503)".
type Values map[Name]Value

// Get returns a figure. An outcome that never occurred is 0; anything else that is missing is no data.
func (vs Values) Get(name Name) Value {
	if value, ok := vs[name]; ok {
		return value
	}
	if metric := Lookup(name); metric != nil && metric.byOutcome && vs[metric.total].Known() && len(vs) > 0 {
		return 0
	}
	return NoData()
}

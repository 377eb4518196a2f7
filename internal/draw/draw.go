// Package draw gives random numbers that are a function of a key alone.
//
// No draw is the next value of a shared stream, so adding a retry to one call
// cannot change the draws of any other, and both engines see the same numbers.
package draw

import "math"

// Key names one draw. Derive narrower keys with [Key.With] and [Key.Named].
type Key uint64

// Seed returns the root key of a run.
func Seed(seed uint64) Key { return Key(0).With(seed) }

// With returns the key for n under k. The mixing is SplitMix64's finaliser.
func (k Key) With(n uint64) Key {
	z := uint64(k) + (n+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return Key(z ^ z>>31)
}

// Named returns the key for name under k.
func (k Key) Named(name string) Key {
	for i := range len(name) {
		k = k.With(uint64(name[i]))
	}
	return k.With(math.MaxUint32)
}

// Uniform is in the open interval (0, 1).
func (k Key) Uniform() float64 { return (float64(k>>12) + 0.5) / (1 << 52) }

// Exponential has a mean of 1.
func (k Key) Exponential() float64 { return -math.Log(k.Uniform()) }

// Normal has a mean of 0 and a standard deviation of 1.
func (k Key) Normal() float64 { return math.Sqrt2 * math.Erfinv(2*k.Uniform()-1) }

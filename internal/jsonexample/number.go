package jsonexample

import (
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
)

// number writes a number near 1, or near the bound that excludes 1.
func (s *search) number(all rules, whole bool, variant int) bool {
	above := slices.Max(append(all.numbers("exclusiveMinimum"), math.Inf(-1)))
	below := slices.Min(append(all.numbers("exclusiveMaximum"), math.Inf(1)))
	least := slices.Max(append(all.numbers("minimum"), above))
	most := slices.Min(append(all.numbers("maximum"), below))
	// In draft 4 the exclusive keywords are flags on the other two.
	if slices.Contains(each[bool](all, "exclusiveMinimum"), true) {
		above = least
	}
	if slices.Contains(each[bool](all, "exclusiveMaximum"), true) {
		below = most
	}
	factors := all.numbers("multipleOf")
	if whole {
		factors = append(factors, 1)
	}
	unit := min(1, (most-least)/16)
	if len(factors) > 0 {
		unit = slices.Max(factors)
	} else if least == most {
		return least > above && most < below && s.writeJSON(least)
	}
	start := math.Round(min(max(1, least), most) / unit)
	// The multiples on both sides of the start are tried, nearest first.
	const tries = 64
	found, value := 0, 0.0
	for i := 0; i < tries+2*variant && found <= variant && s.spend(1+len(factors)); i++ {
		next := multiple(start+float64((i+1)/2*(i%2*2-1)), unit)
		divides := func(factor float64) bool { return multiple(math.Round(next/factor), factor) == next }
		if next > above && next >= least && next <= most && next < below && len(slicex.Filter(factors, divides)) == len(factors) {
			found, value = found+1, next
		}
	}
	return found > 0 && s.writeJSON(value)
}

// multiple multiplies in decimal, so that three times 0.1 is 0.3.
func multiple(count, unit float64) float64 {
	product := count*unit + 0 // which turns -0 into 0
	if product == math.Trunc(product) {
		return product
	}
	return units.Round(product, 15)
}

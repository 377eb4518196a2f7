package tuning

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
)

// How finely a range is divided.
const (
	valuesPerDecade  = 20
	leastValues      = 30
	mostValues       = 100
	gridValues       = 6
	gridWholeValues  = 12   // a grid takes every value of a range of so many whole numbers
	logAbove         = 20   // the ratio of its ends past which any range is on a log scale
	logRangeFromZero = 1000 // how far down a log scale goes, when its range starts at 0
)

// parameter is one varied setting with the values that it may take. A range is divided
// into round values, so that a winner has no meaningless digits.
type parameter struct {
	path   string
	values []string
	// numbers are the values, ascending. They are nil for choices that have no order.
	numbers []float64
	// listed is true if the user wrote each value.
	listed bool
	// present is the baseline's value, and baselineIndex is its index or -1.
	present       string
	baselineIndex int
}

// parameters divides each range finely for a search, or coarsely for a grid.
func (p *Problem) parameters(coarse bool) []parameter {
	parameters := make([]parameter, len(p.block.Vary))
	for i, varied := range p.block.Vary {
		param := &parameters[i]
		*param = parameter{path: varied.Name, values: varied.Value.Values, listed: varied.Value.Span == nil}
		param.present = p.presentValue(param.path)
		span := varied.Value.Span
		if param.listed {
			span = param.sortIfNumbers()
		} else {
			param.divide(span, p.isWhole(varied), coarse)
		}
		param.baselineIndex = slices.IndexFunc(param.values, func(value string) bool { return conf.Fold(value) == conf.Fold(param.present) })
		if span != nil {
			if present, err := span.Parse(param.present); err == nil {
				param.baselineIndex = slices.Index(param.numbers, present)
			}
		}
	}
	return parameters
}

// isWhole reports whether a range takes only whole numbers. It asks the policy,
// because "multiplier: 1..4" and "max_retries: 1..4" look alike.
func (p *Problem) isWhole(varied conf.Entry[tunespec.Range]) bool {
	span := varied.Value.Span
	takes := func(value float64) bool { return p.accepts(varied.Name, span.Format(value)) == nil }
	return span.Quantity != tunespec.Seconds && span.Low == math.Trunc(span.Low) && span.High == math.Trunc(span.High) &&
		!takes(span.Low+0.5) && !takes(span.High-0.5)
}

// sortIfNumbers orders a list of quantities of one kind, and returns a span that parses them. It returns nil for any other list.
func (param *parameter) sortIfNumbers() *tunespec.Span {
	span := tunespec.SpanLike(param.values...)
	byNumber, numbers := map[float64]string{}, []float64{}
	for _, value := range param.values {
		number, err := span.Parse(value)
		if err != nil || byNumber[number] != "" {
			return nil
		}
		byNumber[number], numbers = value, append(numbers, number)
	}
	slices.Sort(numbers)
	param.numbers, param.values = numbers, slicex.Map(numbers, func(number float64) string { return byNumber[number] })
	return span
}

// divide cuts a span into equal cells, and takes its ends and the roundest number of each cell between.
func (param *parameter) divide(span *tunespec.Span, whole, coarse bool) {
	low, high := span.Low, span.High
	logarithmic := span.Quantity == tunespec.Seconds || span.Quantity == tunespec.CountPerPeriod ||
		low > 0 && high > logAbove*low || whole && high-low > mostValues
	cells, at := leastValues, func(share float64) float64 { return low + share*(high-low) }
	if logarithmic {
		if low == 0 {
			low = high / logRangeFromZero
		}
		cells = min(max(int(valuesPerDecade*math.Log10(high/low)), leastValues), mostValues)
		at = func(share float64) float64 { return low * math.Pow(high/low, share) }
	}
	allWhole := whole && span.High-span.Low < leastValues
	if coarse {
		cells, allWhole = gridValues-1, whole && span.High-span.Low < gridWholeValues
	}
	const reach = 0.45 // just under half a cell, so that no two cells yield the same value
	numbers := []float64{span.Low, span.High}
	for i := 1.0; i < float64(cells); i++ {
		number := roundest(at((i-reach)/float64(cells)), at((i+reach)/float64(cells)))
		if whole {
			number = math.Round(number)
		}
		numbers = append(numbers, number)
	}
	for number := span.Low; allWhole && number < span.High; number++ {
		numbers = append(numbers, number)
	}
	if present, err := span.Parse(param.present); err == nil && !coarse && present > span.Low && present < span.High {
		numbers = append(numbers, present)
	}
	slices.Sort(numbers)
	param.numbers = slices.CompactFunc(numbers, func(a, b float64) bool { return span.Format(a) == span.Format(b) })
	param.values = slicex.Map(param.numbers, span.Format)
}

// roundest returns the number from low to high that has the fewest digits, or the middle one of several. Both ends are above 0.
func roundest(low, high float64) float64 {
	middle, top := (low+high)/2, int(math.Ceil(math.Log10(high)))
	for exponent := top; exponent > top-15; exponent-- {
		for _, unit := range []float64{10, 5} {
			// Going through text gives 0.3, where multiplying would give 0.30000000000000004.
			digits := unit * math.Round(middle/(unit*math.Pow10(exponent-1)))
			number, _ := strconv.ParseFloat(strconv.FormatFloat(digits, 'f', 0, 64)+"e"+strconv.Itoa(exponent-1), 64)
			if number >= low && number <= high {
				return number
			}
		}
	}
	return middle
}

// complexity is 0 for the baseline's value, and grows with the digits of any other. A last digit of 5 counts half.
func (param *parameter) complexity(index int) int {
	switch {
	case index == param.baselineIndex:
		return 0
	case param.numbers == nil || param.listed:
		return 1
	}
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(param.numbers[index], 'e', -1, 64), "e")
	digits := strings.Replace(mantissa, ".", "", 1)
	if len(digits) > 1 && strings.HasSuffix(digits, "5") {
		return 2*len(digits) - 1
	}
	return 2 * len(digits)
}

// isFineAt reports whether a value of a range has close neighbours on both sides.
func (param *parameter) isFineAt(index int) bool {
	const widestGap = 1.5
	return !param.listed && index > 0 && index < len(param.values)-1 && param.numbers[index+1] < widestGap*param.numbers[index-1]
}

func spaceOf(parameters []parameter) optimizer.Space {
	return slicex.Map(parameters, func(param parameter) optimizer.Axis {
		return optimizer.Axis{Size: len(param.values), Ordered: param.numbers != nil}
	})
}

// near lists an index, those around it and the baseline's. The simplest come first, and then the nearest to the baseline's.
func (param *parameter) near(index int) (indexes []int) {
	distance := func(other int) int { return max(other-index, index-other) }
	for other := range param.values {
		if other == index || other == param.baselineIndex || param.numbers != nil && distance(other) <= simplifyReach {
			indexes = append(indexes, other)
		}
	}
	if param.baselineIndex >= 0 {
		index = param.baselineIndex
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Or(cmp.Compare(param.complexity(a), param.complexity(b)), cmp.Compare(distance(a), distance(b)))
	})
	return indexes
}

// couldWidenAt reports whether a value is an end of its range, other than the baseline's, beyond which there are more.
func (param *parameter) couldWidenAt(index int) bool {
	if param.listed || index == param.baselineIndex {
		return false
	}
	return index == len(param.values)-1 || index == 0 && param.numbers[0] > 0 && param.values[0] != "1"
}

// indexesOf returns the point at which the parameters have the first of the settings.
func indexesOf(parameters []parameter, settings report.Settings) (point optimizer.Point) {
	for i, param := range parameters {
		point = append(point, slices.Index(param.values, settings[i].Value))
	}
	return point
}

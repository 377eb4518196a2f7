package tuning

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/lattice"
)

// How finely a range is divided.
const (
	rungsForEachDecade = 20
	leastRungs         = 30
	mostRungs          = 100
	gridRungs          = 6
	gridWholeRungs     = 12   // a grid takes every value of a range of so many whole numbers
	logAbove           = 20   // the ratio of its ends past which any range is on a log scale
	belowTheTop        = 1000 // how far down a log scale goes, when its range starts at 0
)

// ladder is the values that one setting may take. A range becomes round values, so no winner has digits that mean nothing.
type ladder struct {
	path   string
	values []string
	// numbers are the values, ascending. They are nil for choices that have no order.
	numbers []float64
	// listed is true if the user wrote each value.
	listed bool
	// present is the baseline's value, and home its index or -1.
	present string
	home    int
}

// ladders divides each range finely for a search, or coarsely for a grid.
func (p *Problem) ladders(coarse bool) []ladder {
	ladders := make([]ladder, len(p.block.Vary))
	for i, varied := range p.block.Vary {
		l := &ladders[i]
		*l = ladder{path: varied.Name, values: varied.Value.Values, listed: varied.Value.Span == nil}
		l.present, _ = p.baseline.Get(l.path) // the path has been checked
		span := varied.Value.Span
		if l.listed {
			span = l.sortIfNumbers()
		} else {
			l.divide(span, p.isWhole(varied), coarse)
		}
		l.home = slices.IndexFunc(l.values, func(value string) bool { return conf.Fold(value) == conf.Fold(l.present) })
		if span != nil {
			if present, err := span.Parse(l.present); err == nil {
				l.home = slices.Index(l.numbers, present)
			}
		}
	}
	return ladders
}

// isWhole asks the policy, since "multiplier: 1..4" and "max_retries: 1..4" look alike.
func (p *Problem) isWhole(varied conf.Entry[tunespec.Range]) bool {
	span := varied.Value.Span
	takes := func(value float64) bool { return p.block.Accepts(p.baseline, varied.Name, span.Format(value)) == nil }
	return span.Quantity != tunespec.Seconds && span.Low == math.Trunc(span.Low) && span.High == math.Trunc(span.High) &&
		!takes(span.Low+0.5) && !takes(span.High-0.5)
}

// sortIfNumbers orders a list of quantities of one kind, and returns their terms. It returns nil for any other list.
func (l *ladder) sortIfNumbers() *tunespec.Span {
	for _, quantity := range []tunespec.Quantity{tunespec.Number, tunespec.Seconds, tunespec.Percent} {
		span := &tunespec.Span{Quantity: quantity}
		if l.sortIn(span) {
			return span
		}
	}
	if _, period, isRate := strings.Cut(l.values[0], "/"); isRate {
		if r, err := tunespec.ParseRange("", "0/"+period+".."+l.values[0]); err == nil && l.sortIn(r.Span) {
			return r.Span
		}
	}
	return nil
}

func (l *ladder) sortIn(span *tunespec.Span) bool {
	byNumber, numbers := map[float64]string{}, []float64{}
	for _, value := range l.values {
		number, err := span.Parse(value)
		if err != nil || byNumber[number] != "" {
			return false
		}
		byNumber[number], numbers = value, append(numbers, number)
	}
	slices.Sort(numbers)
	l.numbers, l.values = numbers, mapped(numbers, func(number float64) string { return byNumber[number] })
	return true
}

// divide cuts a span into equal cells, and takes its ends and the roundest number of each cell between.
func (l *ladder) divide(span *tunespec.Span, whole, coarse bool) {
	low, high := span.Low, span.High
	logarithmic := span.Quantity == tunespec.Seconds || span.Quantity == tunespec.CountPerPeriod ||
		low > 0 && high > logAbove*low || whole && high-low > mostRungs
	cells, at := leastRungs, func(share float64) float64 { return low + share*(high-low) }
	if logarithmic {
		if low == 0 {
			low = high / belowTheTop
		}
		cells = min(max(int(rungsForEachDecade*math.Log10(high/low)), leastRungs), mostRungs)
		at = func(share float64) float64 { return low * math.Pow(high/low, share) }
	}
	allWhole := whole && span.High-span.Low < leastRungs
	if coarse {
		cells, allWhole = gridRungs-1, whole && span.High-span.Low < gridWholeRungs
	}
	const reach = 0.45 // of a cell, either way from its middle; short of a half, so that no two share a value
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
	if present, err := span.Parse(l.present); err == nil && !coarse && present > span.Low && present < span.High {
		numbers = append(numbers, present)
	}
	slices.Sort(numbers)
	l.numbers = slices.CompactFunc(numbers, func(a, b float64) bool { return span.Format(a) == span.Format(b) })
	l.values = mapped(l.numbers, span.Format)
}

// roundest returns the number from low to high, both above 0, that has the fewest digits; of several, the middle one.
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

// oddness is 0 for the baseline's value, and grows with the digits of any other. A last digit of 5 counts half.
func (l *ladder) oddness(index int) int {
	switch {
	case index == l.home:
		return 0
	case l.numbers == nil || l.listed:
		return 1
	}
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(l.numbers[index], 'e', -1, 64), "e")
	digits := strings.Replace(mantissa, ".", "", 1)
	if len(digits) > 1 && strings.HasSuffix(digits, "5") {
		return 2*len(digits) - 1
	}
	return 2 * len(digits)
}

// isFineAt reports whether a value of a range has close neighbours on both sides.
func (l *ladder) isFineAt(index int) bool {
	const widestGap = 1.5
	return !l.listed && index > 0 && index < len(l.values)-1 && l.numbers[index+1] < widestGap*l.numbers[index-1]
}

func spaceOf(ladders []ladder) lattice.Space {
	return mapped(ladders, func(l ladder) lattice.Axis { return lattice.Axis{Size: len(l.values), Ordered: l.numbers != nil} })
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func filtered[Item any](items []Item, keep func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !keep(item) })
}

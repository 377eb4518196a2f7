package metrics

import (
	"math"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/units"
)

// Format writes a value for people, to three significant digits or so.
func (u Unit) Format(v Value) string { return u.format(v, 3) }

// FormatExactly writes enough digits to tell a value from a bound that it just missed.
func (u Unit) FormatExactly(v Value) string { return u.format(v, 6) }

func (u Unit) format(v Value, digits int) string {
	x := float64(v)
	switch {
	case !v.Known():
		return "no data"
	case u == Share:
		// A share short of 100% is never rounded up to it.
		for x < 1 && digits < 12 && significant(x*100, digits) == "100" {
			digits++
		}
		return significant(x*100, digits) + "%"
	case u == Seconds && x != 0 && math.Abs(x) < 0.9995:
		return significant(x*1000, digits) + "ms"
	case u == Seconds:
		return significant(x, digits) + "s"
	case u == PerSecond:
		return significant(x, digits) + "/s"
	case u == Dollars:
		amount := significant(x, digits)
		if _, cents, _ := strings.Cut(amount, "."); len(cents) == 1 {
			amount += "0"
		}
		return strings.Replace("$"+amount, "$-", "-$", 1)
	}
	return significant(x, digits)
}

// significant rounds to so many digits, but never into the whole part.
func significant(x float64, digits int) string {
	if math.Abs(x) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return units.FormatNumber(units.Round(x, digits))
}

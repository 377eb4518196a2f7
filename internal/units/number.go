package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	decimal  = regexp.MustCompile(`^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	errComma = errors.New("a comma could mean decimals or thousands; write 1.5 or 1500")
)

// squeeze drops letter case and every kind of space.
func squeeze(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

// ParseNumber reads a finite decimal number.
func ParseNumber(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, ",") {
		return 0, errComma
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	isPlain := strings.Trim(text, "0123456789.") == ""
	if err != nil || !isPlain && !decimal.MatchString(text) {
		return 0, errors.New("not a number; write it like 3 or 1.5")
	}
	return n, nil
}

// Round keeps so many significant digits. Going through text gives 0.3, where multiplying would give 0.30000000000000004.
func Round(n float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', digits, 64), 64) // a number that was just written
	return rounded
}

// FormatNumber writes n in plain decimals with no more digits than it needs.
// Twelve digits drop the noise of binary fractions, as in 0.07 * 100.
func FormatNumber(n float64) string { return strconv.FormatFloat(Round(n, 12), 'f', -1, 64) }

// ParsePercent reads 5% or 0.05 as 0.05, with no check of its range.
func ParsePercent(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := ParseNumber(number)
	if err != nil || !isPercent {
		return n, err
	}
	// Moving the decimal point keeps 67.4% equal to 0.674; dividing would not.
	return strconv.ParseFloat(strconv.FormatFloat(n, 'f', -1, 64)+"e-2", 64)
}

// Share is a fraction from 0 to 1, written 5% or 0.05.
type Share float64

// ParseShare reads a share.
func ParseShare(text string) (Share, error) {
	n, err := ParsePercent(text)
	switch {
	case errors.Is(err, errComma):
		return 0, err
	case err != nil:
		return 0, errors.New("not a share; write it like 5% or 0.05")
	case n > 1 && n <= 100 && !strings.Contains(text, "%"):
		return 0, fmt.Errorf("a share is at most 1; did you mean %s%%?", FormatNumber(n))
	case n < 0 || n > 1:
		return 0, errors.New("a share must be from 0% to 100%")
	}
	return Share(n), nil
}

func (s Share) String() string { return FormatNumber(float64(s)*100) + "%" }

// MarshalText implements encoding.TextMarshaler.
func (s Share) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Share) UnmarshalText(text []byte) (err error) {
	*s, err = ParseShare(string(text))
	return err
}

// Rate is a count for each period. The period is kept because a limit of 60/m
// that counts in windows is not one of 1/s. The zero Rate is "not set".
type Rate struct {
	Count float64
	Per   time.Duration
}

const maxRateCount = 1e12

// ParseRate reads N/s, N/m, N/h, or a count over any duration such as 100/10s.
func ParseRate(text string) (Rate, error) {
	count, period, found := strings.Cut(text, "/")
	n, err := ParseNumber(count)
	switch {
	case errors.Is(err, errComma):
		return Rate{}, err
	case err != nil:
		return Rate{}, errors.New("not a rate; write it like 100/s, 60/m or 1000/h")
	case !found:
		return Rate{}, fmt.Errorf("a rate needs a unit; write %[1]s/s or %[1]s/m", FormatNumber(n))
	case n < 0 || n > maxRateCount:
		return Rate{}, fmt.Errorf("a rate's count must be from 0 to %s", FormatNumber(maxRateCount))
	}
	period = strings.TrimSpace(period)
	if period != "" && !strings.ContainsAny(period[:1], "0123456789.") {
		period = "1" + period
	}
	per, err := ParseDuration(period)
	if err != nil || per == 0 {
		return Rate{}, errors.New("unknown unit for a rate; use /s, /m or /h")
	}
	return Rate{Count: math.Abs(n), Per: per.Std()}, nil
}

// IsZero reports whether the rate is not set. A stated 0/s is set.
func (r Rate) IsZero() bool { return r.Per == 0 }

// PerSecond returns the rate as a count each second.
func (r Rate) PerSecond() float64 {
	if r.IsZero() {
		return 0
	}
	return r.Count / r.Per.Seconds()
}

func (r Rate) String() string {
	period := Duration(r.Per).String()
	if r.Per == time.Second || r.Per == time.Minute || r.Per == time.Hour {
		period = period[1:]
	}
	return FormatNumber(r.Count) + "/" + period
}

// MarshalText implements encoding.TextMarshaler.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRate(string(text))
	return err
}

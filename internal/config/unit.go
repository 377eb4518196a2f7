package config

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Unit turns a value in drover's notation into the JSON of what a file should hold.
// It refuses a value that the program would refuse or round.
type Unit func(value string) (json.RawMessage, error)

// Whole is a whole number from least to most.
func Whole(least, most int) Unit {
	return func(value string) (json.RawMessage, error) {
		n, err := conf.ParseWhole(value)
		if err != nil {
			return nil, err
		}
		return json.RawMessage(strconv.FormatInt(n, 10)), conf.Between("", n, int64(least), int64(most))
	}
}

// Number is any number from least to most.
func Number(least, most float64) Unit {
	return func(value string) (json.RawMessage, error) {
		n, err := units.ParseNumber(value)
		if err != nil {
			return nil, err
		}
		return json.RawMessage(units.FormatNumber(n)), conf.Between("", n, least, most)
	}
}

// Percent is a unit that may also be given with a percent sign, which the file does not have.
func Percent(number Unit) Unit {
	return func(value string) (json.RawMessage, error) { return number(strings.TrimSuffix(value, "%")) }
}

// Duration is a length of time of least or more, in whole milliseconds, which write turns into JSON.
func Duration(least time.Duration, write func(time.Duration) string) Unit {
	return func(value string) (json.RawMessage, error) {
		length, err := units.ParseDuration(value)
		if err != nil {
			return nil, err
		}
		if length.Std()%time.Millisecond != 0 {
			return nil, errors.New("must be a multiple of 1ms")
		}
		return json.RawMessage(write(length.Std())), conf.AtLeast("", length, units.Duration(least))
	}
}

// FormatSeconds writes a length of time as a number of seconds, to the millisecond.
func FormatSeconds(length time.Duration) string {
	return units.FormatNumber(float64(length.Milliseconds()) / 1000)
}

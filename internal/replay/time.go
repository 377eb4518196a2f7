package replay

import (
	"iter"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/drover/drover/internal/units"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// Choices implements conf.Chooser.
func (DateOrder) Choices() []string { return []string{"day_first", "month_first"} }

// notation is a way to write a time. A file must use only one, since times in two of them cannot be compared.
type notation string

const (
	zonedDate notation = "a timestamp with a zone"
	localDate notation = "a timestamp with no zone"
	epoch     notation = "a time since 1970"
	offset    notation = "an offset or a time of day"
)

// calendar reads timestamps under one [DateOrder].
type calendar struct {
	layouts []string
	last    int // the layout that fitted last, and most likely fits next
}

func newCalendar(order DateOrder) *calendar {
	dates := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06"}
	if order == "day_first" {
		dates = append(dates, "2/1/2006", "2/1/06", "2-1-2006")
	} else {
		dates = append(dates, "1/2/2006", "1/2/06", "1-2-2006")
	}
	c := &calendar{layouts: append([]string{time.RFC3339}, dates...)}
	for _, date := range dates {
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
				c.layouts = append(c.layouts, date+" "+clock+zone)
			}
		}
	}
	return c
}

var (
	beforeClock = regexp.MustCompile(`(\d)T(\d)`)
	plainStamp  = strings.NewReplacer(", ", " ", " @ ", " ", " AM", "AM", " PM", "PM", " UTC", "Z", " GMT", "Z", " Z", "Z", " +", "+", " -", "-")
)

func (c *calendar) parse(text string) (time.Time, notation, bool) {
	// A trace has millions of timestamps, and most need no tidying.
	if at, written, ok := parseAs(c.layouts[c.last], text); ok {
		return at, written, true
	}
	text = strings.ToUpper(text)
	if strings.Contains(text, "T") {
		text = beforeClock.ReplaceAllString(text, "$1 $2")
	}
	text = plainStamp.Replace(text)
	for tried := range c.layouts {
		i := (c.last + tried) % len(c.layouts)
		if at, written, ok := parseAs(c.layouts[i], text); ok {
			c.last = i
			return at, written, true
		}
	}
	return time.Time{}, "", false
}

func parseAs(layout, text string) (time.Time, notation, bool) {
	at, err := time.Parse(layout, text)
	if strings.Contains(layout, "Z") {
		return at, zonedDate, err == nil
	}
	return at, localDate, err == nil
}

// detectDateOrder finds the order of day and month. One date that only one order can explain settles the whole file.
func (r *reader) detectDateOrder(records iter.Seq[*record]) (*calendar, error) {
	if r.Dates != "" {
		return newCalendar(r.Dates), nil
	}
	dayFirst, monthFirst := newCalendar("day_first"), newCalendar("month_first")
	var ambiguity error
	for record := range records {
		if startsWithYear(record.time.text) {
			continue
		}
		byDay, _, day := dayFirst.parse(record.time.text)
		byMonth, _, month := monthFirst.parse(record.time.text)
		switch {
		case !month:
			return dayFirst, nil
		case !day:
			return monthFirst, nil
		case !byDay.Equal(byMonth) && ambiguity == nil:
			ambiguity = record.time.errorf("could be %s or %s; set replay.dates to day_first or month_first", byDay.Format("2 January"), byMonth.Format("January 2"))
		}
	}
	return dayFirst, ambiguity
}

func startsWithYear(text string) bool {
	return len(text) > 4 && strings.IndexByte("-/", text[4]) >= 0 && strings.Trim(text[:4], "0123456789") == ""
}

// timeReader reads the times of one file.
type timeReader struct {
	*reader
	dates *calendar
	// These describe the time that is first in the file.
	first cell
	start time.Time
	usual notation
}

func (r *reader) newTimeReader(records iter.Seq[*record]) (*timeReader, error) {
	dates, err := r.detectDateOrder(records)
	return &timeReader{reader: r, dates: dates}, err
}

// read returns a cell's time since the first that was read.
func (t *timeReader) read(c cell, precision time.Duration) (time.Duration, error) {
	at, written, err := t.readTime(c, t.dates)
	if t.usual == "" {
		t.first, t.start, t.usual = c, at, written
	}
	// Times since 1970 pass through a float, which is exact to about a microsecond.
	since := at.Sub(t.start).Round(precision)
	switch {
	case err != nil:
		return 0, err
	case written != t.usual:
		return 0, c.errorf("is %s, and line %d has %s; write them all one way", written, t.first.line, t.usual)
	case since.Abs() > units.MaxDuration:
		return 0, c.errorf("is over %s from line %d; correct it, or its unit", units.Duration(units.MaxDuration), t.first.line)
	}
	return since, nil
}

// clockAt returns what the file's clock showed at a time that read returned, or zero if the file has only offsets.
func (t *timeReader) clockAt(since time.Duration) time.Time {
	at := t.start.Add(since).Round(time.Millisecond)
	switch t.usual {
	case zonedDate, localDate:
		return at
	case offset:
		// An offset that is written like a time of day starts within its first hour.
		isTimeOfDay := clockParts.MatchString(t.first.text) && t.unitFor(t.first.column) != "s" && at.Unix() >= 3600 && at.Unix() < 86400
		if isSince1970 := at.Unix() >= 1e9 && at.Unix() < 1e10; !isTimeOfDay && !isSince1970 {
			return time.Time{}
		}
	}
	return at.UTC()
}

var clockParts = regexp.MustCompile(`(?i)^(\d{1,4}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?([ap]m)?$`)

func (r *reader) readTime(c cell, dates *calendar) (time.Time, notation, error) {
	if c.isEmpty() {
		return time.Time{}, "", c.errorf("holds no time; fill it in, or remove the row (units go in the header, or in replay.units)")
	}
	if startsWithYear(c.text) {
		if at, written, ok := dates.parse(c.text); ok {
			return at, written, nil
		}
	}
	number, suffix, isNumber := r.mark.parse(c.text)
	unit := r.unitFor(c.column)
	if isNumber && suffix == "" && unit == "" {
		// From 2001 to 2286, the number of digits tells the unit, and no offset is so large.
		for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
			if seconds := number / perSecond; seconds >= 1e9 && seconds < 1e10 {
				return afterZero(seconds), epoch, nil
			}
		}
	}
	if isNumber {
		seconds, _, err := r.quantity(c, 0)
		return afterZero(seconds), offset, err
	}
	if parts := clockParts.FindStringSubmatch(c.text); parts != nil {
		length, err := readClock(c, parts, unit)
		return afterZero(length.Seconds()), offset, err
	}
	if length, err := units.ParseDuration(c.text); err == nil {
		return afterZero(length.Seconds()), offset, nil
	}
	if at, written, ok := dates.parse(c.text); ok {
		return at, written, nil
	}
	return time.Time{}, "", c.errorf("is not a time; write it like 2024-03-15T14:05:00Z or 90s, or remove the row if it holds no data")
}

func afterZero(seconds float64) time.Time {
	whole, fraction := math.Modf(seconds)
	return time.Unix(int64(whole), int64(fraction*1e9))
}

// readClock reads a time of day, or an offset written like one.
func readClock(c cell, parts []string, unit string) (time.Duration, error) {
	first, second, third, fraction, half := parts[1], parts[2], parts[3], strings.Replace(parts[4], ",", ".", 1), strings.ToUpper(parts[5])
	switch {
	case third != "":
	case half == "" && (unit == "s" || fraction != ""):
		first, second, third = "0", first, second
	case half != "" || unit == "m":
		third = "0"
	default:
		return 0, c.errorf("could be hours and minutes, or minutes and seconds; set replay.units.time to m or s, the unit of its last part")
	}
	length, err := time.ParseDuration(first + "h" + second + "m" + third + fraction + "s")
	const noon = 12 * time.Hour
	if err != nil || half != "" && length >= noon+time.Hour {
		return 0, c.errorf("is not a time of day; write it like 14:05:00")
	}
	if half != "" {
		length %= noon
	}
	if half == "PM" {
		length += noon
	}
	return length, nil
}

package replay

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

func (c *column) isTraffic() bool { return c.key == "rate" || c.key == "successes" }

func (c *column) isLatency() bool { return c.key == "latency" || c.key == "latency_p99" }

func isShare(unit string) bool { return unit == "percent" || unit == "share" }

// noteUnits gives each column the unit of its first cell that states one, so that its blank cells can be understood.
func (r *reader) noteUnits(records []*record) {
	for _, record := range records {
		for _, cell := range record.figures {
			if _, suffix, ok := r.mark.parse(cell.text); ok && cell.cellUnit == "" {
				cell.cellUnit = unitOf(thousands.ReplaceAllString(suffix, ""))
			}
		}
	}
}

func (r *reader) usualUnit(c *column) string { return cmp.Or(c.cellUnit, r.unitFor(c)) }

// isCounter reports whether a column is to be read as a running total.
func (r *reader) isCounter(c *column) bool {
	return r.Counts == cumulative && !c.isLatency() && cmp.Or(r.usualUnit(c), "count") == "count"
}

// counterName is how Prometheus names a running total, with or without its labels.
var counterName = regexp.MustCompile(`(?i)^[\w:]+_total(\{.*)?$`)

// checkCounters refuses what would replay many times the real traffic: a column that looks like a
// running total and is not read as one, or a running total whose fall cannot be a restart from 0.
func (r *reader) checkCounters(records []*record) error {
	for i, first := range records[0].figures {
		seen := r.changes(records, i)
		if r.isCounter(first.column) && seen.afterFall > mostAfterRestart*seen.largestRise && seen.rises > 0 {
			return seen.fall.errorf("is a fall, but to too much for a restart from 0, as when one of several counters in a sum restarts; " +
				"export the sum of their rates or increases")
		}
		stated := cmp.Or(first.cellUnit, first.unit, "count")
		if r.Counts != "" || first.isLatency() || stated != "count" || isShare(r.unitFor(first.column)) {
			continue
		}
		isNamed, isRate := counterName.MatchString(first.header), cmp.Or(r.unitFor(first.column), "count") != "count"
		// A counter falls only when a process restarts, which is rare.
		if isNamed && seen.rises > 2*seen.falls || !isRate && seen.rises >= 3 && seen.rises >= 8*seen.falls {
			return first.errorf("starts a column that only rises, or nearly so, as a counter's running total does; set replay.counts: cumulative " +
				"to replay its increases, or per_row if each figure stands alone")
		}
	}
	return nil
}

// mostAfterRestart is how many times its largest rise a counter can be believed to reach in the row of its restart.
const mostAfterRestart = 3

// changes is how a column moves from row to row.
type changes struct {
	rises, falls           int
	largestRise, afterFall float64
	fall                   cell // the one that holds afterFall, the highest figure that ends a fall
}

func (r *reader) changes(records []*record, column int) (seen changes) {
	before := -1.0
	for _, record := range records {
		value, _, err := r.amount(record.figures[column])
		switch {
		case err != nil:
			continue
		case before < 0:
		case value > before:
			seen.rises, seen.largestRise = seen.rises+1, max(seen.largestRise, value-before)
		case value < before:
			seen.falls++
			if value > seen.afterFall {
				seen.afterFall, seen.fall = value, record.figures[column]
			}
		}
		before = value
	}
	return seen
}

// interval is a record with the time that its counts stand for.
type interval struct {
	*record
	next    *record // nil for the last
	covered time.Duration
}

// figure reads a cell as seconds, a rate a second, or a share. A counter gives its increase until the next row.
func (r *reader) figure(in interval, column int) (value float64, unit string, err error) {
	c := in.figures[column]
	if !r.isCounter(c.column) {
		return r.quantity(c, in.covered)
	}
	var totals [2]float64
	for i, cell := range []cell{c, in.next.figures[column]} {
		// A counter is blank until its first event, but a row with no traffic at all is a missed measurement.
		if cell.isEmpty() && (totals[0] > 0 || !r.hasTraffic(in.record)) {
			return 0, "", cell.errorf("holds no running total; fill it in, or remove the row")
		} else if cell.isEmpty() {
			continue
		}
		if totals[i], _, err = r.amount(cell); err != nil {
			return 0, "", err
		}
	}
	increase := totals[1] - totals[0]
	if increase < 0 {
		increase = totals[1] // it has restarted from 0
	}
	value = increase / (in.next.at - in.at).Seconds()
	if value > largest {
		return 0, "", c.errorf("is too large; correct it, or its unit")
	}
	return value, "count", nil
}

func (r *reader) hasTraffic(row *record) bool {
	return slices.ContainsFunc(row.figures, func(c cell) bool {
		return !c.isEmpty() && (c.isTraffic() || c.key == "errors" && r.Columns.has("successes"))
	})
}

// sum adds up the columns of one key.
type sum struct {
	last            cell
	number, share   float64
	unit            string
	present, absent *cell // a cell with a figure, and a blank one that cannot be taken for 0
}

func (r *reader) sums(in interval) (map[string]sum, error) {
	sums := map[string]sum{}
	hasTraffic := r.hasTraffic(in.record)
	for i, c := range in.figures {
		total := sums[c.key]
		total.last = c
		if c.isEmpty() && !r.isCounter(c.column) {
			// Exports leave out a number of events that is 0. A rate with nothing beside it is a missed measurement instead.
			unit := r.usualUnit(c.column)
			isZero := !c.isLatency() && !isShare(unit) &&
				(hasTraffic && (unit != "" || c.key != "errors" || r.Columns.has("successes")) || unit == "count" && r.Gaps != "hold")
			if !isZero {
				total.absent = &in.figures[i]
			}
			sums[c.key] = total
			continue
		}
		value, unit, err := r.figure(in, i)
		if err != nil {
			return nil, err
		}
		if isShare(unit) {
			total.share += value
		} else {
			total.number += value
		}
		total.unit, total.present = cmp.Or(unit, total.unit), &in.figures[i]
		sums[c.key] = total
	}
	return sums, nil
}

// unknown marks a latency before the first that was measured.
const unknown = -1

// readFigures changes row, which starts as a copy of the one before it.
func (r *reader) readFigures(in interval, row *Row) error {
	sums, err := r.sums(in)
	if err != nil {
		return err
	}
	rate, successes, failures := sums["rate"], sums["successes"], sums["errors"]
	if rate.absent == nil && successes.absent == nil {
		row.Rate = rate.number + successes.number
		if r.Columns.has("successes") {
			row.Rate += failures.number
		}
	}
	// With no calls there was nothing to measure.
	idle := r.Columns.hasRate() && row.Rate == 0
	for _, c := range in.figures {
		switch absent := sums[c.key].absent; {
		case absent == nil || idle && !c.isTraffic():
		case row.From == 0:
			return absent.errorf("holds no figure, with no row before it to go by; fill it in, or remove the row%s", r.blankCountHint(c.column))
		case r.Gaps != "hold":
			return absent.errorf("holds no figure; fill it in, or set replay.gaps: hold%s", r.blankCountHint(c.column))
		}
	}
	if failures.absent == nil {
		if row.Errors, err = r.errorShare(failures, row.Rate); err != nil {
			return err
		}
	}
	for key, latency := range map[string]*float64{"latency": &row.Latency, "latency_p99": &row.LatencyP99} {
		if total := sums[key]; total.present != nil && (!idle || total.number > 0) {
			*latency = total.number
		}
	}
	if row.LatencyP99 != unknown && row.LatencyP99 < row.Latency {
		return sums["latency_p99"].last.errorf("is below the row's median; check the order of the two columns, and their units")
	}
	return nil
}

func (r *reader) blankCountHint(c *column) string {
	if c.key == "errors" && r.usualUnit(c) == "" {
		return " (if a blank means no errors, set replay.units.errors: count)"
	}
	return ""
}

func (r *reader) errorShare(failures sum, rate float64) (float64, error) {
	const rounding = 1e-9
	share := failures.share
	switch {
	case share > 0 && r.Columns.has("successes"):
		return 0, failures.present.errorf("is a share, which cannot be added to the successes; name all the calls as replay.columns.rate")
	case failures.number == 0:
	case !r.Columns.hasRate():
		return 0, failures.present.errorf("is a number of errors, which needs the number of calls; add replay.columns.rate")
	default:
		share += failures.number / rate
	}
	if share > 1+rounding {
		return 0, failures.present.errorf("read as %q, is more than all the calls; correct it, or set replay.units.errors "+
			"(if the rate leaves out the errors, name it as replay.columns.successes)", failures.unit)
	}
	return min(share, 1), nil
}

// fillLatencies gives the rows before the first measured latency that one, since the first row stands for normal.
func fillLatencies(rows []Row) {
	var next Row
	for i := range slices.Backward(rows) {
		row := &rows[i]
		if row.Latency == unknown {
			row.Latency = next.Latency
		}
		if row.LatencyP99 == unknown {
			row.LatencyP99 = next.LatencyP99
		}
		next = *row
	}
}

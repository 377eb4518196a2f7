package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// header is the names of a table's columns, or of a long table's series.
type header struct {
	names     []string
	line, end int // end is the offset of the text below it
	separator rune
	found     int // how many of the named columns it has
}

var (
	separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)`)
	statusClass   = regexp.MustCompile(`(?i)^([1-5])xx$`)
	// statusName matches 503, "HTTP 503", status_503 and {code="503"}, and gives the first digit.
	statusName = regexp.MustCompile(`(?i)(?:^|(?:http|code|status)[ _:="]{0,3})([1-5])\d\d(?:$|["},]| ?\()`)
)

// findHeader returns the first row that has all the named columns under some separator, or failing that the likeliest row.
func findHeader(text string, named conf.Named[string]) (best header) {
	separators := []rune{',', ';', '\t'}
	if stated := separatorLine.FindStringSubmatch(text); stated != nil {
		separators = []rune(stated[1])
	}
	for _, separator := range separators {
		rows := newCSV(text, separator)
		for range maxTitleRows + 1 {
			row := header{separator: separator}
			// A title may well hold a stray quote, and is then no row at all.
			row.names, row.line, _ = nextRow(rows)
			row.end = int(rows.InputOffset())
			for _, column := range named {
				if len(row.find(column)) > 0 {
					row.found++
				}
			}
			if row.found > best.found || row.found == best.found && len(row.names) > len(best.names) {
				best, best.names = row, slices.Clone(row.names)
			}
			if best.found == len(named) {
				return best
			}
		}
	}
	return best
}

// find returns the places of a name. Where several columns may be added up, a class such as 5xx stands for its statuses.
func (h header) find(wanted conf.Entry[string]) (places []int) {
	name := plainSpaces(wanted.Value)
	for i, other := range h.names {
		if strings.EqualFold(other, name) {
			places = append(places, i)
		}
	}
	class := statusClass.FindStringSubmatch(name)
	if len(places) > 0 || class == nil || !isSummed(wanted.Name) {
		return places
	}
	for i, other := range h.names {
		if status := statusName.FindStringSubmatch(other); status != nil && status[1] == class[1] {
			places = append(places, i)
		}
	}
	return places
}

func isSummed(key string) bool { return key == "rate" || key == "successes" || key == "errors" }

// columns returns those that are named. noun is what messages call one.
func (h header) columns(source string, named conf.Named[string], noun string) ([]*column, error) {
	const mostListed = 30
	if len(h.names) == 0 || strings.Contains(strings.Join(h.names, ""), "\x00") {
		return nil, &conf.Error{Source: source, Message: "holds no table; save it as CSV in UTF-8, with a row of headers"}
	}
	var columns []*column
	for _, wanted := range named {
		problem := &conf.Error{Source: source, Line: h.line, Path: "replay.columns." + wanted.Name, Value: wanted.Value}
		if wanted.Name == "where" {
			problem.Path = "replay.where"
		}
		places := h.find(wanted)
		if len(places) == 0 {
			problem.Message = fmt.Sprintf("no such %s; %.600s", noun, conf.Suggest(wanted.Value, h.names[:min(len(h.names), mostListed)]))
			if noun == "column" && isSummed(wanted.Name) {
				problem.Message += " (for a row for each series and time, set replay.columns.series and value)"
			}
			return nil, problem
		}
		if len(places) > 1 && strings.EqualFold(h.names[places[0]], h.names[places[1]]) {
			problem.Message = fmt.Sprintf("columns %d and %d both have this header; rename one", places[0]+1, places[1]+1)
			return nil, problem
		}
		for _, i := range places {
			if slices.ContainsFunc(columns, func(c *column) bool { return c.index == i && (c.key == wanted.Name || c.key == "successes") }) {
				problem.Message = fmt.Sprintf("would count %.60q twice; name it once", h.names[i])
				return nil, problem
			}
			columns = append(columns, &column{source: source, key: wanted.Name, header: h.names[i], index: i, unit: h.unit(i)})
		}
	}
	return columns, nil
}

// locustLatency matches the headers of Locust's latencies, which are in milliseconds.
var locustLatency = regexp.MustCompile(`^[\d.]+%$| Response Time$`)

func (h header) unit(i int) string {
	if slices.Contains(h.names, "User Count") && slices.Contains(h.names, "Failures/s") && locustLatency.MatchString(h.names[i]) {
		return "ms"
	}
	return headerUnit(h.names[i])
}

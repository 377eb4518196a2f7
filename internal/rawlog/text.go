package rawlog

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/wholefile"
	"github.com/drover/drover/policies"
)

// The columns, in the order in which a line is given its fields.
var (
	runColumns     = []string{"scenario", "engine", "policy", "run", "seed"}
	originColumns  = []string{"call", "client", "class", "due"}
	callColumns    = slices.Concat(runColumns, originColumns, []string{"sent", "first_content", "ended", "latency", "outcome", "upstream"})
	attemptColumns = slices.Concat(runColumns, originColumns, []string{
		"upstream", "number", "arrived", "ended", "outcome", "held", "faulted", "held_back", "early", "wasted", "cost", "replica", "caller", "repeat",
	})
)

func (l *line) call(call *recorder.Call) {
	l.origin(&call.Origin)
	l.seconds(call.Sent)
	l.seconds(call.FirstContent)
	l.seconds(call.Ended)
	l.seconds(call.Ended - call.Due)
	l.outcome(call.Outcome)
	l.name(l.upstreams, call.Upstream)
}

func (l *line) attempt(attempt *recorder.Attempt) {
	l.origin(&attempt.Origin)
	l.name(l.upstreams, attempt.Upstream)
	l.bytes = strconv.AppendInt(l.next(), int64(attempt.Number), 10)
	l.seconds(attempt.Arrived)
	l.seconds(attempt.Ended)
	l.outcome(attempt.Outcome)
	for _, flag := range [...]bool{attempt.Held, attempt.Faulted, attempt.HeldBack, attempt.Early, attempt.Wasted} {
		l.bytes = strconv.AppendBool(l.next(), flag)
	}
	l.bytes = strconv.AppendFloat(l.next(), attempt.Cost, 'f', -1, 64)
	l.bytes = strconv.AppendInt(l.next(), int64(attempt.Replica), 10)
	l.name(l.upstreams, attempt.Caller())
	l.bytes = strconv.AppendBool(l.next(), attempt.IsRepeat())
}

func (l *line) origin(origin *recorder.Origin) {
	l.bytes = strconv.AppendUint(l.next(), origin.Call, 10)
	l.bytes = strconv.AppendInt(l.next(), int64(origin.Client), 10)
	l.name(l.classes, origin.Class)
	l.seconds(origin.Due)
}

// dialect is all that differs between CSV and JSON Lines.
type dialect struct {
	header     string
	before     []string // what precedes each column's value
	end, null  string
	aroundWord string // the quotes of a word that needs no escapes
	quote      func(string) string
}

func csvDialect(columns []string) *dialect {
	before := slices.Repeat([]string{","}, len(columns))
	before[0] = ""
	return &dialect{header: strings.Join(columns, ",") + "\n", before: before, end: "\n", quote: csvField}
}

func jsonDialect(columns []string) *dialect {
	d := &dialect{end: "}\n", null: "null", aroundWord: `"`, quote: func(text string) string {
		quoted, _ := json.Marshal(text) // a string always can be
		return string(quoted)
	}}
	for _, column := range columns {
		d.before = append(d.before, `,"`+column+`":`)
	}
	d.before[0] = "{" + d.before[0][1:]
	return d
}

// line builds one run's records with no reflection and no allocation, since the
// simulator makes millions a second. Names are quoted once, beforehand.
type line struct {
	*dialect
	upstreams, classes []string
	bytes              []byte
	column             int
}

func createTextLog[Record any](path string, columns []string, fill func(*line, *Record)) (*Log[Record], error) {
	file, err := wholefile.Create(path)
	if err != nil {
		return nil, err
	}
	d := jsonDialect(columns)
	if extensionOf(path) == ".csv" {
		d = csvDialect(columns)
	}
	log := &Log[Record]{file: file}
	log.write([]byte(d.header))
	log.start = func(label RunLabel) func(*Record) {
		l := &line{dialect: d, upstreams: slicex.Map(label.Upstreams, d.quote), classes: slicex.Map(label.Classes, d.quote)}
		// The seed is text, since most readers would round a number of 64 bits.
		seed := d.aroundWord + strconv.FormatUint(label.Seed, 10) + d.aroundWord
		for _, field := range []string{d.quote(label.Scenario), d.quote(label.Engine), d.quote(label.Policy), strconv.Itoa(label.Index), seed} {
			l.bytes = append(l.next(), field...)
		}
		labelLength := len(l.bytes)
		return func(record *Record) {
			l.bytes, l.column = l.bytes[:labelLength], len(runColumns)
			fill(l, record)
			l.bytes = append(l.bytes, l.end...)
			log.write(l.bytes)
		}
	}
	return log, nil
}

// next returns the line, ready for the next column's value.
func (l *line) next() []byte {
	l.column++
	return append(l.bytes, l.before[l.column-1]...)
}

func (l *line) name(names []string, index int) {
	name := l.null
	if index >= 0 && index < len(names) {
		name = names[index]
	}
	l.bytes = append(l.next(), name...)
}

func (l *line) outcome(outcome policies.Outcome) {
	l.bytes = append(l.next(), l.aroundWord...)
	if outcome.IsStatus() {
		l.bytes = strconv.AppendInt(l.bytes, int64(outcome), 10)
	} else {
		l.bytes = append(l.bytes, outcome.String()...)
	}
	l.bytes = append(l.bytes, l.aroundWord...)
}

// seconds writes a time exactly, which a float64 could not after some days.
func (l *line) seconds(t time.Duration) {
	if t < 0 {
		l.bytes = append(l.next(), l.null...)
		return
	}
	bytes := strconv.AppendInt(l.next(), int64(t/time.Second), 10)
	if fraction := t % time.Second; fraction != 0 {
		// The added second pads the fraction with zeros, and its digit becomes the point.
		point := len(bytes)
		bytes = strconv.AppendInt(bytes, int64(time.Second+fraction), 10)
		bytes[point] = '.'
		for bytes[len(bytes)-1] == '0' {
			bytes = bytes[:len(bytes)-1]
		}
	}
	l.bytes = bytes
}

// csvField quotes one name.
func csvField(text string) string {
	var field strings.Builder
	_ = csv.NewWriter(&field).WriteAll([][]string{{escape.Formula(text)}}) // a strings.Builder cannot fail
	return strings.TrimSuffix(field.String(), "\n")
}

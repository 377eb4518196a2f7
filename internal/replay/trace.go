package replay

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

const (
	maxTraceScale = 1000
	// A log is written as requests end, so their starts are a little out of order. A longer step back is midnight, or a change of clocks.
	longestStepBack = 30 * time.Minute
	// summaryRows bounds what the results hold of a trace.
	summaryRows = 120
)

// Trace is the requests of a file with a row for each, oldest first. It is safe for concurrent use.
type Trace struct {
	// HasPrompts and HasOutputs say which sizes the requests have.
	HasPrompts, HasOutputs bool

	requests     []Request
	scale        float64
	name, digest string
}

// Request is one call of a [Trace].
type Request struct {
	At                         time.Duration
	PromptTokens, OutputTokens int32
}

// Len is the number of calls, once scaled.
func (t *Trace) Len() int { return int(math.Ceil(float64(len(t.requests)) * t.scale)) }

// Request returns the nth call, from 0. A scale below 1 skips rows evenly, and one above 1 repeats each row on the way to the next.
func (t *Trace) Request(n int) Request {
	whole, part := math.Modf(float64(n) / t.scale)
	row := min(int(whole), len(t.requests)-1)
	request := t.requests[row]
	if t.scale > 1 && row+1 < len(t.requests) {
		// Repeats stay near their row, so that a pause in the trace remains one.
		request.At += time.Duration(part * float64(min(t.requests[row+1].At-request.At, time.Second)))
	}
	return request
}

// Digest tells these calls from any others. It is "" for nil.
func (t *Trace) Digest() string {
	if t == nil {
		return ""
	}
	return t.digest
}

// MarshalJSON writes what identifies the trace, and none of its rows.
func (t *Trace) MarshalJSON() ([]byte, error) {
	return json.Marshal(fmt.Sprintf("%s (%d requests, digest %s)", t.name, t.Len(), t.digest))
}

func (r *reader) readTrace(t *table) (*Recording, error) {
	times, err := r.newTimeReader(t.records())
	if err != nil {
		return nil, err
	}
	trace := &Trace{HasPrompts: r.Columns.PromptTokens != "", HasOutputs: r.Columns.OutputTokens != "", scale: r.Scale, name: filepath.Base(t.source)}
	var before time.Duration
	for row := range t.records() {
		if len(trace.requests) == maxRequests {
			return nil, row.time.errorf("is past the limit of %d requests; export a shorter span", maxRequests)
		}
		request, err := r.readRequest(row, times)
		if err != nil {
			return nil, err
		}
		if before-request.At > longestStepBack && r.Order != "sort" {
			return nil, row.time.errorf("is %s earlier than the row before it; %s", units.Duration(before-request.At), outOfOrder)
		}
		before, trace.requests = request.At, append(trace.requests, request)
	}
	if t.err != nil || len(trace.requests) < 2 {
		return nil, t.tooShort()
	}
	slices.SortStableFunc(trace.requests, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	first := trace.requests[0].At
	for i := range trace.requests {
		trace.requests[i].At -= first
	}
	trace.spreadTies()
	trace.computeDigest()
	return &Recording{Rows: trace.summary(), Trace: trace, Start: times.clockAt(first)}, nil
}

func (r *reader) readRequest(row *record, times *timeReader) (request Request, err error) {
	if request.At, err = times.read(row.time, time.Microsecond); err != nil {
		return request, err
	}
	for _, c := range row.figures {
		// A request that failed has no count of tokens.
		if c.isEmpty() {
			continue
		}
		tokens, suffix, err := r.number(c)
		if err != nil {
			return request, err
		}
		if suffix != "" || tokens != math.Floor(tokens) || tokens > mockupstream.MaxTokens {
			return request, c.errorf("is not a whole number of tokens up to %d; correct it, or set replay.decimal", mockupstream.MaxTokens)
		}
		if c.key == "prompt_tokens" {
			request.PromptTokens = int32(tokens)
		} else {
			request.OutputTokens = int32(tokens)
		}
	}
	return request, nil
}

// spreadTies spaces out the requests of each second, or minute, if the times are no finer. They would otherwise be bursts that never were.
func (t *Trace) spreadTies() {
	var tick time.Duration
	for _, length := range []time.Duration{time.Second, time.Minute} {
		if !slices.ContainsFunc(t.requests, func(r Request) bool { return r.At%length != 0 }) && (tick == 0 || t.requests[len(t.requests)-1].At > 0) {
			tick = length
		}
	}
	for rest := t.requests; tick > 0 && len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied].At == rest[0].At {
			tied++
		}
		for i := range tied {
			rest[i].At += tick * time.Duration(i) / time.Duration(tied)
		}
		rest = rest[tied:]
	}
}

func (t *Trace) computeDigest() {
	sum := sha256.New()
	fmt.Fprintln(sum, t.scale, t.HasPrompts, t.HasOutputs)
	var row [16]byte
	for _, request := range t.requests {
		binary.BigEndian.PutUint64(row[:], uint64(request.At))
		binary.BigEndian.PutUint64(row[8:], uint64(request.PromptTokens)<<32|uint64(request.OutputTokens))
		sum.Write(row[:])
	}
	t.digest = fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// summary gives the rate over time, for estimates and for the results. The calls themselves keep their own times.
func (t *Trace) summary() []Row {
	end := t.requests[len(t.requests)-1].At.Truncate(time.Second) + time.Second
	step := (end/summaryRows + time.Second - 1).Truncate(time.Second)
	rows := make([]Row, (end+step-1)/step)
	for _, request := range t.requests {
		rows[request.At/step].Rate++
	}
	for i := range rows {
		row := &rows[i]
		row.From, row.Until = time.Duration(i)*step, min(time.Duration(i+1)*step, end)
		row.Rate *= t.scale / (row.Until - row.From).Seconds()
	}
	return rows
}

// meanTokens returns the mean sizes of the requests before a time.
func (t *Trace) meanTokens(until time.Duration) (prompt, output int64) {
	var count int64
	for _, request := range t.requests {
		if request.At < until {
			count, prompt, output = count+1, prompt+int64(request.PromptTokens), output+int64(max(1, request.OutputTokens))
		}
	}
	return (prompt + count/2) / count, (output + count/2) / count
}

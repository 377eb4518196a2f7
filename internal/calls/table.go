// Package calls matches the attempts that reach an upstream to the calls that sent them.
//
// An upstream sees only requests, yet faults such as "first: 2" and most metrics need to
// know which requests are retries of which. A [Table] holds the calls that may still send
// one, each with its history at every upstream, and drops them when they expire.
//
// The live engine knows its calls. It adds each to a table under its number, and
// every attempt carries that number in [Header].
//
// An outside client's calls must be inferred, which a [Correlator] does. It takes a
// fingerprint of each attempt and looks for the call by, in this order: a name in a header,
// an SDK's retry count, and the request itself. It always picks the likeliest call, because
// the faults need one. Where another reading is possible it also records the reason, and
// the metrics that depend on the choice become no data.
//
// A retry count of 0 or a new request id does not prove a new call, since a retry loop around
// an SDK sends both. Such an attempt joins the failed call with its body if the client gives each
// call a body of its own. Otherwise it begins a call, which is safe only if the SDK retries the failed one.
//
// Nothing here is safe for concurrent use: it all runs under the server's lock.
package calls

import (
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
)

// Header names the call that a request is an attempt of.
const Header = "X-Drover-Call"

// Table holds the calls, of type C, that may still send an attempt.
type Table[C server.Owner] struct {
	upstreams int
	onRemove  func(C)
	byName    map[uint64]*Entry[C]
	expiries  timerheap.Heap
	size      int
}

// Entry is a call's row in a [Table]. It is a field of the call, so that it needs no allocation.
type Entry[C server.Owner] struct {
	table     *Table[C]
	call      C
	name      uint64
	named     bool
	expiry    timerheap.Timer
	histories []mockupstream.History // by upstream
	only      [1]mockupstream.History
}

// NewTable returns an empty table. onRemove, which may be nil, is told of each call that is removed or expires.
func NewTable[C server.Owner](upstreams int, onRemove func(C)) *Table[C] {
	return &Table[C]{upstreams: upstreams, onRemove: onRemove, byName: map[uint64]*Entry[C]{}}
}

// Add enters a call, with no name and no expiry.
func (t *Table[C]) Add(e *Entry[C], call C) {
	*e = Entry[C]{table: t, call: call}
	e.expiry.Action, e.histories = e, e.only[:]
	if t.upstreams > 1 {
		e.histories = make([]mockupstream.History, t.upstreams)
	}
	t.size++
}

// Find returns the call that has a name.
func (t *Table[C]) Find(name uint64) (call C, found bool) {
	if e := t.byName[name]; e != nil {
		return e.call, true
	}
	return call, false
}

// Expire removes the calls that were to be kept until now, or less long.
func (t *Table[C]) Expire(now time.Duration) { t.expiries.FireThrough(now) }

// SetName lets [Table.Find] find the call, under this name only.
func (e *Entry[C]) SetName(name uint64) {
	e.clearName()
	e.name, e.named, e.table.byName[name] = name, true, e
}

func (e *Entry[C]) clearName() {
	if e.named {
		e.named = false
		delete(e.table.byName, e.name)
	}
}

// Attach makes an attempt one of the call's.
func (e *Entry[C]) Attach(attempt *server.Attempt, origin recorder.Origin) {
	attempt.Origin, attempt.History, attempt.Owner = origin, &e.histories[attempt.Upstream], e.call
}

// KeepUntil sets or moves the time at which the call expires.
func (e *Entry[C]) KeepUntil(at time.Duration) {
	e.table.expiries.Cancel(&e.expiry)
	e.table.expiries.Schedule(&e.expiry, at)
}

// Fire implements timerheap.Action.
func (e *Entry[C]) Fire(time.Duration) { e.Remove() }

// Remove takes the call out of its table. Call it at most once.
func (e *Entry[C]) Remove() {
	t := e.table
	e.clearName()
	t.expiries.Cancel(&e.expiry)
	t.size--
	if t.onRemove != nil {
		t.onRemove(e.call)
	}
}

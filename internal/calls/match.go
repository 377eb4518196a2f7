package calls

import (
	"container/list"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// groupKey is all that tells apart calls that have no name.
type groupKey struct {
	body    uint64
	retries int
}

// failedGroup holds the identical calls that have failed and may still retry, oldest first.
type failedGroup struct {
	calls list.List
	// mixed means that a retry was given to one of several, so each that is left may really be another.
	mixed bool
	// strictest joins the rules of their failures. retryable means that one of those was not permanent.
	strictest retryRule
	retryable bool
}

func (g *failedGroup) oldest() *call { return g.calls.Front().Value.(*call) }

// bodyUse counts the calls that have one body.
type bodyUse struct {
	inFlight int32 // those with no name and no retry count
	failed   int32
}

// matcher finds the call that an attempt belongs to, and notes why that may be wrong.
type matcher struct {
	table     *Table[*call]
	failed    map[groupKey]*failedGroup
	bodies    map[uint64]bodyUse
	succeeded *[1 << 16]uint64 // recent bodies that succeeded; a newer one may replace an older one
	unknown   metrics.Unknown

	// What the client has done so far decides whether its bodies and request ids identify its calls.
	matchedByBody, reusesBodies, variesBodies bool
	firstBody                                 uint64
	changedID, keepsIDs                       bool
	restarts                                  int64 // calls that an SDK called new, although one with their body had failed

	// These tell whether calls with no trusted name may have fallen back on another upstream.
	beganAt    uint32 // a bit for each upstream at which one began
	anyFailed  bool
	carriesIDs bool // a request id has gone on to another upstream
}

func newMatcher(table *Table[*call]) matcher {
	return matcher{table: table, failed: map[groupKey]*failedGroup{}, bodies: map[uint64]bodyUse{}, succeeded: new([1 << 16]uint64)}
}

// find returns nil for the first attempt of a call.
func (m *matcher) find(now time.Duration, f fingerprint, upstream int) *call {
	if known, ok := m.table.Find(f.name); ok {
		if !f.trusted {
			m.checkRequestID(known, f, upstream)
		}
		return known
	}
	if f.trusted {
		return nil
	}
	if f.retries > 0 {
		return m.findByCount(now, f)
	}
	m.beganAt |= 1 << upstream
	switch {
	case f.retries == 0:
		if m.bodies[f.body].failed > 0 {
			m.restarts++
		}
		return nil
	case f.name != 0:
		m.changedID = m.changedID || m.bodies[f.body].failed > 0
		return nil
	}
	return m.findByBody(f)
}

// checkRequestID looks for signs that a request id names a whole job, and not one call.
func (m *matcher) checkRequestID(c *call, next fingerprint, upstream int) {
	isFallback := upstream != c.record.Upstream
	isRetry := next.body == c.latest.body && next.retries != 0
	m.keepsIDs = true
	m.carriesIDs = m.carriesIDs || isFallback
	if c.inFlight > 0 || c.record.Outcome == policies.OK || !isRetry && !isFallback {
		m.unknown.Add(metrics.EveryMatch, whySharedID)
	}
}

// findByCount is for an attempt that an SDK says is a retry. If several calls could have sent
// it, the counts are right whichever gets it, and so is a violation that all would commit alike.
func (m *matcher) findByCount(now time.Duration, f fingerprint) *call {
	group := m.failed[groupKey{f.body, f.retries - 1}]
	if group == nil {
		m.unknown.Add(metrics.EveryMatch, whyOrphan)
		return nil
	}
	group.mixed = group.mixed || group.calls.Len() > 1
	if group.mixed {
		facts := metrics.Pairing | metrics.CallEnds
		if now < group.strictest.hintUntil {
			facts |= metrics.WhichEarly
		}
		if now < group.strictest.instantUntil {
			facts |= metrics.WhichInstant
		}
		if group.strictest.permanent && group.retryable {
			facts |= metrics.WhichFutile
		}
		m.unknown.Add(facts, whyMixed)
	}
	return group.oldest()
}

func (m *matcher) findByBody(f fingerprint) *call {
	if m.firstBody == 0 {
		m.firstBody = f.body
	}
	m.variesBodies = m.variesBodies || f.body != m.firstBody
	m.reusesBodies = m.reusesBodies || m.succeeded[uint16(f.body)] == f.body
	if m.bodies[f.body].inFlight > 0 {
		m.unknown.Add(metrics.EveryMatch, whyInFlight)
	}
	group := m.failed[groupKey{f.body, noCount}]
	if group == nil {
		return nil
	}
	m.matchedByBody = true
	return group.oldest()
}

// arrive notes a call's next attempt.
func (m *matcher) arrive(c *call, next fingerprint) {
	m.forget(c)
	c.latest = next
	if next.name != 0 {
		c.entry.SetName(next.name)
	} else if next.retries == noCount {
		c.bodyInFlight = true
		m.countBody(next.body, 1, 0)
	}
}

// fail is for a call whose attempts have all failed so far.
func (m *matcher) fail(c *call, rule retryRule) {
	if !c.latest.trusted {
		m.countBody(c.latest.body, 0, 1)
	}
	m.forget(c)
	if c.latest.trusted {
		return
	}
	m.anyFailed = true
	key := groupKey{c.latest.body, c.latest.retries}
	group := m.failed[key]
	if group == nil {
		group = &failedGroup{}
		m.failed[key] = group
	}
	c.waiting = group.calls.PushBack(c)
	group.strictest = group.strictest.join(rule)
	group.retryable = group.retryable || !rule.permanent
}

func (m *matcher) succeed(c *call) {
	m.forget(c)
	m.succeeded[uint16(c.latest.body)] = c.latest.body
}

// forget takes a call out of the indexes by body.
func (m *matcher) forget(c *call) {
	if c.bodyInFlight {
		c.bodyInFlight = false
		m.countBody(c.latest.body, -1, 0)
	}
	if c.waiting != nil {
		key := groupKey{c.latest.body, c.latest.retries}
		group := m.failed[key]
		group.calls.Remove(c.waiting)
		c.waiting = nil
		m.countBody(key.body, 0, -1)
		if group.calls.Len() == 0 {
			delete(m.failed, key)
		}
	}
}

func (m *matcher) countBody(body uint64, inFlight, failed int32) {
	use := m.bodies[body]
	use.inFlight += inFlight
	use.failed += failed
	if use.inFlight > 0 || use.failed > 0 {
		m.bodies[body] = use
	} else {
		delete(m.bodies, body)
	}
}

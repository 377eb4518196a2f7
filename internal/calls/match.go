package calls

import (
	"container/list"
	"time"

	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/policies"
)

const (
	// The OpenAI and Anthropic SDKs wait at most 0.5 s before their first retry, and double that up to 8 s.
	sdkFirstDelay = 500 * time.Millisecond
	sdkDoublings  = 4
	// lag allows for a busy machine, on which a retry comes late or a closed connection is noticed late.
	lag = 250 * time.Millisecond
)

// groupKey is all that tells apart calls that have no name.
type groupKey struct {
	body    uint64
	retries int
}

// failedGroup holds the identical calls that have failed and may still retry, oldest first.
type failedGroup struct {
	calls list.List
	since time.Duration // the earliest time at which one of them may have failed
	// mixed means that a retry was given to one of several, so each that is left may really be another.
	mixed bool
	// strictest joins the rules of their failures. retryable means that one of those was not permanent.
	strictest retryRule
	retryable bool
}

func (g *failedGroup) oldest() *call { return g.calls.Front().Value.(*call) }

// bodyUse describes the calls that have one body and no trusted name.
type bodyUse struct {
	inFlight, failed int32
	lastFailed       *call // nil once it has gone on
	// restartedBefore is just after a new call last began with this body beside another; 0 if none has.
	restartedBefore time.Duration
}

// matcher finds the call that an attempt belongs to, and notes why that may be wrong.
type matcher struct {
	table         *Table[*call]
	failed        map[groupKey]*failedGroup
	bodies        map[uint64]bodyUse
	failedPrompts map[uint64]int32 // counts the failed calls whose bodies differ at most in their model
	succeeded     *[1 << 16]uint64 // recent bodies that succeeded; a newer one may replace an older one
	unknown       facts.Unknown

	// What the client has done so far decides whether its bodies identify its calls.
	matchedByBody, reusesBodies, variesBodies, anySucceeded bool
	firstBody                                               uint64

	// These tell whether calls with no trusted name may have fallen back on another upstream.
	beganAt    uint32 // a bit for each upstream at which one began
	anyFailed  bool
	carriesIDs bool // a request id has gone on to another upstream
}

func newMatcher(table *Table[*call]) matcher {
	return matcher{
		table: table, failed: map[groupKey]*failedGroup{}, bodies: map[uint64]bodyUse{}, failedPrompts: map[uint64]int32{},
		succeeded: new([1 << 16]uint64),
	}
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
	if m.failedPrompts[f.prompt] > m.bodies[f.body].failed {
		m.unknown.Add(lostToFallbacks, whyOtherModel)
	}
	if m.firstBody == 0 {
		m.firstBody = f.body
	}
	m.variesBodies = m.variesBodies || f.body != m.firstBody
	m.reusesBodies = m.reusesBodies || m.succeeded[uint16(f.body)] == f.body
	if f.retries == 0 || f.name != 0 {
		return m.findOuterRetry(now, f)
	}
	return m.findByBody(f)
}

// checkRequestID looks for signs that a request id names a whole job, and not one call.
func (m *matcher) checkRequestID(c *call, next fingerprint, upstream int) {
	isFallback := upstream != c.record.Upstream
	isRetry := next.body == c.latest.body && next.retries != 0
	m.carriesIDs = m.carriesIDs || isFallback
	if c.inFlight > 0 || c.record.Outcome == policies.OK || !isRetry && !isFallback {
		m.unknown.Add(facts.EveryMatch, whySharedID)
	}
}

// findByCount is for an attempt that an SDK says is a retry. If several calls could have sent
// it, the counts are right whichever gets it, and so is a violation that all would commit alike.
func (m *matcher) findByCount(now time.Duration, f fingerprint) *call {
	group := m.failed[groupKey{f.body, f.retries - 1}]
	if group == nil {
		m.unknown.Add(facts.EveryMatch, whyOrphan)
		return nil
	}
	group.mixed = group.mixed || group.calls.Len() > 1
	if group.mixed {
		lost := facts.Pairing | facts.CallEnds
		if now < group.strictest.hintUntil {
			lost |= facts.WhichEarly
		}
		if now < group.strictest.instantUntil {
			lost |= facts.WhichInstant
		}
		if group.strictest.permanent && group.retryable {
			lost |= facts.WhichFutile
		}
		m.unknown.Add(lost, whyMixed)
	}
	return group.oldest()
}

// findOuterRetry is for an attempt that claims to be a call's first, as it also does in each turn of a retry loop around an SDK.
func (m *matcher) findOuterRetry(now time.Duration, f fingerprint) *call {
	use, ok := m.bodies[f.body]
	if !ok {
		return nil
	}
	// Until a second body is seen, every call may have this one, so the SDK must have given up on the failed call.
	if c := use.lastFailed; c != nil && use.failed+use.inFlight == 1 && !m.reusesBodies && (m.variesBodies || now > c.sdkRetriesBy()) {
		m.matchedByBody = true
		return c
	}
	m.reusesBodies = true
	use.restartedBefore = now + 1
	m.bodies[f.body] = use
	return nil
}

// sdkRetriesBy is the latest time at which an SDK would itself retry a call that has failed.
func (c *call) sdkRetriesBy() time.Duration {
	backoff := sdkFirstDelay << min(max(c.latest.retries, 0), sdkDoublings)
	return max(c.record.Ended+backoff, c.rules[c.record.Upstream].hintUntil) + lag
}

// wasRestarted reports whether a new call began with a group's body after one of the group had failed.
// Unless the group's calls all go on, the new call may have been a retry of one.
func (m *matcher) wasRestarted(key groupKey) bool {
	return m.bodies[key.body].restartedBefore > m.failed[key].since
}

// findByBody is for an attempt that has neither a name nor a retry count.
func (m *matcher) findByBody(f fingerprint) *call {
	if m.bodies[f.body].inFlight > 0 {
		m.unknown.Add(facts.EveryMatch, whyInFlight)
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
	}
	if !next.trusted {
		c.bodyInFlight = true
		m.countBody(c, 1, 0)
	}
}

// fail is for a call whose attempts have all failed so far.
func (m *matcher) fail(now time.Duration, c *call, rule retryRule) {
	if c.latest.trusted {
		return
	}
	use := m.bodies[c.latest.body]
	use.failed++
	use.lastFailed = c
	m.bodies[c.latest.body] = use
	m.forget(c)
	m.anyFailed = true
	m.failedPrompts[c.latest.prompt]++

	key := groupKey{c.latest.body, c.latest.retries}
	group := m.failed[key]
	if group == nil {
		group = &failedGroup{since: now}
		m.failed[key] = group
	}
	if c.record.Outcome == policies.TimedOut {
		group.since = min(group.since, max(0, now-lag))
	}
	c.waiting = group.calls.PushBack(c)
	group.strictest = group.strictest.join(rule)
	group.retryable = group.retryable || !rule.permanent
}

func (m *matcher) succeed(c *call) {
	m.forget(c)
	m.succeeded[uint16(c.latest.body)] = c.latest.body
	m.anySucceeded = m.anySucceeded || !c.latest.trusted
}

// expire is for a call that leaves the table.
func (m *matcher) expire(c *call) {
	if c.waiting != nil && m.wasRestarted(groupKey{c.latest.body, c.latest.retries}) {
		m.unknown.Add(facts.EveryMatch, whyRestarted)
	}
	m.forget(c)
}

// forget takes a call out of the indexes by body.
func (m *matcher) forget(c *call) {
	if c.bodyInFlight {
		c.bodyInFlight = false
		m.countBody(c, -1, 0)
	}
	if c.waiting != nil {
		key := groupKey{c.latest.body, c.latest.retries}
		group := m.failed[key]
		group.calls.Remove(c.waiting)
		c.waiting = nil
		m.countBody(c, 0, -1)
		if group.calls.Len() == 0 {
			delete(m.failed, key)
		}
		m.failedPrompts[c.latest.prompt]--
		if m.failedPrompts[c.latest.prompt] == 0 {
			delete(m.failedPrompts, c.latest.prompt)
		}
	}
}

func (m *matcher) countBody(c *call, inFlight, failed int32) {
	body := c.latest.body
	use := m.bodies[body]
	if failed < 0 && use.lastFailed == c {
		use.lastFailed = nil
	}
	use.inFlight += inFlight
	use.failed += failed
	if use.inFlight > 0 || use.failed > 0 {
		m.bodies[body] = use
	} else {
		delete(m.bodies, body)
	}
}

package mock

import (
	"math/bits"
	"time"

	"github.com/drover/drover/policies"
)

// look is all that tells calls with no name apart.
type look struct {
	body    uint64
	retries int
}

// lookalikes are the calls of one look that have failed, and may yet retry.
type lookalikes struct {
	chain
	// mixed means that a retry was given to one of several, so each that is left may really be another.
	mixed bool
	// worst is what any of their failures asks, and forgiving says that one of those was not hopeless.
	worst     rebuff
	forgiving bool
}

// ties finds the call that an attempt belongs to. Where that takes a guess it still makes
// one, since faults such as "first: 2" need a call, and raises a doubt that keeps it out of the figures.
type ties struct {
	named        map[uint64]*call
	failed       map[look]*lookalikes
	failedBodies map[uint64]int   // by body, the calls in failed
	flying       map[uint64]int   // by body, the calls in flight that state no retry count
	through      *[1 << 16]uint64 // recent bodies that succeeded; a newer one may take an older one's place
	doubts       doubts
	habits
}

// habits are what the client has shown of itself, which decides whether its bodies and request ids can be believed.
type habits struct {
	tiedByBody, reusesBodies, variesBodies bool
	firstBody                              uint64
	changedID, keepsIDs                    bool

	// Of the calls with no trusted name: a bit for each upstream that one began at,
	// whether one has failed, and whether a request id has gone on to another upstream.
	beganAt               uint32
	anyFailed, carriesIDs bool
	// restarts counts the calls that an SDK called new, although one with their body had failed.
	restarts int64
}

func newTies() ties {
	return ties{
		named: map[uint64]*call{}, failed: map[look]*lookalikes{},
		failedBodies: map[uint64]int{}, flying: map[uint64]int{}, through: new([1 << 16]uint64),
	}
}

// find returns nil for the first attempt of a call.
func (t *ties) find(now time.Duration, c clues, upstream int) *call {
	if known := t.named[c.name]; known != nil {
		t.keepsIDs = t.keepsIDs || !c.trusted
		t.carriesIDs = t.carriesIDs || !c.trusted && upstream != known.record.Upstream
		if !c.trusted && !known.mayRetryWith(c, upstream) {
			t.doubts.raise(everyTie, whySharedID)
		}
		return known
	}
	if c.trusted {
		return nil
	}
	if c.retries > 0 {
		return t.findCounted(now, c)
	}
	t.beganAt |= 1 << upstream
	switch {
	case c.retries == 0:
		if t.failedBodies[c.body] > 0 {
			t.restarts++
		}
		return nil
	case c.name != 0:
		t.changedID = t.changedID || t.failedBodies[c.body] > 0
		return nil
	}
	return t.findByBody(c)
}

// mayRetryWith tests a request id, which may be that of a whole job and not of a call.
func (c *call) mayRetryWith(next clues, upstream int) bool {
	sameAgain := next.body == c.clues.body && next.retries != 0
	return c.inFlight == 0 && c.record.Outcome != policies.OK && (sameAgain || upstream != c.record.Upstream)
}

// findCounted is for an attempt that an SDK says is a retry. Whichever call it is given to,
// the counts are right, and so is a judgement of manners that would be the same for each.
func (t *ties) findCounted(now time.Duration, c clues) *call {
	alike := t.failed[look{c.body, c.retries - 1}]
	if alike == nil {
		t.doubts.raise(everyTie, whyOrphan)
		return nil
	}
	if alike.mixed = alike.mixed || alike.length > 1; alike.mixed {
		t.doubts.raise([]fact{pairing}, whyMixed)
		if now < alike.worst.hinted {
			t.doubts.raise([]fact{earliness}, whyMixed)
		}
		if now < alike.worst.quiet {
			t.doubts.raise([]fact{instancy}, whyMixed)
		}
		if alike.worst.hopeless && alike.forgiving {
			t.doubts.raise([]fact{futility}, whyMixed)
		}
	}
	return alike.front()
}

func (t *ties) findByBody(c clues) *call {
	if t.firstBody == 0 {
		t.firstBody = c.body
	}
	t.variesBodies = t.variesBodies || c.body != t.firstBody
	t.reusesBodies = t.reusesBodies || t.through[uint16(c.body)] == c.body
	if t.flying[c.body] > 0 {
		t.doubts.raise(everyTie, whyInFlight)
	}
	alike := t.failed[look{c.body, uncounted}]
	if alike == nil {
		return nil
	}
	t.tiedByBody = true
	return alike.front()
}

// arrive notes a call's next attempt.
func (t *ties) arrive(c *call, next clues) {
	if c.attempts > 0 {
		t.forget(c)
	}
	if c.clues = next; next.name != 0 {
		t.named[next.name] = c
	} else if next.retries == uncounted {
		c.flying = true
		t.flying[next.body]++
	}
}

// fail is for a call whose attempts have all failed so far.
func (t *ties) fail(c *call, last rebuff) {
	t.land(c)
	if c.clues.trusted {
		return
	}
	t.anyFailed = true
	t.failedBodies[c.clues.body]++
	key := look{c.clues.body, c.clues.retries}
	alike := t.failed[key]
	if alike == nil {
		alike = &lookalikes{}
		t.failed[key] = alike
	}
	alike.moveToBack(c, &c.waiting)
	alike.worst, alike.forgiving = alike.worst.join(last), alike.forgiving || !last.hopeless
}

func (t *ties) succeed(c *call) { t.through[uint16(c.clues.body)] = c.clues.body }

func (t *ties) land(c *call) {
	if c.flying {
		c.flying = false
		countDown(t.flying, c.clues.body)
	}
}

// forget makes a call one that no attempt can find.
func (t *ties) forget(c *call) {
	t.land(c)
	if c.clues.name != 0 {
		delete(t.named, c.clues.name)
	}
	if alike := c.waiting.chain; alike != nil {
		countDown(t.failedBodies, c.clues.body)
		if c.waiting.remove(); alike.length == 0 {
			delete(t.failed, look{c.clues.body, c.clues.retries})
		}
	}
}

func countDown(counts map[uint64]int, key uint64) {
	if left := counts[key] - 1; left > 0 {
		counts[key] = left
	} else {
		delete(counts, key)
	}
}

// verdict returns the doubts that stand, given all that the client has shown so far.
func (t *ties) verdict() doubts {
	d := t.doubts
	if t.tiedByBody && (t.reusesBodies || !t.variesBodies) {
		d.raise(everyTie, whyReused)
	}
	if t.changedID && !t.keepsIDs {
		d.raise(everyTie, whyNewIDs)
	}
	if bits.OnesCount32(t.beganAt) > 1 && t.anyFailed && !t.carriesIDs {
		d.raise([]fact{callCount, pairing}, whyFallback)
	}
	return d
}

package live

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// maxRequests bounds the search among one call's requests. Past it the oldest is forgotten.
const maxRequests = 1000

var bodySeed = maphash.MakeSeed()

// relayedRequest is one thing that a gateway or a service asks of the upstreams for a call, with all its attempts.
// A gateway has one for each call, and a service may have several, in turn or at once. The engine's lock guards it.
type relayedRequest struct {
	*openCall
	number    int // from 0 within its call
	histories []mockupstream.History
	body      uint64
	prompt    uint64 // of the body's messages; 0 if it has none, or is not a service's
	round     int32  // how often the call had been relayed when its last attempt came
	inFlight  []*server.Attempt
	succeeded bool // in that round
}

// hasSucceeded also counts a stream that has ended, since the next request may come before its handler says so.
func (r *relayedRequest) hasSucceeded() bool {
	return r.succeeded || slices.ContainsFunc(r.inFlight, func(a *server.Attempt) bool {
		return a.Done() && a.Response.Streamed && a.Response.Outcome == policies.OK
	})
}

// repeatedBy returns the request of a call that an attempt with a body repeats, or nil. One that has
// succeeded is repeated only if the policy has sent the whole call again.
func (c *openCall) repeatedBy(body uint64, round int32) (found *relayedRequest) {
	for _, r := range c.requests {
		earlier := r.round < round
		switch {
		case !earlier && r.hasSucceeded():
		case r.body == body:
			return r
		case found == nil && (earlier || len(r.inFlight) == 0):
			found = r // a retry may change its body, as for another model
		}
	}
	return found
}

// promptOf hashes what a body asks, which stays the same when it is sent again to another model. It is 0 if that is not known.
func promptOf(body []byte) uint64 {
	parts := gjson.GetManyBytes(body, "messages", "input", "system", "instructions")
	if !parts[0].Exists() && !parts[1].Exists() {
		return 0
	}
	return maphash.Comparable(bodySeed, [...]string{parts[0].Raw, parts[1].Raw, parts[2].Raw, parts[3].Raw}) | 1
}

// attachRelayed makes an attempt one of a request of its call.
func (e *engine) attachRelayed(c *openCall, attempt *server.Attempt) {
	body, round := maphash.Bytes(bodySeed, attempt.Body), c.relayed.Load()
	var prompt uint64
	if e.own != nil {
		prompt = promptOf(attempt.Body)
	}
	r := c.repeatedBy(body, round)
	switch {
	case r == nil:
		e.noteRequest(&attempt.Origin)
		r = &relayedRequest{openCall: c}
		if last := len(c.requests) - 1; last >= 0 {
			r.number, r.histories = c.requests[last].number+1, make([]mockupstream.History, len(e.job.Plan.Upstreams))
		}
		c.requests = append(c.requests[max(0, len(c.requests)+1-maxRequests):], r)
	case e.own == nil || r.round != round || calls.IsStatedRetry(attempt):
	case len(r.inFlight) > 0:
		e.own.doubt = whyTwins
	case r.body != body && (prompt == 0 || r.prompt != prompt):
		e.own.doubt = whyChanged
	}
	r.body, r.prompt, r.round, r.succeeded, r.inFlight = body, prompt, round, false, append(r.inFlight, attempt)
	attempt.Owner = r
	// The first request is the call itself, so it meets the faults that a direct attempt would. Each other gets its own draws.
	if r.number > 0 {
		attempt.History = &r.histories[attempt.Upstream]
		attempt.Step, attempt.Service = uint64(draw.Seed(c.record.Call).Named("request").With(uint64(r.number)))|1, recorder.None
	}
}

// finish is for server.Config.OnFinish.
func (e *engine) finish(now time.Duration, attempt *server.Attempt, outcome policies.Outcome) {
	switch owner := attempt.Owner.(type) {
	case nil, *openCall:
	case *relayedRequest:
		owner.inFlight = slices.DeleteFunc(owner.inFlight, func(other *server.Attempt) bool { return other == attempt })
		owner.succeeded = owner.succeeded || outcome == policies.OK
	default:
		e.own.correlator.Finish(now, attempt, outcome)
	}
}

package mockupstream

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/policies"
)

// manualBackend leaves each piece of work for the test to end.
type manualBackend struct {
	works  []*Work
	events []string
}

func (b *manualBackend) Start(now time.Duration, work *Work) {
	b.works, b.events = append(b.works, work), append(b.events, fmt.Sprintf("start %d at %s", work.Call, now))
}

func (b *manualBackend) Cancel(now time.Duration, work *Work) {
	b.events = append(b.events, fmt.Sprintf("cancel %d at %s", work.Call, now))
}

func backendRig(t *testing.T, config string) (*rig, *manualBackend) {
	r, backend := newRig(t, config), &manualBackend{}
	r.model.Upstreams[0].Backend = backend
	return r, backend
}

// at advances the rig, and returns the time.
func (r *rig) at(now time.Duration) time.Duration {
	r.advance(now)
	return now
}

func TestAnAttemptHoldsItsWorkerUntilTheBackendEndsIt(t *testing.T) {
	r, backend := backendRig(t, "latency: 10ms, network: 1ms, capacity: {workers: 1}")
	first := r.send(0)
	r.send(0)
	r.advance(50 * ms)
	assert.Equal(t, policies.Forever, first.RespondsBy())
	backend.works[0].Succeed(r.at(70 * ms))
	r.advance(100 * ms)
	backend.works[1].Fail(r.now, http.StatusBadGateway)
	assert.Equal(t, []string{"ok at 71ms", "502 at 101ms"}, r.finish())
	assert.Equal(t, []string{"start 1 at 11ms", "start 2 at 80ms"}, backend.events)
}

func TestAStreamIsGeneratedAfterTheBackendsWork(t *testing.T) {
	r, backend := backendRig(t, "token_delay: 5ms, faults: {kind: truncate, after: 3}")
	sent := r.ask(0, Attempt{Request: policies.Request{Stream: true}})
	backend.works[0].Succeed(r.at(40 * ms))
	assert.Equal(t, []string{"network at 40ms"}, r.finish())
	assert.Equal(t, []time.Duration{40 * ms, 50 * ms, 50 * ms}, []time.Duration{sent.Response.Stream.First, sent.Response.Stream.Last, r.ended[0].Ended})
}

func TestWorkForACallerThatLeftGoesOnUnlessDropped(t *testing.T) {
	for drop, want := range map[bool][]string{
		false: {"start 1 at 0s", "start 2 at 50ms"},
		true:  {"start 1 at 0s", "cancel 1 at 20ms", "start 2 at 20ms"},
	} {
		r, backend := backendRig(t, fmt.Sprintf("capacity: {workers: 1, drop_abandoned: %t}", drop))
		first := r.send(0)
		r.send(0)
		r.leave(20*ms, first)
		backend.works[0].Succeed(r.at(50 * ms)) // too late, if it was cancelled
		backend.works[1].Succeed(r.at(60 * ms))
		assert.Equal(t, []string{"no answer", "ok at 60ms"}, r.finish())
		assert.Equal(t, want, backend.events)
		assert.Equal(t, !drop, r.ended[0].Wasted)
	}
}

func TestSomeAttemptsNeverReachTheBackend(t *testing.T) {
	for config, want := range map[string]string{
		"faults: {status: 503}":            "503 at 0s",
		"faults: {status: 500, work: 5ms}": "500 at 5ms",
		"faults: {kind: reset}":            "network at 0s",
		"api_key: secret":                  "401 at 0s",
	} {
		r, backend := backendRig(t, config)
		r.send(0)
		assert.Equal(t, []string{want}, r.finish(), config)
		assert.Empty(t, backend.events, config)
	}
	r, backend := backendRig(t, "latency: 10ms, capacity: {drop_abandoned: true}")
	r.leave(5*ms, r.send(0))
	assert.Equal(t, []string{"no answer"}, r.finish())
	assert.Empty(t, backend.events)
}

func TestAForwardedResponseStartsBeforeItsWorkEnds(t *testing.T) {
	for _, c := range []struct {
		faults    string
		status    int
		got, want policies.Outcome
	}{
		{"[]", http.StatusCreated, policies.OK, policies.OK},
		{"[]", http.StatusOK, policies.Network, policies.Network},
		{"{kind: stream_error, after: 2}", http.StatusOK, policies.OK, 500},
		{"{kind: stall}", http.StatusTooManyRequests, 429, 429},
	} {
		r, backend := backendRig(t, "network: 1ms, faults: "+c.faults)
		sent := r.send(0)
		r.advance(30 * ms)
		work := backend.works[0]
		assert.Equal(t, c.faults != "[]", work.Fault != nil)
		work.Forward(r.now, c.status, 0)
		r.advance(90 * ms)
		assert.Equal(t, []any{31 * ms, true, c.status, 1}, []any{sent.responded, sent.Response.Forwarded, sent.Response.Status, r.model.Held()})
		work.Finish(r.now, c.got)
		r.finish()
		assert.Equal(t, []any{90 * ms, c.want}, []any{r.ended[0].Ended, r.ended[0].Outcome}, c.faults)
	}
}

func TestDrainingCancelsOpenWork(t *testing.T) {
	r, backend := backendRig(t, "latency: 10ms, capacity: {workers: 1}")
	first, second := r.send(0), r.send(0)
	r.leave(20*ms, first)
	r.leave(20*ms, second)
	r.model.Drain(r.at(30 * ms))
	assert.Equal(t, []string{"no answer", "no answer"}, r.finish())
	assert.Equal(t, []string{"start 1 at 10ms", "cancel 1 at 30ms"}, backend.events)
	assert.Zero(t, r.model.Held())
}

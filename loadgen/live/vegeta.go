package live

import (
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/policies"
)

// target stands for every call: a hit learns which call it is from the schedule,
// and the policy decides where its attempts go.
func target(t *vegeta.Target) error {
	t.Method, t.URL = http.MethodPost, "drover:call"
	return nil
}

// pacer is the engine as a vegeta.Pacer. It does its own waiting, because
// vegeta's sleep cannot be woken by an interrupt or by a closed loop.
type pacer engine

func (p *pacer) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	e := (*engine)(p)
	if hits == 0 {
		// The clock starts only now that vegeta has made its workers.
		e.start = time.Now()
		e.server.Begin(e.start)
		if e.own != nil {
			e.own.loading.Store(true)
		}
	}
	for !e.pacing.Cancelled() {
		now := time.Since(e.start)
		e.mu.Lock()
		due, exhausted, open := e.schedule.NextDue(), e.schedule.Exhausted(), e.calls.open
		if due <= now {
			e.takeDue()
		}
		e.mu.Unlock()
		switch {
		case exhausted:
			return 0, true
		case due > now:
			if due != timerheap.Never {
				e.nextDue.Reset(due - time.Since(e.start))
			}
			e.pacing.Park(policies.Forever)
			continue
		case now-due > maxLag:
			e.invalidate("the harness could not keep up: it fell %s behind the schedule; %s", maxLag, keepUpRemedy)
		case open >= MaxOpenCalls:
			e.invalidate("more than %d calls were open at once; add a timeout, %s", MaxOpenCalls, keepUpRemedy)
		}
		return 0, false
	}
	return 0, true
}

// Rate is part of vegeta.Pacer, but the Attacker never asks for it.
func (p *pacer) Rate(time.Duration) float64 { return p.job.Scenario.PeakRate() }

// takeDue makes the next due call ready for a worker. The lock is held.
func (e *engine) takeDue() {
	c := new(openCall)
	e.schedule.Take(&c.record.Origin, &c.request)
	e.recorder.CallDue(&c.record)
	e.calls.add(c)
	e.handedOut.Push(c)
	e.threads.Add(1)
}

// hits is the engine as the transport of vegeta's client: one hit is one call, with all its attempts.
type hits engine

func (h *hits) RoundTrip(*http.Request) (*http.Response, error) {
	e := (*engine)(h)
	e.mu.Lock()
	c := e.handedOut.Pop()
	e.mu.Unlock()

	c.thread = thread{WallEnv: policies.NewWallEnv(e.ctx, e.start), network: &e.network}
	c.call.Begin(&c.thread, c.record.Call, c.request)
	c.call.Driver = &driver{call: c}
	c.record.Sent = c.call.Now()
	result := e.fleet.Client(c.record.Client).Do(&c.call)
	e.job.Complete(&c.record, &c.call, result, e.ctx.Err() != nil && result.Outcome != policies.LocalResource)

	e.mu.Lock()
	e.recorder.CallEnded(&c.record)
	e.calls.end(c)
	changed := e.schedule.Ended(&c.record)
	e.threads.Add(-1)
	e.mu.Unlock()
	if changed {
		e.pacing.Wake()
	}
	c.response = http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
	if c.record.Outcome != policies.OK {
		c.response.StatusCode = http.StatusBadGateway
	}
	return &c.response, nil
}

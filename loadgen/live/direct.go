package live

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

func (e *engine) newSender(upstream int, via string) policies.Handler {
	config := &e.job.Scenario.Upstreams[upstream]
	form := newForm(config.Value.API, e.job.Keys(upstream), e.job.Scenario.Load.Targets)
	if via != "" {
		return newRelay(e, config.Name, form, via, e.server.Address(upstream))
	}
	sender := &direct{engine: e, name: config.Name, pool: e.pools[upstream], form: form}
	for _, header := range form.headers {
		var head bytes.Buffer
		fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", form.path, sender.pool.address)
		_ = header.Write(&head) // a buffer takes everything
		sender.heads = append(sender.heads, head.Bytes())
	}
	return sender
}

// direct sends attempts straight to an upstream. Unlike an http.Transport it
// never resends in silence, and it hands nothing over between goroutines.
type direct struct {
	engine *engine
	name   string
	pool   *pool
	form   form
	heads  [][]byte // by class: the part of a request that never changes
}

func (d *direct) Do(call *policies.Call) policies.Result {
	if outcome, over := call.Over(); over {
		return policies.Result{Outcome: outcome, Unsent: true}
	}
	number := call.StartAttempt()
	result := d.attempt(call, driverOf(call), call.Now())
	result.Upstream, result.Attempt = d.name, number
	return result
}

func (d *direct) attempt(call *policies.Call, t *driver, began time.Duration) policies.Result {
	c, err := d.connect(call.Context(), call.FirstContentBy(began))
	if err != nil {
		result := d.engine.failure(call, err)
		if result.Outcome == policies.Network {
			d.engine.invalidate("the mock upstream could not be reached (%v)", err)
		}
		return result
	}
	// The end of the run closes every connection, so only a hedge needs watching.
	stillOurs := func() bool { return true }
	if call.IsFork() {
		stillOurs = context.AfterFunc(call.Context(), func() {
			t.call.leave(d.engine.whyGivenUp())
			c.Close()
		})
	}
	t.call.sent.Add(1)
	result := d.exchange(c, call, t, began)
	c.countUnbounded(false)

	switch result.Outcome {
	case policies.Cancelled:
		t.call.abandoned.Add(1)
		t.call.leave(d.engine.whyGivenUp())
	case policies.TimedOut:
		t.call.abandoned.Add(1)
		t.call.leave(policies.TimedOut)
	}
	if stillOurs() && c.whole {
		d.pool.put(c)
	} else {
		d.pool.discard(c)
	}
	return result
}

// connect is not bound by the connect timeout: a handshake on loopback is the
// harness's own delay, and the upstream's connect_hang is what that timeout is tested by.
func (d *direct) connect(ctx context.Context, by time.Duration) (*connection, error) {
	if c := d.pool.take(); c != nil {
		return c, nil
	}
	if by < policies.Forever {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, d.engine.deadline(by))
		defer cancel()
	}
	return d.pool.dial(ctx)
}

func (d *direct) exchange(c *connection, call *policies.Call, t *driver, began time.Duration) policies.Result {
	c.engine, c.whole = d.engine, false
	c.bind(call.FirstContentBy(began))
	if d.form.targets != nil {
		return d.exchangeTarget(c, call, t, began)
	}
	c.body = appendBody(c.body[:0], call)
	c.out = append(c.out[:0], d.heads[t.call.record.Class]...)
	c.out = strconv.AppendUint(append(c.out, callHeader+": "...), call.ID, 10)
	c.out = append(c.out, "\r\n"+marksHeader+": "+directMark...)
	if call.HeldBack {
		c.out = append(c.out, heldBackMark...)
	}
	c.out = strconv.AppendInt(append(c.out, "\r\nContent-Length: "...), int64(len(c.body)), 10)
	c.out = append(append(c.out, "\r\n\r\n"...), c.body...)
	if _, err := c.Write(c.out); err != nil {
		return d.engine.failure(call, err)
	}
	return d.receive(c, call, nil, began)
}

// receive reads the answer to a target's request, or with nil to the engine's own.
func (d *direct) receive(c *connection, call *policies.Call, request *http.Request, began time.Duration) policies.Result {
	response, err := http.ReadResponse(c.reader, request) //nolint:bodyclose // closing would read on; the connection is kept or closed instead
	if err != nil {
		return d.engine.failure(call, err)
	}
	if fault := response.Header[server.UnreachableHeader]; len(fault) > 0 {
		return c.unreachable(call, mockupstream.Kind(fault[0]), began)
	}
	result := policies.ReadAnswer(call, response, policies.Reading{Began: began, JSON: expectsJSON(request), Bound: c.bindFunc, Ended: &c.whole})
	c.whole = c.whole && !response.Close
	return result
}

// unreachable acts out a fault in which there is no connection.
func (c *connection) unreachable(call *policies.Call, fault mockupstream.Kind, began time.Duration) policies.Result {
	result := policies.Result{Outcome: policies.Network}
	if c.whole = fault == mockupstream.Refuse; !c.whole {
		c.bind(call.ConnectBy(began))
		_, err := c.reader.Peek(1)
		result = policies.FailureOf(call, err)
	}
	result.Unsent = true
	return result
}

// failure classifies an error of the transport, and stops the run if it is this machine's.
func (e *engine) failure(call *policies.Call, err error) policies.Result {
	result := policies.FailureOf(call, err)
	if result.Outcome == policies.LocalResource {
		e.runOut(err)
	}
	return result
}

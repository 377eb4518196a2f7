package live

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

func (e *engine) newSender(target policies.Target) policies.Handler {
	upstream, via := e.job.Plan.UpstreamIndex(target.Upstream), target.Via
	config := &e.job.Scenario.Upstreams[upstream]
	template := newRequestTemplate(&config.Value, e.job.Keys(upstream), e.job.Scenario.Load.Targets, target.Replica)
	if e.own != nil {
		return e.newServiceRelay(config.Name, template)
	}
	if via != "" {
		return newRelay(e, config.Name, template, via, e.ports.Addresses()[upstream])
	}
	return e.newDirect(upstream, config.Name, template)
}

func (n *network) newDirect(upstream int, name string, template requestTemplate) *direct {
	sender := &direct{network: n, name: name, pool: n.pools[upstream], template: template}
	for _, header := range template.headers {
		var head bytes.Buffer
		fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", template.path, sender.pool.address)
		_ = header.Write(&head) // a buffer takes everything
		sender.heads = append(sender.heads, head.Bytes())
	}
	return sender
}

// direct sends attempts straight to an upstream. Unlike an http.Transport it
// never resends in silence, and it hands nothing over between goroutines.
type direct struct {
	network  *network
	name     string
	pool     *pool
	template requestTemplate
	heads    [][]byte // by class: the part of a request that never changes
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

func (d *direct) attempt(call *policies.Call, state *driver, began time.Duration) policies.Result {
	c, err := d.connect(call.Context(), call.FirstContentBy(began))
	if err != nil {
		result := d.network.failure(call, err)
		if result.Outcome == policies.Network {
			d.network.invalidate("the mock upstream could not be reached (%v)", err)
		}
		return result
	}
	// The end of the run closes every connection, so only a hedge or a step needs watching.
	stopWatch := func() bool { return true }
	if call.IsFork() || state.call.step != nil {
		stopWatch = context.AfterFunc(call.Context(), func() {
			state.call.leave(d.network.whyGivenUp())
			c.Close()
		})
	}
	state.call.sent.Add(1)
	result := d.roundTrip(c, call, state, began)
	c.countUnbounded(false)

	switch result.Outcome {
	case policies.Cancelled:
		state.call.abandoned.Add(1)
		state.call.leave(d.network.whyGivenUp())
	case policies.TimedOut:
		state.call.abandoned.Add(1)
		state.call.leave(policies.TimedOut)
	}
	if stopWatch() && c.reusable {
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
		ctx, cancel = context.WithDeadline(ctx, d.network.deadline(by))
		defer cancel()
	}
	return d.pool.dial(ctx)
}

func (d *direct) roundTrip(c *connection, call *policies.Call, state *driver, began time.Duration) policies.Result {
	c.network, c.reusable = d.network, false
	c.setDeadline(call.FirstContentBy(began))
	if d.template.targets != nil {
		request, err := d.template.request(context.Background(), "http://"+d.pool.address, call, state.call.record.Class, directMark)
		if err == nil {
			err = request.Write(c)
		}
		if err != nil {
			return d.network.failure(call, err)
		}
		return d.receive(c, call, request, began)
	}
	c.body = d.template.appendBody(c.body[:0], call)
	c.out = append(c.out[:0], d.heads[state.call.record.Class]...)
	c.out = strconv.AppendUint(append(c.out, callHeader+": "...), call.ID, 10)
	c.out = append(c.out, "\r\n"+marksHeader+": "+directMark...)
	if call.HeldBack {
		c.out = append(c.out, heldBackMark...)
	}
	if call.Repeats > 0 {
		c.out = strconv.AppendInt(append(c.out, "\r\n"+repeatsHeader+": "...), int64(call.Repeats), 10)
	}
	if state.call.step != nil {
		c.out = strconv.AppendUint(append(c.out, "\r\n"+stepHeader+": "...), state.call.record.Call, 10)
	}
	c.out = strconv.AppendInt(append(c.out, "\r\nContent-Length: "...), int64(len(c.body)), 10)
	c.out = append(append(c.out, "\r\n\r\n"...), c.body...)
	if _, err := c.Write(c.out); err != nil {
		return d.network.failure(call, err)
	}
	return d.receive(c, call, nil, began)
}

// receive reads the response to a target's request, or with nil to the engine's own.
func (d *direct) receive(c *connection, call *policies.Call, request *http.Request, began time.Duration) policies.Result {
	response, err := http.ReadResponse(c.reader, request) //nolint:bodyclose // closing would read on; the connection is kept or closed instead
	if err != nil {
		return d.network.failure(call, err)
	}
	if fault := response.Header[server.UnreachableHeader]; len(fault) > 0 {
		return c.unreachable(call, mockupstream.Kind(fault[0]), began)
	}
	options := d.template.readOptions(call, request, response, began)
	options.SetDeadline = c.setDeadlineFunc
	judged := httpjudge.Read(call, response, options)
	c.reusable = judged.Drained && !response.Close
	return d.network.resultOf(judged)
}

// unreachable acts out a fault in which there is no connection.
func (c *connection) unreachable(call *policies.Call, fault mockupstream.Kind, began time.Duration) policies.Result {
	result := policies.Result{Outcome: policies.Network}
	c.reusable = fault == mockupstream.Refuse
	if !c.reusable {
		c.setDeadline(call.ConnectBy(began))
		_, err := c.reader.Peek(1)
		result = c.network.failure(call, err)
	}
	result.Unsent = true
	return result
}

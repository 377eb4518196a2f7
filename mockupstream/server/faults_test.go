package server_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

func onEachAPI(t *testing.T, test func(*testing.T, mockupstream.API)) {
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

// What the model says of an attempt must be what a client reads from the wire, or the engines would disagree.
func TestAClientReadsWhatTheModelDecided(t *testing.T) {
	t.Parallel()
	const bad, cut = policies.ContentFault, policies.LengthFault
	onEachAPI(t, func(t *testing.T, api mockupstream.API) {
		for _, c := range []struct {
			fault, body string
			want        policies.Result
		}{
			{"status: 503, probability: 0", question, policies.Result{}},
			{"status: 503, probability: 0", streamed, policies.Result{Committed: true}},
			{"status: 503", question, policies.Result{Outcome: 503}},
			{"status: 529, work: 1ms", streamed, policies.Result{Outcome: 529}},
			{"status: 429, retry_after: 1500ms", question, policies.Result{Outcome: 429, HasHint: true, Hint: 1500 * time.Millisecond}},
			{"status: 429, headers: {Retry-After: 7}", question, policies.Result{Outcome: 429, HasHint: true, Hint: 7 * time.Second}},
			{"status: 429, code: insufficient_quota", question, policies.Result{Outcome: policies.Quota}},
			{"status: 400, code: ThrottlingException", question, policies.Result{Outcome: 400, AWSRetryable: true}},
			{"kind: error_body", question, policies.Result{Outcome: 500, Body: bad}},
			{"kind: error_body", streamed, policies.Result{Outcome: 500, Body: bad}},
			{"kind: malformed", question, policies.Result{Outcome: policies.Network, Body: bad}},
			{"kind: malformed", streamed, policies.Result{Outcome: policies.Network, Body: bad}},
			{"kind: stream_error", question, policies.Result{Outcome: 500, Body: bad}},
			{"kind: stream_error", streamed, policies.Result{Outcome: 500, Body: bad}},
			{"kind: stream_error, after: 2", streamed, policies.Result{Outcome: 500, Body: bad, Committed: true}},
			{"kind: truncate", question, policies.Result{Outcome: policies.Network, Body: cut}},
			{"kind: truncate, after: 2", streamed, policies.Result{Outcome: policies.Network, Body: bad, Committed: true}},
		} {
			r := start(t, api, "faults: [{"+c.fault+"}]")
			response, err := r.transport.RoundTrip(r.attempt(t.Context(), c.body))
			require.NoError(t, err)
			var call policies.Call
			call.Begin(policies.NewWallEnv(t.Context(), time.Now()), 1, policies.Request{Stream: c.body == streamed})
			got := httpjudge.Read(&call, response, httpjudge.Options{Deadline: call.Deadline, API: aiapi.Unknown})
			assert.Equal(t, c.want, policies.Result{
				Outcome: policies.Outcome(got.Outcome), Committed: got.Committed, Body: policies.BodyFault(got.Body), HasHint: got.HasHint, Hint: got.Hint,
				AWSRetryable: got.AWSRetryable,
			}, c)
			response.Body.Close()
			assert.Equal(t, c.want.Outcome, (<-r.ended).Outcome, c)
			assert.Equal(t, c.want.Outcome, <-r.finished, c)
		}
	})
}

func TestResetAndRefuseResetTheConnection(t *testing.T) {
	t.Parallel()
	onEachAPI(t, func(t *testing.T, api mockupstream.API) {
		for _, kind := range []string{"reset", "refuse"} {
			r := start(t, api, "faults: [{kind: "+kind+"}]")
			assert.ErrorIs(t, r.post(question).err, syscall.ECONNRESET)
			assert.Equal(t, policies.Network, (<-r.ended).Outcome)
		}
	})
}

func TestADirectSenderIsToldOfConnectionFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"refuse", "connect_hang"} {
		r := start(t, mockupstream.OpenAI, "faults: [{kind: "+kind+"}]")
		r.server.With(func(time.Duration, *mockupstream.Model) { r.direct = true })
		assert.Equal(t, kind, r.post(question).header.Get(server.UnreachableHeader))
	}
}

func TestSomeFaultsNeverAnswer(t *testing.T) {
	t.Parallel()
	onEachAPI(t, func(t *testing.T, api mockupstream.API) {
		for _, kind := range []string{"timeout", "connect_hang", "stall"} {
			r := start(t, api, "faults: [{kind: "+kind+"}]")
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				<-r.arrived
				time.AfterFunc(20*time.Millisecond, cancel)
			}()
			got := r.do(r.attempt(ctx, question))
			assert.ErrorIs(t, got.err, context.Canceled, kind)
			assert.Zero(t, got.status, kind)
			assert.Equal(t, policies.TimedOut, (<-r.ended).Outcome, kind)
			assert.Equal(t, policies.TimedOut, <-r.finished, kind)
			assert.Empty(t, r.finished, kind)
		}
	})
}

func TestAStalledStreamSendsOnlyKeepAlives(t *testing.T) {
	t.Parallel()
	onEachAPI(t, func(t *testing.T, api mockupstream.API) {
		t.Parallel()
		r := start(t, api, "faults: [{kind: stall, after: 2}]")
		response, err := r.transport.RoundTrip(r.attempt(t.Context(), streamed))
		require.NoError(t, err)
		words, keepAlives := 0, 0
		for lines := bufio.NewScanner(response.Body); keepAlives < 2 && lines.Scan(); {
			if strings.Contains(lines.Text(), "moo ") {
				words++
			} else if words > 0 && (lines.Text() == ": keep-alive" || lines.Text() == "event: ping") {
				keepAlives++
			}
		}
		response.Body.Close()
		assert.Equal(t, [2]int{2, 2}, [2]int{words, keepAlives})
		assert.Equal(t, policies.TimedOut, (<-r.ended).Outcome)
	})
}

func TestAnswersAreNeverEarly(t *testing.T) {
	t.Parallel()
	onEachAPI(t, func(t *testing.T, api mockupstream.API) {
		t.Parallel()
		for keys, status := range map[string]int{
			"latency: 40ms": 200, "network: 20ms": 200, "token_delay: 20ms": 200,
			"faults: [{kind: latency, delay: 40ms}]": 200, "faults: [{kind: freeze, until: 40ms}]": 200,
			"faults: [{status: 500, delay: 40ms}]": 500, "faults: [{status: 500, work: 40ms}]": 500,
		} {
			r, began := start(t, api, keys), time.Now()
			got := r.post(streamed)
			assert.GreaterOrEqual(t, time.Since(began), 40*time.Millisecond, keys)
			assert.Equal(t, status, got.status, keys)
			assert.NoError(t, got.err)
		}
	})
}

func TestACutBodyIsShorterThanItsLength(t *testing.T) {
	t.Parallel()
	got := start(t, mockupstream.OpenAI, "faults: [{kind: truncate}]").post(question)
	assert.Equal(t, http.StatusOK, got.status)
	assert.ErrorIs(t, got.err, io.ErrUnexpectedEOF)
	assert.False(t, gjson.Valid(got.body))
}

func TestWorkWhoseCallerLeftCountsAsServedAtTheClose(t *testing.T) {
	t.Parallel()
	r := start(t, mockupstream.OpenAI, "latency: 1h")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-r.arrived
		cancel()
	}()
	require.Error(t, r.do(r.attempt(ctx, question)).err)
	r.ports.Close()
	r.server.Close()
	attempt := <-r.ended
	assert.True(t, attempt.Wasted)
	assert.Equal(t, time.Hour, attempt.Ended-attempt.Arrived)
}

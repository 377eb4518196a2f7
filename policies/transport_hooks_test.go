package policies_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

type tenantKey struct{}

func TestHooksGetTheModelTheUsageAndTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const usageEvent = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":2}}\n\n"
		var summary policies.CallSummary
		var events []string
		transport := transportOf(t, "[fallback: {to: [{with: [breaker: {}]}, {model: small}]}, timeout: {first_token: 3s}]", policies.TransportConfig{
			Base: &scriptedBase{replies: []reply{
				replyNever, replyStream(responsetest.Word + usageEvent + responsetest.Done), replyWith(200, `{"usage":{"prompt_tokens":5}}`),
			}},
			OnCall: func(call policies.CallSummary) { summary = call },
			OnEvent: func(event policies.Event) {
				assert.Equal(t, "acme", event.Context.Value(tenantKey{}))
				events = append(events, string(event.Kind)+" "+event.Model)
			},
		})
		ctx := context.WithValue(t.Context(), tenantKey{}, "acme")
		require.NoError(t, fetch(transport, requestOf(t, "POST", chatURL, `{"model":"large","stream":true}`).WithContext(ctx)).err)
		assert.Equal(t, []string{"breaker_added ", "fell_back large"}, events)
		assert.Equal(t, policies.CallSummary{
			Context: ctx, Model: "small", Upstream: "primary.test", Attempts: 2,
			Elapsed: 3 * time.Second, FirstContent: 3 * time.Second, InputTokens: 7, OutputTokens: 2,
		}, summary)

		chat(t, transport)
		assert.Equal(t, policies.CallSummary{Context: t.Context(), Model: "large", Upstream: "primary.test", Attempts: 1, InputTokens: 5}, summary)
	})
}

// funcLayer is a user's layer, made of its Build.
type funcLayer func(*policies.Site) policies.Handler

func (funcLayer) Kind() string { return "func" }

func (f funcLayer) Build(site *policies.Site) policies.Handler { return f(site) }

func TestAPanicInOnEventGivesBackTheRetrysPlace(t *testing.T) {
	armed := true
	transport := transportOf(t, "retry: {base_delay: 0, in_flight: {ratio: 0, min: 1}}", policies.TransportConfig{
		Base: &scriptedBase{replies: []reply{replyWith(503, ""), replyWith(503, ""), replyWith(200, "")}},
		OnEvent: func(policies.Event) {
			if armed {
				panic("OnEvent")
			}
		},
	})
	assert.PanicsWithValue(t, "OnEvent", func() { fetch(transport, requestOf(t, "GET", itemsURL, "")) })
	armed = false
	assert.Equal(t, fetched{status: 200}, fetch(transport, requestOf(t, "GET", itemsURL, "")))
}

func TestEveryPanicReachesTheCallerAndFreesWhatTheCallHeld(t *testing.T) {
	for _, where := range []string{"before the attempt", "after the attempt", "OnEvent", "OnCall"} {
		for _, body := range []string{chatBody, streamBody} {
			synctest.Test(t, func(t *testing.T) {
				armed := true
				panicAt := func(place string) {
					if armed && place == where {
						panic(where)
					}
				}
				layer := funcLayer(func(site *policies.Site) policies.Handler {
					next := site.Next()
					return policies.HandlerFunc(func(call *policies.Call) policies.Result {
						panicAt("before the attempt")
						defer panicAt("after the attempt")
						return next.Do(call)
					})
				})
				policy := policies.Policy{policies.NewBulkhead(1), policies.NewHedge(time.Second), layer}
				transport, err := policies.NewTransport(policy, policies.TransportConfig{
					Base:    &scriptedBase{replies: []reply{replyNever, replyStream(responsetest.WholeStream)}},
					OnEvent: func(policies.Event) { panicAt("OnEvent") },
					OnCall:  func(policies.CallSummary) { panicAt("OnCall") },
				})
				require.NoError(t, err)
				assert.PanicsWithValue(t, where, func() { fetch(transport, requestOf(t, "POST", chatURL, body)) })
				armed = false
				assert.Equal(t, fetched{status: 200, body: responsetest.WholeStream}, fetch(transport, requestOf(t, "POST", chatURL, body)), where)
			})
		}
	}
}

func TestEveryHookMayUpdateAndUseItsTransport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, err := policies.Parse("test", []byte("[retry: {max_retries: 2}, balance: {to: [primary]}, breaker: {failure_threshold: 1}, limiter: {rate: 9/s}]"))
		require.NoError(t, err)
		policy = append(policy, funcLayer(func(site *policies.Site) policies.Handler {
			site.Emit(policies.Event{Kind: "built"})
			return site.Next()
		}))
		var transport *policies.Transport
		heard := map[policies.EventKind]bool{}
		reenter := func(kind policies.EventKind) {
			if !heard[kind] {
				heard[kind] = true
				assert.NoError(t, transport.Update(policy))
				assert.NotEmpty(t, transport.Health())
				fetch(transport, requestOf(t, "GET", "http://"+strings.ReplaceAll(string(kind), "_", "-")+".test/", ""))
			}
		}
		transport, err = policies.NewTransport(policy, policies.TransportConfig{
			Base:    &scriptedBase{replies: []reply{replyWith(503, "")}},
			OnEvent: func(event policies.Event) { reenter(event.Kind) },
			OnCall:  func(policies.CallSummary) { reenter("call") },
		})
		require.NoError(t, err)
		chat(t, transport)
		assert.Len(t, heard, 6, "built, breaker_added, breaker_changed, retrying, refused and call")
	})
}

func TestAContextThatEndsDuringTheRequestsBodyEndsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outcomes []policies.Outcome
		transport := transportOf(t, "retry", policies.TransportConfig{
			Base: new(scriptedBase), OnCall: func(call policies.CallSummary) { outcomes = append(outcomes, call.Outcome) },
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		request := requestOf(t, "POST", chatURL, "").WithContext(ctx)
		request.Body, _ = io.Pipe()
		assert.Equal(t, policies.ContextTimeout, requireFailure(t, policies.TimedOut, fetch(transport, request).err).Expired)

		ctx, cancel = context.WithCancel(t.Context())
		cancel()
		err := fetch(transport, requestOf(t, "POST", chatURL, chatBody).WithContext(ctx)).err
		requireFailure(t, policies.Cancelled, err)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, []policies.Outcome{policies.TimedOut, policies.Cancelled}, outcomes)
	})
}

func TestADeadlineAtTheEndMarkerIsNoCleanEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "timeout: 1s", replyStream(responsetest.Word+responsetest.Done))
		response, err := transport.RoundTrip(requestOf(t, "POST", chatURL, streamBody))
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.ReadFull(response.Body, make([]byte, len(responsetest.Word)))
		require.NoError(t, err)
		time.Sleep(2 * time.Second)
		_, err = io.ReadAll(response.Body)
		assert.Equal(t, policies.TotalTimeout, requireFailure(t, policies.TimedOut, err).Expired)
	})
}

func TestTheLongestDurationIsNoLimit(t *testing.T) {
	const longest = policies.Duration(math.MaxInt64)
	bulkhead, limiter := policies.NewBulkhead(1), policies.NewLimiter(policies.Rate{Count: 1, Per: time.Second})
	bulkhead.MaxWait, limiter.MaxWait = new(longest), new(longest)
	for _, c := range []struct {
		layer policies.Layer
		want  []float64
	}{
		{&policies.Timeout{Total: new(longest), Connect: new(longest), FirstToken: new(longest), Idle: new(longest)}, []float64{10, 10}},
		{policies.NewHedge(math.MaxInt64), []float64{10, 10}},
		{bulkhead, []float64{10, 20}},
		{limiter, []float64{10, 11}},
	} {
		synctest.Test(t, func(t *testing.T) {
			base := &scriptedBase{replies: []reply{replyAfter(10 * time.Second)}}
			transport, err := policies.NewTransport(policies.Policy{c.layer}, policies.TransportConfig{Base: base})
			require.NoError(t, err)
			time.Sleep(time.Second) // a sum overflows only once the clock has moved
			assert.Equal(t, c.want, endTimes(t, transport, 2)(), c.layer.Kind())
			assert.Len(t, base.requests, 2, c.layer.Kind())
		})
	}
}

func TestOneResponseCannotPauseALimiterForDays(t *testing.T) {
	for _, first := range []reply{
		withHeader(replyWith(429, ""), "Retry-After", "400000"),
		withHeader(replyWith(200, "{}"), "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "400000"),
	} {
		for settings, want := range map[string]float64{"": 120, ", max_retry_after: 1h": 3600} {
			synctest.Test(t, func(t *testing.T) {
				transport, _ := scriptedTransport(t, "limiter: {mode: headers"+settings+"}", first, replyWith(http.StatusOK, "{}"))
				chat(t, transport)
				assert.Equal(t, []float64{want}, endTimes(t, transport, 1)())
			})
		}
	}
}

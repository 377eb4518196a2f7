package policies_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

const itemsURL = "http://primary.test/v1/items"

func withBackup(t *testing.T, replies ...reply) (*policies.Transport, *scriptedBase) {
	base := &scriptedBase{replies: replies}
	return transportOf(t, "[fallback: {to: [primary, backup]}]", policies.TransportConfig{Base: base, Upstreams: map[string]policies.Upstream{
		"primary": {BaseURL: "http://primary.test/v1"}, "backup": {BaseURL: "http://backup.test/v1", Forward: []string{"page"}},
	}}), base
}

func TestARedirectOrARefusalIsNotSentToTheBackup(t *testing.T) {
	for status, attempts := range map[int]int{304: 1, 307: 1, 403: 1, 404: 1, 409: 1, 412: 1, 429: 2, 503: 2} {
		transport, base := withBackup(t, replyWith(status, ""))
		assert.Equal(t, status, fetch(transport, requestOf(t, http.MethodPut, itemsURL, "x")).status)
		assert.Len(t, base.requests, attempts, status)
	}
	transport, _ := withBackup(t, replyWith(404, ""), replyWith(200, "{}"))
	assert.Equal(t, 200, fetch(transport, requestOf(t, http.MethodPost, chatURL, chatBody)).status, "the backup may have the model")
}

func TestAStatusPast599ReachesTheCallerAndCountsAsA500(t *testing.T) {
	for _, status := range []int{600, 999} {
		for _, body := range []string{chatBody, streamBody} {
			transport, base := scriptedTransport(t, "retry: {max_retries: 1, base_delay: 0, retry_on: [500]}", replyWith(status, "denied"))
			assert.Equal(t, fetched{status: status, body: "denied"}, fetch(transport, requestOf(t, http.MethodPost, chatURL, body)))
			assert.Len(t, base.requests, 2)
		}
	}
}

func TestARequestFallsBackOnlyIfItKeepsItsMeaning(t *testing.T) {
	transport, base := withBackup(t, replyWith(503, "down"), replyWith(200, ""))
	assert.Equal(t, fetched{status: 503, body: "down"}, fetch(transport, requestOf(t, http.MethodDelete, itemsURL+"?id=7", "")))
	assert.Len(t, base.requests, 1)

	transport, base = withBackup(t, replyWith(503, "down"), replyWith(200, ""))
	assert.Equal(t, 200, fetch(transport, requestOf(t, http.MethodGet, itemsURL+"?page=2&api_key=secret", "")).status)
	assert.Equal(t, "http://backup.test/v1/items?page=2", base.requests[1].URL.String())
}

func TestTheResponsesAPIIsProtected(t *testing.T) {
	const (
		address   = "http://primary.test/v1/responses"
		created   = "event: response.created\ndata: {\"type\":\"response.created\",\"response\":{\"error\":null}}\n\n"
		delta     = "event: response.output_text.delta\ndata: {\"type\":\"response.output_text.delta\",\"delta\":\"a\"}\n\n"
		failed    = "event: response.failed\ndata: {\"type\":\"response.failed\",\"response\":{\"error\":{\"code\":\"server_error\"}}}\n\n"
		completed = "event: response.completed\ndata: {\"type\":\"response.completed\"}\n\n"
	)
	for _, first := range []reply{replyWith(503, ""), replyStream(created + failed), replyStream(created)} {
		transport, _ := withBackup(t, first, replyStream(created+delta+completed))
		got := fetch(transport, requestOf(t, http.MethodPost, address, `{"model":"m","stream":true,"background":false}`))
		assert.Equal(t, fetched{status: 200, body: created + delta + completed}, got)
	}
	for _, body := range []string{`{"model":"m","background":true}`, `{"model":"m","conversation":"conv_1"}`} {
		transport, base := withBackup(t, replyWith(503, ""))
		assert.Equal(t, 503, fetch(transport, requestOf(t, http.MethodPost, address, body)).status)
		assert.Len(t, base.requests, 1, body)
	}
}

func TestAQuietEventStreamReturnsAtItsHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := withBackup(t, replyStalling(""))
		request := requestOf(t, http.MethodGet, itemsURL, "")
		request.Header.Set("Accept", "text/event-stream")
		response, err := transport.RoundTrip(request)
		if assert.NoError(t, err) {
			assert.Equal(t, 200, response.StatusCode)
			response.Body.Close()
		}
	})
}

func TestAFinishReasonOrAnEmpty202IsASuccess(t *testing.T) {
	const stream = responsetest.Word + "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n"
	transport, _ := withBackup(t, replyStream(stream))
	assert.Equal(t, fetched{status: 200, body: stream}, fetch(transport, requestOf(t, http.MethodPost, chatURL, `{"stream":true}`)))
	transport, base := withBackup(t, replyWith(202, ""))
	assert.Equal(t, fetched{status: 202}, fetch(transport, requestOf(t, http.MethodPost, chatURL, chatBody)))
	assert.Len(t, base.requests, 1)
}

func TestAnErrorInsideA200IsJudgedByItsOwnCode(t *testing.T) {
	const problem = `{"error":{"code":400,"message":"the prompt is too long"}}`
	for _, answer := range []reply{replyWith(200, problem), replyStream("data: " + problem + "\n\n")} {
		transport, base := scriptedTransport(t, "[retry: {base_delay: 1ms}]", answer)
		err := fetch(transport, requestOf(t, http.MethodPost, chatURL, `{"stream":true}`)).err
		requireFailure(t, 400, err)
		assert.ErrorContains(t, err, "the prompt is too long")
		assert.Len(t, base.requests, 1)
	}
}

func TestASpentQuotaInsideA200IsNotRetried(t *testing.T) {
	const problem = `{"error":{"code":"insufficient_quota","message":"check your plan"}}`
	for _, answer := range []reply{replyWith(200, problem), replyStream(`data: {"type":"response.failed","response":` + problem + "}\n\n")} {
		transport, base := scriptedTransport(t, "[retry: {base_delay: 1ms}]", answer)
		err := fetch(transport, requestOf(t, http.MethodPost, "http://api.test/v1/responses", `{"model":"m","stream":true}`)).err
		requireFailure(t, policies.Quota, err)
		assert.ErrorContains(t, err, "check your plan")
		assert.Len(t, base.requests, 1)
	}
}

func TestAPanicInTheBaseReachesTheCaller(t *testing.T) {
	for policy, body := range map[string]string{"[hedge: {after: 1s}]": chatBody, "[retry: {}]": `{"stream":true}`} {
		synctest.Test(t, func(t *testing.T) {
			transport, _ := scriptedTransport(t, policy, func(*http.Request) (*http.Response, error) { panic("broken") })
			assert.PanicsWithValue(t, "broken", func() { fetch(transport, requestOf(t, http.MethodPost, chatURL, body)) }, policy)
		})
	}
}

func TestAHookMayUseItsOwnTransport(t *testing.T) {
	var transport *policies.Transport
	var statuses []int
	transport = transportOf(t, "[breaker: {}]", policies.TransportConfig{
		Base: &scriptedBase{replies: []reply{replyWith(200, "")}},
		OnEvent: func(policies.Event) {
			got := fetch(transport, requestOf(t, http.MethodGet, "http://log.test/", ""))
			statuses = append(statuses, got.status)
		},
	})
	assert.Equal(t, 200, fetch(transport, requestOf(t, http.MethodGet, itemsURL, "")).status)
	assert.Equal(t, []int{200, 200}, statuses, "one event for the breaker of each host")
}

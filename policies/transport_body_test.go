package policies_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

// watchedBody records that it was closed.
type watchedBody struct {
	io.Reader
	closed bool
}

func (b *watchedBody) Close() error {
	b.closed = true
	return nil
}

func TestARefusedRequestsBodyIsClosed(t *testing.T) {
	transport, _ := scriptedTransport(t, "breaker: {failure_threshold: 1}", replyWith(500, ""))
	fetch(transport, requestOf(t, "GET", chatURL, ""))
	request, body := requestOf(t, "POST", "http://primary.test/orders", ""), &watchedBody{Reader: strings.NewReader("x")}
	request.Body = body
	requireFailure(t, policies.BreakerOpen, fetch(transport, request).err)
	assert.True(t, body.closed)
}

func TestAnEndlessBodyIsHandedOverAndALosingOneClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies := []*watchedBody{{Reader: responsetest.Endless("a")}, {Reader: responsetest.Endless("b")}}
		after := func(wait time.Duration, body *watchedBody) reply {
			return func(*http.Request) (*http.Response, error) {
				time.Sleep(wait)
				return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
			}
		}
		transport, base := scriptedTransport(t, "hedge: {after: 1s}", after(3*time.Second, bodies[0]), after(time.Second, bodies[1]))
		response, err := transport.RoundTrip(requestOf(t, "GET", chatURL, ""))
		require.NoError(t, err)
		synctest.Wait()

		start, err := io.ReadAll(io.LimitReader(response.Body, 3))
		require.NoError(t, err)
		assert.Equal(t, "bbb", string(start))
		assert.True(t, bodies[0].closed)
		require.NoError(t, base.requests[1].Context().Err(), "the winner outlives its hedge")
		response.Body.Close()
		assert.True(t, bodies[1].closed)
		require.Error(t, base.requests[1].Context().Err())
	})
}

func TestAnAnswerTooLongToJudgeArrivesWhole(t *testing.T) {
	long := strings.Repeat("x", 17<<20)
	transport, _ := scriptedTransport(t, "[]", replyWith(200, long))
	got := fetch(transport, requestOf(t, "POST", chatURL, chatBody))
	require.NoError(t, got.err)
	assert.Equal(t, len(long), len(got.body))
}

func TestAnEndlessErrorPageIsCutAndSaysSo(t *testing.T) {
	page := &watchedBody{Reader: responsetest.Endless("error ")}
	transport, _ := scriptedTransport(t, "[]", func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusBadGateway, ContentLength: -1, Body: page}, nil
	})
	response, err := transport.RoundTrip(requestOf(t, "GET", chatURL, ""))
	require.NoError(t, err)
	defer response.Body.Close()
	length, err := io.Copy(io.Discard, response.Body)
	require.ErrorContains(t, err, "1 MiB")
	assert.InDelta(t, 1<<20, length, 1)
	assert.True(t, page.closed)
}

func TestABodyTooLongToKeepIsRepeatedOnlyWithGetBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, base := scriptedTransport(t, "retry: {max_retries: 1}", replyWith(503, ""))
		for _, getBody := range []func() (io.ReadCloser, error){
			nil, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("rewound")), nil },
		} {
			request := requestOf(t, "PUT", chatURL, "original")
			request.ContentLength, request.GetBody = httpattempt.MaxRequestBody+1, getBody
			assert.Equal(t, 503, fetch(transport, request).status)
		}
		assert.Equal(t, []string{"original", "original", "rewound"}, base.bodies)
	})
}

func TestABodyOfTheWrongLengthIsNotSent(t *testing.T) {
	transport, base := scriptedTransport(t, "retry", replyWith(200, "{}"))
	request := requestOf(t, "POST", chatURL, "short")
	request.ContentLength = 99
	require.ErrorContains(t, fetch(transport, request).err, "it has 5 bytes, but ContentLength is 99")
	assert.Empty(t, base.requests)
}

// heedlessLayer tries twice, whatever came of the first try.
type heedlessLayer struct{}

func (heedlessLayer) Kind() string { return "heedless" }

func (heedlessLayer) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		next.Do(call)
		return next.Do(call)
	})
}

func TestNoLayerCanRepeatAnUnsafeRequestOrSpliceAStream(t *testing.T) {
	base := &scriptedBase{replies: []reply{replyWith(503, ""), replyStream(responsetest.Role + responsetest.Word), replyStream(responsetest.WholeStream)}}
	transport, err := policies.NewTransport(policies.Policy{heedlessLayer{}}, policies.TransportConfig{Base: base})
	require.NoError(t, err)

	failure := requireFailure(t, policies.Cancelled, fetch(transport, requestOf(t, "POST", "http://shop.test/orders", "order")).err)
	assert.Equal(t, 503, failure.Response.StatusCode)
	assert.Len(t, base.requests, 1)

	spliced := fetch(transport, requestOf(t, "POST", chatURL, streamBody))
	assert.Equal(t, responsetest.Role+responsetest.Word, spliced.body)
	require.Error(t, spliced.err)
}

package policies_test

import (
	"context"
	"io"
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

const streamBody = `{"model":"large","stream":true}`

func replyStream(text string) reply {
	return func(*http.Request) (*http.Response, error) { return responsetest.Stream(strings.NewReader(text)), nil }
}

// replyStalling sends its text, then a comment each second for as long as it is wanted.
func replyStalling(text string) reply {
	return func(request *http.Request) (*http.Response, error) {
		return responsetest.Stream(io.MultiReader(strings.NewReader(text), keepAlives{request.Context()})), nil
	}
}

type keepAlives struct{ ctx context.Context }

func (k keepAlives) Read(p []byte) (int, error) {
	select {
	case <-time.After(time.Second):
		return copy(p, responsetest.Comment), nil
	case <-k.ctx.Done():
		return 0, k.ctx.Err()
	}
}

func TestAStreamIsRetriedOnlyBeforeItsFirstContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, base := scriptedTransport(t, "[retry, timeout: {first_token: 2500ms}]",
			replyWith(503, ""), replyStream(responsetest.Role+responsetest.Error), replyStalling(responsetest.Role), replyStream(responsetest.Role+responsetest.Word), replyStream(responsetest.WholeStream))

		cut := fetch(transport, requestOf(t, "POST", chatURL, streamBody))
		assert.Equal(t, responsetest.Role+responsetest.Word, cut.body)
		requireFailure(t, policies.Network, cut.err)
		assert.Len(t, base.requests, 4)
		assert.Equal(t, fetched{status: 200, body: responsetest.WholeStream}, fetch(transport, requestOf(t, "POST", chatURL, streamBody)))
	})
}

func TestAStreamRequestThatFailsReturnsItsStatus(t *testing.T) {
	transport, _ := scriptedTransport(t, "retry", replyWith(401, "who?"))
	assert.Equal(t, fetched{status: 401, body: "who?"}, fetch(transport, requestOf(t, "POST", chatURL, streamBody)))
}

func TestKeepAlivesDoNotSaveAnIdleStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "timeout: {idle: 2500ms}", replyStalling(responsetest.Word))
		began := time.Now()
		got := fetch(transport, requestOf(t, "POST", chatURL, streamBody))
		assert.Equal(t, responsetest.Word+responsetest.Comment+responsetest.Comment, got.body)
		requireFailure(t, policies.TimedOut, got.err)
		assert.Equal(t, 2500*time.Millisecond, time.Since(began))
	})
}

func TestASlowReaderIsNotAnIdleUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "timeout: {idle: 1s}", replyStalling(responsetest.WholeStream))
		response, err := transport.RoundTrip(requestOf(t, "POST", chatURL, streamBody))
		require.NoError(t, err)
		defer response.Body.Close()
		time.Sleep(time.Minute)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err, "nor is a connection that stays open after the end marker")
		assert.Equal(t, responsetest.WholeStream, string(body))
	})
}

func TestAStreamHoldsItsSlotUntilItIsClosedOrTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "[timeout: 10s, bulkhead: {max_concurrent: 1, queue: 0}]", replyStalling(responsetest.Word))
		open := func() (io.ReadCloser, error) {
			response, err := transport.RoundTrip(requestOf(t, "POST", chatURL, streamBody))
			if err != nil {
				return nil, err
			}
			return response.Body, nil
		}
		first, err := open()
		require.NoError(t, err)
		_, err = open()
		requireFailure(t, policies.BulkheadFull, err)

		require.NoError(t, first.Close())
		neglected, err := open()
		require.NoError(t, err)
		time.Sleep(11 * time.Second)
		third, err := open()
		require.NoError(t, err)
		require.NoError(t, third.Close())
		_, err = io.ReadAll(neglected)
		requireFailure(t, policies.TimedOut, err)
	})
}

func TestTheFirstContentPicksTheHedge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, base := scriptedTransport(t, "hedge: {after: 1500ms}", replyStalling(responsetest.Role), replyStream(responsetest.WholeStream))
		assert.Equal(t, fetched{status: 200, body: responsetest.WholeStream}, fetch(transport, requestOf(t, "POST", chatURL, streamBody)))
		require.Error(t, base.requests[0].Context().Err())
	})
}

func TestAStreamOnAnotherRouteNeedsNoEndMarker(t *testing.T) {
	transport, _ := scriptedTransport(t, "retry", replyStream("data: tick\n\n"))
	for _, accept := range []string{"text/event-stream", "*/*"} {
		request := requestOf(t, "GET", "http://feed.test/", "")
		request.Header.Set("Accept", accept)
		assert.Equal(t, fetched{status: 200, body: "data: tick\n\n"}, fetch(transport, request))
	}
}

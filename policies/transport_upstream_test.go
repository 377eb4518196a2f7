package policies_test

import (
	"net/http"
	"net/http/cookiejar"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

func twoProviders(t *testing.T, policy string, replies ...reply) (*policies.Transport, *scriptedBase) {
	base := &scriptedBase{replies: replies}
	return transportOf(t, policy, policies.TransportConfig{Base: base, Upstreams: map[string]policies.Upstream{
		"primary": {BaseURL: "http://primary.test/v1/", Header: http.Header{"X-Primary-Key": {"hush"}}},
		"Backup": {
			BaseURL: "https://backup.test/openai?key=its-own", Header: http.Header{"api-key": {"its-own"}},
			Forward: []string{"x-tenant", "page"},
		},
	}}), base
}

func TestFallbackTakesNoCredentialsAlong(t *testing.T) {
	transport, base := twoProviders(t, "fallback: {to: [primary, {upstream: backup, model: small}]}", replyWith(503, ""), replyWith(200, "{}"))
	request := requestOf(t, "POST", "http://me:hush@primary.test/v1/a%2Fb/chat/completions?token=hush&page=2", chatBody)
	request.Header = http.Header{
		"Authorization": {"hush"}, "Cookie": {"hush"}, "x-api-key": {"hush"}, "X-Never-Heard-Of": {"hush"},
		"Content-Type": {"application/json"}, "X-Tenant": {"7"},
	}
	before := request.Clone(request.Context())
	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()

	first, second := base.requests[0], base.requests[1]
	assert.Equal(t, before.URL, first.URL)
	assert.Equal(t, "hush", first.Header.Get("Authorization"))
	assert.Equal(t, "hush", first.Header.Get("X-Primary-Key"))
	assert.Equal(t, "https://backup.test/openai/a%2Fb/chat/completions?key=its-own&page=2", second.URL.String())
	assert.Empty(t, second.Host)
	assert.Equal(t, http.Header{"Api-Key": {"its-own"}, "Content-Type": {"application/json"}, "X-Tenant": {"7"}}, second.Header)
	assert.Equal(t, []string{chatBody, `{"model":"small", "messages":[]}`}, base.bodies)
	assert.EqualValues(t, len(base.bodies[1]), second.ContentLength)

	assert.Equal(t, before.Header, request.Header, "the caller's request is unchanged")
	assert.Equal(t, before.URL, request.URL)
	assert.Same(t, request, response.Request)
}

func TestARedirectTakesNoCredentialsToAnotherUpstream(t *testing.T) {
	transport, base := twoProviders(t, "fallback: {to: [primary, backup], fallback_on: [503]}",
		withHeader(replyWith(307, "{}"), "Location", "https://backup.test/openai/models"), replyWith(503, ""))
	request := requestOf(t, "GET", "http://primary.test/v1/models", "")
	request.Header.Set("X-Api-Key", "hush")
	response, err := (&http.Client{Transport: transport}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()

	require.Len(t, base.requests, 2)
	assert.Equal(t, "backup.test", base.requests[1].URL.Host)
	assert.Empty(t, base.requests[1].Header.Get("X-Api-Key"))
}

func TestARedirectGoesWhereItPoints(t *testing.T) {
	const primary, backup, key = "http://primary.test/v1", "https://backup.test/openai", "?key=its-own"
	redirect := func(location string) reply { return withHeader(replyWith(307, "{}"), "Location", location) }
	down, up := replyWith(503, ""), replyWith(200, "")
	for name, c := range map[string]struct {
		address string
		replies []reply
		sent    []string
	}{
		"to the backup":               {primary, []reply{redirect(backup + "/b"), up}, []string{primary + "/a", backup + "/b" + key}},
		"to the upstream addressed":   {backup, []reply{redirect(backup + "/b"), up}, []string{primary + "/a", backup + "/b" + key}},
		"relative, from the backup":   {primary, []reply{down, redirect("b"), up}, []string{primary + "/a", backup + "/a" + key, backup + "/b" + key}},
		"within the primary, if down": {primary, []reply{redirect("b"), down, up}, []string{primary + "/a", primary + "/b", backup + "/b" + key}},
	} {
		transport, base := twoProviders(t, "fallback: {to: [primary, backup]}", c.replies...)
		response, err := (&http.Client{Transport: transport}).Do(requestOf(t, "GET", c.address+"/a", ""))
		require.NoError(t, err, name)
		response.Body.Close()
		assert.Equal(t, 200, response.StatusCode, name)
		var sent []string
		for _, request := range base.requests {
			sent = append(sent, request.URL.String())
		}
		assert.Equal(t, c.sent, sent, name)
	}
}

func TestARedirectToAnUpstreamThatThePolicyLeavesOutIsAnError(t *testing.T) {
	transport, base := twoProviders(t, "fallback: {to: [primary]}", withHeader(replyWith(307, "{}"), "Location", "https://backup.test/openai/b"))
	_, err := (&http.Client{Transport: transport}).Do(requestOf(t, "GET", "http://primary.test/v1/a", "")) //nolint:bodyclose // there is none
	require.ErrorContains(t, err, "a redirect points at Backup")
	assert.Len(t, base.requests, 1)
}

func TestARedirectToAnotherUpstreamKeepsItsQueryButNoKey(t *testing.T) {
	transport, base := twoProviders(t, "[]",
		withHeader(replyWith(307, "{}"), "Location", "http://primary.test/v1/items?id=7&key=its-own&api_key=hush"), replyWith(200, ""))
	response, err := (&http.Client{Transport: transport}).Do(requestOf(t, "DELETE", "https://backup.test/openai/items?id=7", ""))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, "http://primary.test/v1/items?id=7", base.requests[1].URL.String())
}

func TestAFallbackKeepsWhatSaysHowToReadTheRequest(t *testing.T) {
	const policy, path = "fallback: {to: [primary, backup]}", "/models/m:streamGenerateContent"
	transport, base := twoProviders(t, policy, replyWith(503, ""))
	require.NoError(t, fetch(transport, requestOf(t, "POST", "http://primary.test/v1"+path+"?alt=sse&key=hush", "{}")).err)
	assert.Equal(t, "https://backup.test/openai"+path+"?alt=sse&key=its-own", base.requests[1].URL.String())

	// Without these, the backup would replace the whole file with one part of it.
	transport, base = twoProviders(t, policy, replyWith(503, ""))
	request := requestOf(t, "PUT", "http://primary.test/v1/file", "part")
	request.Header = http.Header{"Content-Range": {"bytes 4-7/8"}, "X-Http-Method-Override": {"PATCH"}}
	require.NoError(t, fetch(transport, request).err)
	assert.Subset(t, base.requests[1].Header, request.Header)
}

func TestAnEntryThatCannotTakeTheRequestIsPassedOver(t *testing.T) {
	const address = "http://primary.test/v1/items?id=7"
	transport, base := twoProviders(t, "[retry: {base_delay: 0}, fallback: {to: [primary, backup]}]", replyWith(503, ""), replyWith(200, ""))
	assert.Equal(t, fetched{status: 200}, fetch(transport, requestOf(t, "GET", address, "")))
	assert.Equal(t, address, base.requests[1].URL.String())

	transport, _ = twoProviders(t, "[fallback: {to: [primary, backup]}, breaker: {failure_threshold: 1}]", replyWith(503, ""))
	assert.Equal(t, fetched{status: 503}, fetch(transport, requestOf(t, "GET", address, "")))
	failure := requireFailure(t, policies.BreakerOpen, fetch(transport, requestOf(t, "GET", address, "")).err)
	assert.ErrorContains(t, failure.Err, "Forward")
}

func TestABackupsCookieIsNotKeptForThePrimary(t *testing.T) {
	transport, _ := twoProviders(t, "fallback: {to: [primary, backup]}", replyWith(503, ""), withHeader(replyWith(200, "{}"), "Set-Cookie", "session=hush"))
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	request := requestOf(t, "GET", "http://primary.test/v1/models", "")
	response, err := (&http.Client{Transport: transport, Jar: jar}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, 200, response.StatusCode)
	assert.Empty(t, jar.Cookies(request.URL))
}

func TestARequestUnderNoUpstreamIsNotSentToOne(t *testing.T) {
	transport, base := twoProviders(t, "fallback: {to: [primary, backup]}", replyWith(200, ""))
	for _, url := range []string{"http://other.test/v1/models?key=hush", "http://primary.test/v10/models", "https://primary.test/v1/models"} {
		err := fetch(transport, requestOf(t, "GET", url, "")).err
		require.ErrorContains(t, err, "is under no BaseURL")
		assert.NotContains(t, err.Error(), "hush")
	}
	assert.Empty(t, base.requests)
}

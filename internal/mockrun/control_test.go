package mockrun

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/reports/document"
)

func TestControlChangesFaultsCountsAndResets(t *testing.T) {
	l := serve(t, upstream("quota: {requests: 1}"), DefaultLimits)
	status, _ := l.do(http.MethodPut, "/drover/faults", `[{"status": 401}]`)
	require.Equal(t, http.StatusNoContent, status)
	assert.Zero(t, l.Counts().Elapsed, "only an attempt starts the timeline")
	for range 2 {
		status, _ = l.do(http.MethodPost, "/v1/chat/completions", question("a"), calls.Header, "1")
		assert.Equal(t, http.StatusUnauthorized, status)
	}
	l.do(http.MethodPut, "/drover/faults", "[]")
	assert.Equal(t, []int{200, 429}, []int{l.status(), l.status()})

	_, counts := l.do(http.MethodGet, "/drover/counts", "")
	assert.JSONEq(t, `[4, 3, 1, {"primary": {"attempts": 4, "in_flight": 0, "queued": 0, "answers": {"401": 2, "ok": 1, "quota": 1}}}]`,
		gjson.Get(counts, "[attempts,calls,futile_retries,upstreams]").Raw)
	_, exposed := l.do(http.MethodGet, "/metrics", "")
	assert.Subset(t, strings.Split(exposed, "\n"), []string{
		"# TYPE drover_attempts_total counter", `drover_attempts_total{upstream="primary"} 4`,
		`drover_answers_total{outcome="401",upstream="primary"} 2`, "drover_calls_total 3", "drover_futile_retries_total 1",
	})

	l.status()
	_, counts = l.do(http.MethodGet, "/drover/counts", "")
	assert.Equal(t, "null", gjson.Get(counts, "calls").Raw)
	assert.Contains(t, gjson.Get(counts, "no_data.calls").Str, whyReused)
	_, exposed = l.do(http.MethodGet, "/metrics", "")
	assert.NotContains(t, exposed, "drover_calls_total")

	l.do(http.MethodPut, "/drover/faults", "[{status: 500}]")
	status, _ = l.do(http.MethodPost, "/drover/reset", "")
	require.Equal(t, http.StatusNoContent, status)
	assert.Equal(t, http.StatusOK, l.status(), "the scenario's faults and its whole quota are back")
	results := l.results()
	assertFigures(t, results, figures{"calls": 1, "attempts": 1})
	assert.Empty(t, results.Scenarios[0].Problems)
}

func TestNewFaultsAreTimedFromTheChange(t *testing.T) {
	results := observe(t, upstream("faults: [{status: 500, from: 5s, until: 1m}, {status: 500, from: 11s}]"), func(v virtual) {
		v.send("first")
		time.Sleep(10 * time.Second)
		put := httptest.NewRequest(http.MethodPut, "http://localhost/drover/faults", strings.NewReader("- {status: 503, from: 1s, until: 2s}"))
		v.handler(0).ServeHTTP(httptest.NewRecorder(), put)
		for i, want := range []int{200, 503, 200} {
			assert.Equal(t, want, v.send(strings.Repeat("x", i)))
			time.Sleep(time.Second)
		}
	})
	assert.Equal(t, []document.Window{{Upstream: "primary", Label: "500", From: 5, Until: 10}}, results.Scenarios[0].Windows)
	assert.Contains(t, tableWords(t, results), "replaced through the control API, first at 10s")
}

func TestControlRefusesBadInputAndChangesNothing(t *testing.T) {
	l := serve(t, upstream(""), DefaultLimits)
	for _, c := range []struct{ query, body, want string }{
		{"", "", "not a list of faults"},
		{"", "{status: 503}", "not a list of faults"},
		{"", "[{status: 503}, {kind: timout}]", `"timeout"`},
		{"", "- status: 503\n  finish: 5s", "body:2"},
		{"", "[{status: 503, until: 5}]", "5s"},
		{"", "[{kind: refuse}]", "add an until"},
		{"", "[" + strings.Repeat("{status: 503},", 201) + "]", "the most is 200"},
		{"", strings.Repeat(" ", 64<<10+1), "64 KB"},
		{"?upstream=primry", "[{status: 503}]", `"primary"`},
		{"?name=primary", "[{status: 503}]", "unknown parameter"},
	} {
		status, answer := l.do(http.MethodPut, "/drover/faults"+c.query, c.body)
		assert.Equal(t, http.StatusBadRequest, status, c.want)
		assert.Contains(t, answer, c.want)
	}
	for path, want := range map[string]int{"/drover/": 404, "/drover/reset": 405} {
		status, answer := l.do(http.MethodGet, path, "")
		assert.Equal(t, want, status)
		assert.Contains(t, answer, "the routes are GET /drover/counts")
	}
	assert.Equal(t, http.StatusOK, l.status())
}

func TestAWebPageCannotUseTheControlAPI(t *testing.T) {
	l := serve(t, upstream(""), DefaultLimits)
	l.status()
	rebound := l.request(http.MethodGet, "/drover/counts", "")
	rebound.Host = "page.invalid" // only the header: the request still goes to the mock
	for _, request := range []*http.Request{
		l.request(http.MethodPost, "/drover/reset", "", "Origin", "https://page.invalid"),
		l.request(http.MethodPut, "/drover/faults", "[{status: 500}]", "Origin", "null"),
		rebound,
	} {
		status, _, err := l.try(request)
		require.NoError(t, err)
		assert.Equal(t, http.StatusForbidden, status)
	}
	assert.Equal(t, http.StatusOK, l.status())
	assert.EqualValues(t, 2, l.Counts().Attempts)
}

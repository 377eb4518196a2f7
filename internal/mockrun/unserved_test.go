package mockrun

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func (v virtual) ask(request *http.Request) int {
	response := httptest.NewRecorder()
	v.handler(v.upstream).ServeHTTP(response, request)
	return response.Code
}

func TestRequestsToARouteThatIsNotServedFailTheRun(t *testing.T) {
	results := observe(t, upstream("")+"\nexpect: {client: [success_rate >= 99%]}", func(v virtual) {
		inTurn(6, func(n string) { v.send(n) })
		inTurn(54, func(string) {
			assert.Equal(t, http.StatusNotFound, v.ask(httptest.NewRequest(http.MethodPost, "/v1/images/edits", nil)))
		})
		assert.EqualValues(t, 54, v.Counts().Unserved)
	})
	assert.False(t, results.Passed)
	assert.Len(t, results.Scenarios[0].ExpectationsThat(document.Failed), 2)
	assertFigures(t, results, figures{"attempts": 6})
	assertNoData(t, results, whyUnserved, metrics.Calls, metrics.SuccessRate)
	assert.Contains(t, tableWords(t, results), "54 to POST /v1/images/edits")
	assert.NotContains(t, tableWords(t, results), "100%")
}

func TestUnservedRoutesAreNamedSafelyAndInBoundedSpace(t *testing.T) {
	results := observe(t, "upstreams: {primary: {}, backup: {}}", func(v virtual) {
		v.send("a")
		large := httptest.NewRequest(http.MethodPost, "/v1/chat/completions", nil)
		large.ContentLength = server.MaxBody + 1
		v.ask(large)
		for _, path := range []string{"/v1/chat/completions?key=secret", "/v1/files/sk-secret/content", "/secret/%1b%5b2J/%3Cb%3E", strings.Repeat("/a", 1000)} {
			v.ask(setHeaders(httptest.NewRequest(http.MethodGet, path, nil), []string{"X-Api-Key", "secret"}))
		}
		for letter := 'a'; letter <= 'z'; letter++ {
			v.ask(httptest.NewRequest(http.MethodGet, "/x"+string(letter), nil))
		}
	})
	failed := results.Scenarios[0].ExpectationsThat(document.Failed)
	require.Len(t, failed, 1)
	assert.Subset(t, strings.Split(failed[0].Reason, ", "), []string{
		"1 to POST /v1/chat/completions at primary with too large a body", "1 to GET /v1/chat/completions at primary",
		"1 to GET /v1/files/*/content at primary", "1 to GET /*/*/* at primary", "1 to GET /a/a/a/a/a/* at primary",
	})
	assert.Contains(t, failed[0].Reason, "23 to other routes")
	assert.NotContains(t, resultstest.Report(t, results, reports.JSON), "secret")
}

func TestProbesAndRequestsBeforeAResetDoNotFailTheRun(t *testing.T) {
	results := observe(t, upstream(""), func(v virtual) {
		v.ask(httptest.NewRequest(http.MethodGet, "/nowhere", nil))
		v.Reset()
		for _, path := range []string{"/", "/favicon.ico", "/health", "/v1/models"} {
			v.ask(httptest.NewRequest(http.MethodGet, path, nil))
		}
		v.send("a")
	})
	assert.True(t, results.Passed)
	assertFigures(t, results, figures{"success_rate": 1})
}

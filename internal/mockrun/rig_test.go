package mockrun

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

func parse(t testing.TB, text string) *scenarios.Scenario {
	scenario, err := scenarios.Parse("test", []byte(text), scenarios.Options{Serving: true})
	require.NoError(t, err)
	return scenario
}

func upstream(keys string) string { return "upstreams: {primary: {" + keys + "}}" }

func question(prompt string) string {
	return fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, prompt)
}

func setHeaders(request *http.Request, header []string) *http.Request {
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return request
}

// virtual is a mock with no ports, whose handlers are called in virtual time.
type virtual struct {
	*Mock
	upstream int
	timeout  time.Duration
}

func newVirtual(t testing.TB, text string) virtual {
	m := &Mock{scenario: parse(t, text), limits: DefaultLimits, ports: &listen.Ports{}}
	m.stopped, m.stopRetiring = context.WithCancel(context.Background())
	m.bodies.Bytes = DefaultLimits.BodyBytes
	m.session.Store(m.newSession(0))
	return virtual{Mock: m, timeout: time.Hour}
}

// send makes one attempt, and returns its status, or 0 if it times out.
func (v virtual) send(prompt string, header ...string) int {
	return v.post(question(prompt), header...)
}

func (v virtual) post(body string, header ...string) int {
	ctx, cancel := context.WithTimeout(context.Background(), v.timeout)
	defer cancel()
	response := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/chat/completions", strings.NewReader(body))
	v.session.Load().server.Handler(v.upstream).ServeHTTP(response, setHeaders(request, header))
	if ctx.Err() != nil {
		return 0
	}
	return response.Code
}

// call makes up to three attempts, a wait apart. header gives each one's headers, from 0.
func (v virtual) call(prompt string, wait time.Duration, header func(attempt int) []string) {
	for attempt := 0; v.send(prompt, header(attempt)...) != http.StatusOK && attempt < 2; attempt++ {
		time.Sleep(wait)
	}
}

func bare(int) []string { return nil }

func counted(attempt int) []string { return []string{"X-Stainless-Retry-Count", fmt.Sprint(attempt)} }

func always(header ...string) func(int) []string { return func(int) []string { return header } }

func inTurn(calls int, call func(number string)) {
	for number := range calls {
		call(fmt.Sprint(number))
	}
}

func together(calls int, call func(number string)) {
	var running sync.WaitGroup
	inTurn(calls, func(number string) { running.Go(func() { call(number) }) })
	running.Wait()
}

// observe returns what a mock saw of a client, once that has been saved and read back.
func observe(t *testing.T, text string, client func(virtual)) *reports.Results {
	var results *reports.Results
	synctest.Test(t, func(t *testing.T) {
		v := newVirtual(t, text)
		client(v)
		var err error
		results, err = v.Stop()
		require.NoError(t, err)
	})
	for _, format := range []reports.Format{reports.Markdown, reports.CSV, reports.JUnit, reports.HTML} {
		assert.NotContains(t, resultstest.Report(t, results, format), "NaN", format)
	}
	path := filepath.Join(t.TempDir(), "results.json")
	require.NoError(t, os.WriteFile(path, []byte(resultstest.Report(t, results, reports.JSON)), 0o600))
	results, err := document.Load(path)
	require.NoError(t, err)
	return results
}

// tableWords is the table report with its lines joined.
func tableWords(t *testing.T, results *reports.Results) string {
	return strings.Join(strings.Fields(resultstest.Report(t, results, reports.Table)), " ")
}

func client(results *reports.Results) *reports.Policy { return &results.Scenarios[0].Policies[0] }

type figures = map[string]float64

func assertFigures(t *testing.T, results *reports.Results, want figures) {
	t.Helper()
	for name, value := range want {
		margin := 0.0
		if metrics.Lookup(metrics.Name(name)).IsPercentile() {
			margin = value / 100
		}
		assert.InDelta(t, value, float64(client(results).Metrics.Get(metrics.Name(name))), margin, name)
	}
}

func assertNoData(t *testing.T, results *reports.Results, why string, names ...metrics.Name) {
	t.Helper()
	for _, name := range names {
		assert.False(t, client(results).Metrics.Get(name).Known(), name)
		assert.Contains(t, client(results).NoData[name], why, name)
	}
}

// served is a mock on loopback.
type served struct {
	*Mock
	t         *testing.T
	transport *http.Transport
}

func serve(t *testing.T, text string, within Limits) served {
	m, err := Start(parse(t, text), Options{}, within)
	require.NoError(t, err)
	l := served{m, t, &http.Transport{}}
	t.Cleanup(func() {
		if !m.stopping.Load() {
			l.results()
		}
	})
	return l
}

func (l served) results() *reports.Results {
	l.transport.CloseIdleConnections()
	results, err := l.Stop()
	require.NoError(l.t, err)
	return results
}

func (l served) request(method, path, body string, header ...string) *http.Request {
	request, err := http.NewRequestWithContext(l.t.Context(), method, l.URL()+path, strings.NewReader(body))
	require.NoError(l.t, err)
	return setHeaders(request, header)
}

func (l served) try(request *http.Request) (status int, body string, err error) {
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return response.StatusCode, string(read), err
}

func (l served) do(method, path, body string, header ...string) (int, string) {
	status, answer, err := l.try(l.request(method, path, body, header...))
	require.NoError(l.t, err)
	return status, answer
}

func (l served) attempt() (int, error) {
	status, _, err := l.try(l.request(http.MethodPost, "/v1/chat/completions", question("hello")))
	return status, err
}

func (l served) status() int {
	status, err := l.attempt()
	require.NoError(l.t, err)
	return status
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 2*time.Millisecond)
}

package calls

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// sendMany makes 1,000 calls of one attempt, with each kind of fingerprint. Half of them fail.
func sendMany(apart time.Duration, maxCalls int) *Correlator {
	r := NewCorrelator(recorder.New(recorder.Plan{Upstreams: []string{"only"}}), 1, maxCalls, new(atomic.Bool))
	for i := range 1000 {
		text, now := fmt.Sprint(i), time.Duration(i)*apart
		header := []http.Header{{}, {"X-Stainless-Retry-Count": {"0"}}, {Header: {text}}, {"X-Request-Id": {text}}}[i%4]
		attempt := &server.Attempt{HTTP: &http.Request{Header: header}, Body: []byte(text)}
		r.Identify(now, attempt)
		r.Finish(now, attempt, []policies.Outcome{policies.OK, http.StatusServiceUnavailable}[i/4%2])
	}
	return r
}

func sizes(r *Correlator) []int {
	return []int{r.table.size, len(r.table.byName), len(r.matcher.failed), len(r.matcher.bodies)}
}

func TestMemoryIsBoundedByAgeAndByNumber(t *testing.T) {
	for _, c := range []struct {
		apart     time.Duration
		maxCalls  int
		forgotten string
	}{{time.Minute, 1000, ""}, {time.Millisecond, 20, whyForgotten}} {
		r := sendMany(c.apart, c.maxCalls)
		for _, size := range sizes(r) {
			assert.LessOrEqual(t, size, 20)
		}
		unknown := r.Unknown()
		assert.Equal(t, c.forgotten, unknown.Why(metrics.Calls))
		r.Close()
		assert.Equal(t, []int{0, 0, 0, 0}, sizes(r))
	}
}

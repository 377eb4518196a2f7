package hints

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/ratelimit"
)

// now is 1761841050 in epoch seconds.
var now = time.Date(2025, time.October, 30, 16, 17, 30, 0, time.UTC)

// parse reads headers written as "Name: value | Name: value".
func parse(text string) Headers {
	header := http.Header{}
	for line := range strings.SplitSeq(text, " | ") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return Headers{Header: header, Now: func() time.Time { return now }}
}

var waits = map[string]time.Duration{
	"Retry-After: 0":                                                                   0,
	"Retry-After: 2":                                                                   2 * time.Second,
	"Retry-After: 0.503":                                                               503 * time.Millisecond,
	"retry-after-ms: 12.5 | Retry-After: 1":                                            12500 * time.Microsecond,
	"retry-after-ms: soon | Retry-After: 1":                                            time.Second,
	"Retry-After: Thu, 30 Oct 2025 16:17:35 GMT":                                       5 * time.Second,
	"Retry-After: Thursday, 30-Oct-25 16:17:35 GMT":                                    5 * time.Second,
	"Retry-After: Thu Oct 30 16:17:35 2025":                                            5 * time.Second,
	"Retry-After: Thu, 30 Oct 2025 16:00:00 GMT":                                       0,
	"Retry-After: Fri, 31 Dec 9999 23:59:59 GMT":                                       Longest,
	"Retry-After: 9223372037":                                                          Longest,
	"Retry-After: " + strings.Repeat("9", 400):                                         Longest,
	"retry-after-ms: 99999999999999999999999999":                                       Longest,
	"Retry-After: Mon, 01 Jan 2001 00:00:07 GMT | Date: Mon, 01 Jan 2001 00:00:00 GMT": 7 * time.Second,
}

func TestRetryAfter(t *testing.T) {
	for text, want := range waits {
		wait, ok := parse(text).RetryAfter()
		assert.True(t, ok && parse(text).Any(), text)
		assert.Equal(t, want, wait, text)
	}
}

func TestGarbageIsNoHint(t *testing.T) {
	for _, value := range []string{"", "-5", "NaN", "Inf", "infinity", "0x10", "1_0", "1,5", "5s", "soon", ".", "e", "1e"} {
		_, ok := parse("Retry-After: " + value + " | Retry-After-Ms: " + value).RetryAfter()
		assert.False(t, ok, value)
	}
}

func left(limit, remaining int64, reset time.Duration) ratelimit.Status {
	return ratelimit.Status{Known: true, Limit: limit, Remaining: remaining, Reset: reset}
}

var rateLimits = map[string]*ratelimit.Statuses{
	"x-ratelimit-limit-requests: 5000 | x-ratelimit-remaining-requests: 4999 | x-ratelimit-reset-requests: 12ms | " +
		"x-ratelimit-limit-tokens: 2000000 | x-ratelimit-remaining-tokens: 1999770 | x-ratelimit-reset-tokens: 6m0s": {
		Requests: left(5000, 4999, 12*time.Millisecond), Tokens: left(2000000, 1999770, 6*time.Minute),
	},
	"anthropic-ratelimit-requests-limit: 50 | anthropic-ratelimit-requests-remaining: 0 | " +
		"anthropic-ratelimit-requests-reset: 2025-10-30T16:17:35Z | anthropic-ratelimit-tokens-remaining: 9000 | " +
		"anthropic-ratelimit-tokens-reset: 2025-10-30T16:17:29Z": {Requests: left(50, 0, 5*time.Second), Tokens: left(0, 9000, 0)},
	"anthropic-ratelimit-input-tokens-remaining: 9000 | anthropic-ratelimit-output-tokens-remaining: 2000 | " +
		"anthropic-ratelimit-output-tokens-limit: 8000": {Tokens: left(8000, 2000, 0)},

	"X-RateLimit-Limit: 60 | X-RateLimit-Remaining: 3 | X-RateLimit-Reset: 30":      {Requests: left(60, 3, 30*time.Second)},
	"X-RateLimit-Remaining: 3 | X-RateLimit-Reset: 1761841060":                      {Requests: left(0, 3, 10*time.Second)},
	"X-RateLimit-Remaining: 3 | X-RateLimit-Reset: 1761841050250":                   {Requests: left(0, 3, 250*time.Millisecond)},
	"X-RateLimit-Remaining: 3 | X-RateLimit-Reset: 1761841000":                      {Requests: left(0, 3, 0)},
	"X-Rate-Limit-Remaining: 3 | X-Rate-Limit-Reset: Thu, 30 Oct 2025 16:17:35 GMT": {Requests: left(0, 3, 5*time.Second)},
	"RateLimit-Limit: 100, 100;w=60 | RateLimit-Remaining: 3 | RateLimit-Reset: 7":  {Requests: left(100, 3, 7*time.Second)},
	"RateLimit-Remaining: 3 | RateLimit-Reset: 1761841060":                          {Requests: left(0, 3, 10*time.Second)},

	`RateLimit: limit=100, remaining=50, reset=30`:                                      {Requests: left(100, 50, 30*time.Second)},
	`RateLimit: "a";r=50;t=30 | RateLimit-Policy: "a";q=100;w=60`:                       {Requests: left(100, 50, 30*time.Second)},
	`RateLimit: day;r=900;t=9000, min;r=2;t=9 | RateLimit-Policy: day;q=1000, min;q=10`: {Requests: left(10, 2, 9*time.Second)},

	`RateLimit: "a";r=5 | RateLimit-Policy: "a";q=100;qu="content-bytes"`: nil,
	`RateLimit: "a";t=30`:                          nil,
	"X-RateLimit-Limit: 60 | X-RateLimit-Reset: 5": nil,
	"x-ratelimit-limit-tokens: -1 | x-ratelimit-remaining-tokens: -1 | x-ratelimit-reset-tokens: 0": nil,
}

func TestRateLimits(t *testing.T) {
	for text, want := range rateLimits {
		assert.True(t, parse(text).Any(), text)
		assert.Equal(t, want, parse(text).RateLimits(), text)
	}
	assert.False(t, parse("Date: today | Content-Type: text/plain").Any())
}

func FuzzHeaders(f *testing.F) {
	for text := range waits {
		f.Add(text)
	}
	for text := range rateLimits {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		headers := parse(text)
		wait, hinted := headers.RetryAfter()
		require.True(t, wait >= 0 && wait <= Longest && (hinted || wait == 0), wait)
		stated := headers.RateLimits()
		require.True(t, headers.Any() || !hinted && stated == nil)
		if stated != nil {
			for _, a := range []ratelimit.Status{stated.Requests, stated.Tokens} {
				require.True(t, a.Limit >= 0 && a.Remaining >= 0 && a.Reset >= 0 && a.Reset <= Longest, a)
			}
		}
	})
}

package litellm

import (
	"cmp"
	"net/http"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// The rule that applies without allowed_fails, which only environment variables can change.
const (
	fewestResults     = 5    // that a deployment in a group of several is judged on
	fewestLoneResults = 1000 // that must all fail for a lone deployment to cool down
)

// usualAllowedFails applies to the kinds of error that an allowed_fails_policy leaves out.
const usualAllowedFails = 3

// cooldown is the router's settings for taking a deployment out.
type cooldown struct {
	Time         policies.Duration `json:"time"`
	AllowedFails allowedFails      `json:"allowed_fails,omitzero"`
}

// allowedFails is how many failures a deployment may have. If it is empty, the error rate decides.
type allowedFails struct {
	Count  *int           `json:"count,omitempty"`
	ByKind map[string]int `json:"by_kind,omitempty"`
}

func (a allowedFails) limit(o outcome) *int {
	if n, found := o.lookUp(a.ByKind); found {
		return &n
	}
	return a.Count
}

// history is what the router remembers of a deployment.
type history struct {
	coolsUntil time.Duration
	inFlight   int
	// For the error rate, and for allowed_fails.
	successes, failures, counted counter
	// For the limits: picks in the minute since the first, and use in the minute of the clock.
	picks, requests, tokens counter
}

// counter is an entry of LiteLLM's cache. It lapses at the time that its first addition set.
type counter struct {
	value int64
	until time.Duration
}

func (c *counter) at(now time.Duration) int64 {
	if now >= c.until {
		return 0
	}
	return c.value
}

func (c *counter) add(now time.Duration, n int64, until time.Duration) {
	if now >= c.until {
		*c = counter{until: until}
	}
	c.value += n
}

// record ends an attempt that pick began.
func (r *request) record(d *deployment, o outcome) {
	r.state.mu.Lock()
	defer r.state.mu.Unlock()
	now, h := r.call.Now(), &r.state.of[d.index]
	h.inFlight--
	_, abandoned := r.call.Over()
	switch {
	case o.Outcome == policies.OK:
		h.successes.add(now, 1, now+time.Minute)
		h.tokens.add(now, r.call.PromptTokens+r.call.OutputTokens, nextMinute(now))
	case o.sent && !abandoned:
		h.failures.add(now, 1, now+time.Minute)
		r.countFailure(d, o, now)
	}
}

// countFailure cools the deployment down if the failure calls for that. A cool-down under way is not extended.
func (r *request) countFailure(d *deployment, o outcome, now time.Duration) {
	if r.Cooldown == nil || !o.counts() {
		return
	}
	length := r.Cooldown.Time.Std()
	if hint, hinted := config.RetryAfter(o.Result); hinted {
		length = hint
	}
	if d.CooldownTime != nil {
		length = d.CooldownTime.Std()
	}
	h := &r.state.of[d.index]
	if length > 0 && r.Cooldown.trips(d, h, o, now) && now >= h.coolsUntil {
		h.coolsUntil = now + length
	}
}

// counts reports whether the failure is held against the deployment.
func (o outcome) counts() bool {
	return o.status == http.StatusUnauthorized || o.status == http.StatusNotFound || o.transient() && o.status != http.StatusConflict
}

func (c *cooldown) trips(d *deployment, h *history, o outcome, now time.Duration) bool {
	if allowed := cmp.Or(d.AllowedFails.limit(o), c.AllowedFails.limit(o)); allowed != nil {
		if h.counted.at(now) >= int64(*allowed) {
			return true
		}
		h.counted.add(now, 1, now+c.Time.Std())
		return false
	}
	successes, failures := h.successes.at(now), h.failures.at(now)
	switch {
	case !o.transient(), successes == 0 && failures >= fewestLoneResults:
		return true
	case d.alone:
		return false
	}
	return o.status == http.StatusTooManyRequests || failures > successes && successes+failures >= fewestResults
}

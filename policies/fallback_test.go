package policies

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFallbackMovesOn(t *testing.T) {
	const both = "[fallback: {to: [a, b]}]"
	for name, c := range map[string]struct {
		policy string
		a, b   reply
		want   ending
		tried  []string
	}{
		"not after a success":  {both, atOnce(OK), atOnce(OK), ending{OK, 0}, []string{"a"}},
		"after a 401":          {both, atOnce(401), atOnce(OK), ending{OK, 0}, []string{"a", "b"}},
		"after a spent quota":  {both, atOnce(Quota), atOnce(OK), ending{OK, 0}, []string{"a", "b"}},
		"not after a 400":      {both, atOnce(400), atOnce(OK), ending{400, 0}, []string{"a"}},
		"with the last answer": {both, atOnce(503), atOnce(429), ending{429, 0}, []string{"a", "b"}},
		"only on its own list": {"[fallback: {to: [a, b], fallback_on: [429]}]", atOnce(503), atOnce(OK), ending{503, 0}, []string{"a"}},
		"to a canned answer":   {"[fallback: {to: [a, b], degrade: true}]", atOnce(503), atOnce(500), ending{Degraded, 0}, []string{"a", "b"}},
		"not for a 400":        {"[fallback: {to: [a], degrade: true}]", atOnce(400), atOnce(OK), ending{400, 0}, []string{"a"}},
		"after a timeout":      {"[fallback: {to: [a, b]}, timeout: 2s]", hanging, after(sec, OK), ending{OK, 3 * sec}, []string{"a", "b"}},
		"not past the deadline": {
			"[timeout: 2s, fallback: {to: [a, b], degrade: true}]", hanging, atOnce(OK), ending{TimedOut, 2 * sec}, []string{"a"},
		},
		"with an entry's layers outside the common ones": {
			"[fallback: {to: [{upstream: a, with: [timeout: 2500ms]}, b]}, retry: {jitter: none}]",
			atOnce(503), atOnce(OK), ending{OK, sec}, []string{"a", "a", "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, c.policy, byUpstream(map[string]reply{"a": c.a, "b": c.b}), func(t *testing.T, r *rig) {
				assert.Equal(t, c.want, r.do())
				assert.Equal(t, c.tried, r.upstreams())
			})
		})
	}
}

func TestFallbackStopsAfterContentOrACancellation(t *testing.T) {
	const policy = "[fallback: {to: [a, b], degrade: true, fallback_on: any}, retry: {jitter: none}]"
	virtually(t, policy, brokenStream, func(t *testing.T, r *rig) {
		assert.Equal(t, Network, r.do().Outcome)
		assert.Equal(t, []string{"a"}, r.upstreams())
	})
	virtually(t, policy, inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, ending{503, ms}, r.doAs(caller{leaveAt: ms}))
		assert.Equal(t, []string{"a"}, r.upstreams())
	})
}

func TestFallbackGivesEachEntryABreakerAndSkipsAnOpenOneAtOnce(t *testing.T) {
	const policy = "[fallback: {to: [a, b]}, retry: {max_retries: 1, jitter: none}, breaker: {failure_threshold: 2}]"
	virtually(t, policy, byUpstream(map[string]reply{"a": atOnce(503)}), func(t *testing.T, r *rig) {
		assert.Equal(t, []ending{{OK, sec}, {OK, sec}}, []ending{r.do(), r.do()})
		assert.Equal(t, []string{"a", "a", "b", "b"}, r.upstreams())
		opened := r.eventsOf(BreakerChanged)
		require.Len(t, opened, 1)
		assert.Equal(t, "a", opened[0].Upstream)
		assert.Len(t, r.eventsOf(FellBack), 2)
	})
}

func TestFallbackChangesTheModelForOneEntry(t *testing.T) {
	const policy = "[retry: {max_retries: 1}, fallback: {to: [primary, {model: small}]}]"
	virtually(t, policy, inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		r.doAs(caller{Request: Request{Model: "large"}})
		assert.Equal(t, []string{"primary large", "primary small", "primary large", "primary small"},
			ofArrivals(r, func(a arrival) string { return a.Upstream + " " + a.Model }))
	})
}

func TestFallbackDegradesWithNoEntries(t *testing.T) {
	virtually(t, "[fallback: {degrade: true}]", inTurn(atOnce(OK), atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, []Outcome{OK, Degraded}, r.outcomes(2))
	})
}

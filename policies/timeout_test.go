package policies

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimeoutEndsACall(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		answer reply
		want   ending
	}{
		"in time":               {"[timeout: 2s]", after(2*sec-1, OK), ending{OK, 2*sec - 1}},
		"a deadline wins a tie": {"[timeout: 2s]", after(2*sec, OK), ending{TimedOut, 2 * sec}},
		"the outer is shorter":  {"[timeout: 1s, timeout: 2s]", hanging, ending{TimedOut, sec}},
		"the inner is shorter":  {"[timeout: 2s, timeout: 1s]", hanging, ending{TimedOut, sec}},
		"each attempt has its own": {
			"[retry: {max_retries: 2, jitter: none}, timeout: 2s]", hanging, ending{TimedOut, 9 * sec},
		},
		"the total cuts the last attempt": {
			"[timeout: 4s, retry: {jitter: none}, timeout: 2s]", hanging, ending{TimedOut, 4 * sec},
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, c.policy, inTurn(c.answer), func(t *testing.T, r *rig) { assert.Equal(t, c.want, r.do()) })
		})
	}
}

func TestTimeoutPassesTheShortestOfEachBoundDown(t *testing.T) {
	const policy = "[timeout: {total: 9s, connect: 1s, idle: 5s}, timeout: {connect: 2s, first_token: 3s, idle: 4s}]"
	virtually(t, policy, inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
		r.at(sec).do()
		assert.Equal(t, Deadlines{Deadline: 10 * sec, Connect: sec, FirstToken: 3 * sec, Idle: 4 * sec}, r.arrivals[0].Deadlines)
	})
}

func TestCallWorksOutWhenAnAttemptGivesUp(t *testing.T) {
	call := Call{Deadlines: Deadlines{Deadline: 20 * sec, Connect: 2 * sec, FirstToken: Forever, Idle: 5 * sec}}
	instants := func(began time.Duration) []time.Duration {
		return []time.Duration{call.ConnectBy(began), call.FirstContentBy(began), call.NextContentBy(began)}
	}
	assert.Equal(t, seconds(3, 20, 6), instants(sec), "idle does not bound an unstreamed answer")
	call.Stream = true
	assert.Equal(t, seconds(3, 6, 6), instants(sec), "idle stands in for first_token")
	call.FirstToken = 8 * sec
	assert.Equal(t, seconds(3, 9, 6), instants(sec))
	assert.Equal(t, seconds(20, 20, 20), instants(19*sec))
}

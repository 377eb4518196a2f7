package policies

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func answering(takes time.Duration, tokens int32) reply {
	return reply{Result{OutputTokens: tokens}, takes}
}

func prompts(n int, tokens int64) []caller {
	return slices.Repeat([]caller{{Request: Request{PromptTokens: tokens}}}, n)
}

func TestLimiterCountsTheOutputOfRequestsWithNoMaxTokens(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		serve  server
		want   []time.Duration // when four prompts of 100 tokens go
	}{
		// Each reserves 1,000 tokens for its answer until the first has come.
		"long answers":                 {"{tokens: 2000/s}", inTurn(answering(0, 1900)), seconds(0, 1, 2, 3)},
		"longer than the limit":        {"{tokens: 1000/s}", inTurn(answering(0, 1<<30)), seconds(0, 1.1, 2.2, 3.3)},
		"short answers":                {"{tokens: 2200/m}", inTurn(answering(2*sec, 100)), seconds(0, 0, 2, 2)},
		"a failure keeps its estimate": {"{tokens: 1100/m}", inTurn(after(2*sec, 503)), seconds(0, 60, 120, 180)},
		"no limit on tokens":           {"{rate: 10/s}", inTurn(answering(2*sec, 900)), seconds(0, 0, 0, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[limiter: "+c.policy+"]", c.serve, func(t *testing.T, r *rig) {
				r.launch(prompts(4, 100)...)()
				assert.Equal(t, c.want, r.instants())
			})
		})
	}
}

func TestLimiterKeepsToItsTokensWhenAnswersVary(t *testing.T) {
	const calls, prompt, limit = 600, 50, 30_000
	random := rand.New(rand.NewPCG(1, 1))
	answers, total := make([]reply, calls), 0.0
	for i := range answers {
		tokens := int32(400 * random.ExpFloat64())
		answers[i], total = answering(time.Duration(tokens)*20*ms, tokens), total+prompt+float64(tokens)
	}
	virtually(t, "[limiter: {tokens: 30000/m}]", inTurn(answers...), func(t *testing.T, r *rig) {
		r.launch(prompts(calls, prompt)...)()
		sent := 0.0
		for i, at := range r.instants() {
			sent += prompt + float64(answers[i].OutputTokens)
			assert.Less(t, sent/limit, 1.5+at.Minutes(), "the tokens so far, in minutes of the limit; by prompts alone, all would go at once")
		}
		// The bucket starts full, so the first minute's tokens take no time.
		assert.InEpsilon(t, total/limit-1, slices.Max(r.instants()).Minutes(), 0.03)
	})
}

func TestHeadersLimiterCountsTheOutputInFlight(t *testing.T) {
	first := answering(0, 400)
	first.RateLimits = &RateLimits{Tokens: left(1000, 5000, 5*sec)}
	virtually(t, "[limiter: {mode: headers}]", inTurn(first, answering(sec, 400)), func(t *testing.T, r *rig) {
		r.launch(prompts(4, 100)...)()
		// Of the 1,000 tokens left, the second call reserves 500. The third is estimated higher until that one has answered.
		assert.Equal(t, seconds(0, 0, 1, 5), r.instants())
	})
}

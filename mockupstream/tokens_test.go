package mockupstream

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
)

func TestGenerationTakesAsLongUnstreamedAsStreamed(t *testing.T) {
	for _, delay := range []string{"20ms", "{mean: 20ms}"} {
		var ends []time.Duration
		for _, stream := range []bool{false, true} {
			r := newRig(t, "latency: 100ms, prompt_delay: 40ms, token_delay: "+delay)
			r.ask(0, Attempt{Request: policies.Request{Stream: stream, PromptTokens: 2500}})
			r.finish()
			ends = append(ends, r.ended[0].Ended)
		}
		assert.Equal(t, ends[0], ends[1], delay)
		assert.Equal(t, delay == "20ms", ends[0] == 100*ms+100*ms+9*20*ms, delay)
	}
}

func TestMaxTokensIsReservedAndCutsTheResponse(t *testing.T) {
	r := newRig(t, "token_delay: 1ms, price: {input: 1e6, output: 2e6}, rate_limit: {tokens: 1300/m}")
	short := r.ask(0, Attempt{Request: policies.Request{MaxTokens: 4}})
	roomy := r.ask(0, Attempt{Request: policies.Request{MaxTokens: 1000}})
	r.send(0) // 110 tokens, and 96 are left
	assert.Equal(t, []string{"ok at 3ms", "ok at 9ms", "429 at 0s"}, r.finish())
	assert.Equal(t, []bool{true, false}, []bool{short.Cut(), roomy.Cut()})
	assert.Equal(t, []float64{108, 120}, []float64{r.ended[1].Cost, r.ended[2].Cost})
}

func TestAnUpstreamDrawsOneLengthForEachCall(t *testing.T) {
	r := newRig(t, "output_tokens: {min: 100, max: 9000}")
	first, other := r.send(0), r.send(0)
	again := r.ask(0, Attempt{Origin: first.Origin})
	assert.Equal(t, first.Request.OutputTokens, again.Request.OutputTokens)
	assert.NotEqual(t, first.Request.OutputTokens, other.Request.OutputTokens)
	assert.GreaterOrEqual(t, first.Request.OutputTokens, int64(100))
}

func TestPricesInEachForm(t *testing.T) {
	read := func(text string) (Config, error) {
		node, err := conf.Parse("test", []byte("price: "+text))
		require.NoError(t, err)
		var config Config
		err = conf.Bind(node, &config)
		return config, err
	}
	for text, want := range map[string]float64{
		"$3": 3300, "{input: 2, output: $8}": 2800, "{big: {input: 2, output: 8}, default: 1}": 2800, "{small: 9, default: {Input: 0, Output: 1}}": 100,
	} {
		config, err := read(text)
		require.NoError(t, err)
		assert.InDelta(t, want/1e6, config.Price.cost("big", 1000, 100), 1e-15, text)
		saved, err := json.Marshal(config.Price)
		require.NoError(t, err)
		again, err := read(string(saved))
		require.NoError(t, err)
		assert.Equal(t, config.Price, again.Price)
	}
	for text, want := range map[string]string{
		"{input: 2, output: 8, default: 1}": "mixes input and output", "{input: 2}": "output", "{input: 2, default: 1}": "unknown key", "{input: -2, output: 8}": "0 or more",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnImageCountsAsTheTransportCountsIt(t *testing.T) {
	var a Attempt
	a.ReadHTTP(aiapi.Chat, "", nil, []byte(`{"model":"m","max_tokens":2000,"messages":["`+strings.Repeat("A", 200_000)+`"]}`))
	assert.Equal(t, int64(1512+2000), a.Request.Tokens())
}

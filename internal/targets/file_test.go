package targets

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimitsOnAllTargetsTogether(t *testing.T) {
	full := &fileReader{List: &List{list: make([]Target, maxTargets)}}
	require.ErrorContains(t, full.parse(strings.NewReader("GET /")), "past the limit of 100000 targets")
	heavy := &fileReader{List: &List{}, bodies: maxAllBodies}
	require.ErrorContains(t, heavy.parse(strings.NewReader(`{"method":"PUT","url":"/","body":"YQ=="}`)), "768 MiB for all")
}

// FuzzTargets checks that whatever is accepted can be sent, and to no host but the one that it is addressed to.
func FuzzTargets(f *testing.F) {
	f.Add("GET http://h/a?b\nA: b\n# c\nPOST //x\n@b")
	f.Add(`{"method":"PUT","url":"http://h","header":{"Host":["b"]},"body":"YQ=="}`)
	folder, err := os.OpenRoot(f.TempDir())
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, folder.Close()) })
	f.Add(fmt.Sprintf(batchLine, 1, "hello"))
	f.Fuzz(func(t *testing.T, text string) {
		r := &fileReader{List: &List{}, folder: folder}
		_ = r.parse(strings.NewReader(text)) // those before a mistake count too
		for _, target := range r.list {
			request, err := http.NewRequest(target.Method, "http://127.0.0.1:1"+target.URI, nil)
			require.NoError(t, err)
			require.Equal(t, "127.0.0.1:1", request.URL.Host)
			require.NoError(t, checkHeader(target.Header))
		}
	})
}

const batchLine = `{"custom_id":"r-%d","method":"POST","url":"/v1/chat/completions","body":{"model":"m","max_tokens":9,"messages":[{"role":"user","content":%q}]}}` + "\n"

func TestALineOfABatchFileIsATarget(t *testing.T) {
	r := &fileReader{List: &List{}}
	require.NoError(t, r.parse(strings.NewReader(fmt.Sprintf(batchLine+batchLine, 1, strings.Repeat("word ", 100), 2, strings.Repeat("word ", 30_000)))))
	r.computeSizes()
	first, second := r.For(0), r.For(1)
	require.Equal(t, "application/json", second.Header.Get("Content-Type"))
	require.True(t, strings.HasPrefix(string(first.body), `{"model":"m",`))
	require.Greater(t, second.Request.PromptTokens, 100*first.Request.PromptTokens)
	require.Equal(t, []Size{{Share: 1, MeanPrompt: float64(first.Request.PromptTokens+second.Request.PromptTokens) / 2, MaxTokens: 9}}, r.Sizes())
	require.ErrorContains(t, r.parse(strings.NewReader(strings.Repeat("x", maxLine+1))), "over the limit of 8 MiB")
}

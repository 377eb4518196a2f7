package mockrun

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheKeysOfAProxiedAPIAreKept(t *testing.T) {
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	own := []string{"OPENAI_API_KEY=own", "ANTHROPIC_API_KEY=own"}
	for _, c := range []struct {
		keys              string
		environ           []string
		openAI, anthropic string
	}{
		{"api: openai", own, "own", standInKey},
		{"api: anthropic", own, standInKey, "own"},
		{"api: plain", own, standInKey, standInKey},
		{"api: openai", nil, standInKey, standInKey},
		{"api: anthropic", []string{"ANTHROPIC_AUTH_TOKEN=own"}, standInKey, ""},
		{"api_key: stated", own, "stated", "stated"},
	} {
		m, err := Start(parse(t, upstream("proxy: '"+service.URL+"', "+c.keys)), Options{}, DefaultLimits)
		require.NoError(t, err)
		last := map[string]string{}
		for _, variable := range m.Environ(c.environ) {
			name, value, _ := strings.Cut(variable, "=")
			last[name] = value
		}
		m.close()
		assert.Equal(t, []string{c.openAI, c.anthropic}, []string{last["OPENAI_API_KEY"], last["ANTHROPIC_API_KEY"]}, c.keys)
	}
}

func TestAResetDoesNotRenewTheLimitOnForwarding(t *testing.T) {
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	m, err := Start(parse(t, upstream("proxy: '"+service.URL+"'")), Options{MaxForwarded: 1}, DefaultLimits)
	require.NoError(t, err)
	v := virtual{Mock: m, timeout: DefaultLimits.Request}
	assert.Equal(t, http.StatusNotFound, v.send("first"))
	m.Reset()
	assert.Equal(t, http.StatusServiceUnavailable, v.send("second"))
	results, err := m.Stop()
	require.NoError(t, err)
	assert.False(t, results.Scenarios[0].Valid)
}

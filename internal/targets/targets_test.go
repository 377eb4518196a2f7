package targets_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

const (
	targetsScenario = "duration: 1s\nload: {rate: 1/s, targets: t.txt}\nupstreams: {primary: {api: plain}}\npolicies: {p: []}\n"
	chatBody        = `{"model":"big","max_tokens":7,"stream":true,"messages":[]}`
)

// openWithTargets reads s.yaml from a new folder that holds the files.
func openWithTargets(t *testing.T, files map[string]string, set ...string) (*scenarios.Scenario, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("outside.txt", []byte("GET /hunter2\n"), 0o600))
	if files["s.yaml"] == "" {
		files["s.yaml"] = targetsScenario
	}
	for name, text := range files {
		path := filepath.Join("suite", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if to, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(to, path))
			continue
		}
		here, err := os.Getwd()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "$HERE", here)), 0o600))
	}
	selection, err := scenarios.Open([]string{filepath.Join("suite", "s.yaml")}, scenarios.Options{Set: set})
	if err != nil {
		return nil, err
	}
	return selection.Scenarios[0], nil
}

func requestLines(s *scenarios.Scenario) (lines []string) {
	for i := range s.Load.Targets.Len() {
		target := s.Load.Targets.For(uint64(i))
		lines = append(lines, target.Method+" "+target.URI)
	}
	return lines
}

func TestTargetsLoseNoRequest(t *testing.T) {
	for name, text := range map[string]string{
		"a comment between":   "GET http://h/a\n# next\nPUT http://h/b?x=1\n",
		"after a header":      "GET http://h/a\nX-A: 1\nPUT http://h/b?x=1#part",
		"CRLF and a BOM":      "\ufeffGET /a\r\n\r\nPUT https://h:1/b?x=1\r\n",
		"JSON with no ending": `{"method":"GET","url":"http://h/a"}` + "\n\n" + `{"method":"PUT","url":"http://h/b?x=1"}`,
	} {
		t.Run(name, func(t *testing.T) {
			s, err := openWithTargets(t, map[string]string{"t.txt": text})
			require.NoError(t, err)
			assert.Equal(t, []string{"GET /a", "PUT /b?x=1"}, requestLines(s))
			assert.Equal(t, "/b?x=1", s.Load.Targets.For(5).URI)
		})
	}
}

func TestTargetsAreReadAsTheMockReadsThem(t *testing.T) {
	s, err := openWithTargets(t, map[string]string{
		"s.yaml":     strings.Replace(targetsScenario, "t.txt", "sub/t.txt", 1),
		"sub/t.txt":  "POST /a\nauthorization: Bearer k\nContent-Length: 1\nX-Drover-Call: 9\n# why\n@b.json\nPOST /b\n@$HERE/suite/sub/b.json",
		"sub/b.json": chatBody,
	})
	require.NoError(t, err)
	first := s.Load.Targets.For(0)
	assert.Equal(t, http.Header{"Authorization": {"Bearer k"}}, first.Header)
	assert.Equal(t, policies.Request{Model: "big", Stream: true, PromptTokens: 15, MaxTokens: 7}, first.Request)
	assert.Equal(t, first.Request, s.Load.Targets.For(1).Request)
	assert.InDelta(t, 6, s.StreamedChunks(), 0)
	body, err := first.Body("small")
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(chatBody, "big", "small", 1), string(body))
}

func TestBadTargetsAreRefusedWithoutBeingQuoted(t *testing.T) {
	with := func(old, replacement string) string { return strings.Replace(targetsScenario, old, replacement, 1) }
	openAI := with("plain", "openai")
	for name, c := range map[string]struct{ scenario, targets, want string }{
		"empty":             {"", "# nothing\n", "holds no targets"},
		"missing":           {with("t.txt", "$HERE/suite/no.txt"), "", `s.yaml:2: load.targets = "no.txt": cannot be read`},
		"no method":         {"", "GET /a\n\nhttp://h/hunter2\n", "t.txt:3: expected a method"},
		"bad URL":           {"", "GET hunter2\n", "t.txt:1: expected a method"},
		"a version":         {"", "\nGET /hunter2 HTTP/1.1\nA: b\n", "t.txt:2: its URL"},
		"a password":        {"", "GET http://me:hunter2@h/\n", "t.txt:1: its URL holds a user"},
		"bad header":        {"", "GET /a\nA: b\nAuthorization hunter2\n", "t.txt:3: expected a header"},
		"small letters":     {"", "GET /a\nget http://h/hunter2\n", "t.txt:2: expected a header"},
		"inline body":       {"", "POST /a\n{\"a\":\"hunter2\"}\n", "t.txt:2: a body cannot stand here"},
		"long line":         {"", "GET /a\nA: " + strings.Repeat("hunter2", 10_000), "t.txt:2: its URL and headers are over"},
		"JSON not base64":   {"", `{"method":"POST","url":"/","body":"hunter2!"}`, "t.txt:1: expected one JSON object"},
		"JSON unknown key":  {"", `{"method":"GET","url":"/","headers":{"A":["hunter2"]}}`, "t.txt:1: expected one JSON object"},
		"JSON line break":   {"", `{"method":"GET","url":"/","header":{"A":["hunter2\r\nB: c"]}}`, "t.txt:1: has a header"},
		"CONNECT":           {"", "CONNECT http://h:1/\n", "t.txt:1: its method"},
		"body missing":      {"", "POST /a\n@$HERE/suite/no.json\n", "t.txt:2: its body file cannot be read"},
		"body above":        {"", "POST /a\n@../outside.txt\n", "t.txt:2: its body file is outside"},
		"body absolute":     {"", "POST /a\n  @$HERE/outside.txt\n", "t.txt:2: its body file is outside"},
		"body linked":       {"", "POST /a\n@link\n", "t.txt:2: its body file is hidden or behind a link"},
		"body hidden":       {"", "POST /a\n@.keys/a\n", "t.txt:2: its body file is hidden"},
		"body a folder":     {"", "POST /a\n@sub\n", "t.txt:2: its body file is not a regular file"},
		"targets above":     {with("t.txt", "../outside.txt"), "", "is outside the scenario's folder"},
		"model twice":       {"", "POST /a\n@sub/twice\n", `t.txt:1: its body has the key "model" twice`},
		"another path":      {openAI, "POST /v1/chat/completions\n@chat\nPOST /hunter2\n@chat", "t.txt:3: the upstream \"primary\" serves only POST /v1/chat/completions"},
		"not a chat":        {openAI, "POST /v1/chat/completions\n", "t.txt:1: the upstream \"primary\" would answer 400"},
		"HEAD, body faults": {with("api: plain", "api: plain, faults: {kind: malformed}"), "HEAD /\n", "which HEAD does not get"},
		"beside a request":  {with("t.txt", "t.txt, request: {stream: true}"), "GET /\n", "is read from each of the targets"},
		"stream, conflicts": {with("api: plain", "api: plain, conflicts: true"), "POST /\n@chat\n", "a stream has begun"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := openWithTargets(t, map[string]string{
				"s.yaml": c.scenario, "t.txt": c.targets, "chat": chatBody,
				"link": "-> ../outside.txt", ".keys/a": "hunter2", "sub/twice": `{"model":"a","model":"hunter2"}`,
			})
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hunter2")
			assert.NotContains(t, err.Error(), os.TempDir())
		})
	}
}

func TestTargetsHaveLimits(t *testing.T) {
	_, err := openWithTargets(t, map[string]string{"t.txt": "POST /\n@big", "big": strings.Repeat("a", 4<<20+1)})
	require.ErrorContains(t, err, "t.txt:2: its body file is over the limit of 4 MiB")
	_, err = openWithTargets(t, map[string]string{"t.txt": "GET /\n" + strings.Repeat("A: b\n", 101)})
	require.ErrorContains(t, err, "t.txt:102: its URL and headers are over")
}

func TestAFlagMayNameTargetsAnywhere(t *testing.T) {
	s, err := openWithTargets(t, map[string]string{}, "load.targets=outside.txt", "load.request.stream=true")
	require.NoError(t, err)
	assert.Equal(t, []string{"GET /hunter2"}, requestLines(s))
}

func TestSavedTargetsShowNothingButChange(t *testing.T) {
	seen := map[string]bool{}
	for _, text := range []string{"GET /", "PUT /", "GET /?hunter2", "GET /\nA: hunter2", "GET /\nA: hunter3", "GET /\n@a", "GET /\n@b", "GET /\nGET /"} {
		s, err := openWithTargets(t, map[string]string{"t.txt": text, "a": "hunter2", "b": "hunter3"})
		require.NoError(t, err)
		saved, err := json.Marshal(s)
		require.NoError(t, err)
		assert.NotContains(t, string(saved), "hunter")
		assert.False(t, seen[string(saved)], text)
		seen[string(saved)] = true
	}
}

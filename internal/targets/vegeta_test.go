package targets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"
)

func TestTargetsAreReadAsVegetaReadsThem(t *testing.T) {
	for _, text := range []string{
		"GET http://localhost/a?b=c", "PUT /a\nX-One: a:b\nX-One:  c \nX-Two :d", "GET\t/a", "GET a", "GET  /a",
		"GET /a\nX-One:", "GET /a\n: b", "GET /a\nX-One",
		`{"method": "POST", "url": "http://localhost/a", "header": {"X-One": ["a", "b"]}, "body": "aGk="}`,
		`{"method": "GET", "url": "/a", "header": null, "body": null}`, `{"url": "/a"}`, `{"method": "GET"}`,
		`{"method": "GET", "url": "/a", "body": "?"}`, `{"method": "GET", "url": "/a"} x`,
	} {
		newTargeter := vegeta.NewHTTPTargeter
		if text[0] == '{' {
			newTargeter = vegeta.NewJSONTargeter
		}
		var want vegeta.Target
		reader := fileReader{List: new(List)}
		err := reader.parse(strings.NewReader(text))
		if newTargeter(strings.NewReader(text+"\n"), nil, nil).Decode(&want) != nil {
			assert.Error(t, err, text)
			continue
		}
		require.NoError(t, err, text)
		got := reader.For(0)
		assert.True(t, want.Equal(&vegeta.Target{Method: got.Method, URL: want.URL, Header: got.Header, Body: got.body}), text)
		assert.Equal(t, strings.TrimPrefix(want.URL, "http://localhost"), got.URI)
	}
}

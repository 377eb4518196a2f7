package targets

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimitsOnAllTargetsTogether(t *testing.T) {
	full := &fileReader{List: &List{list: make([]Target, maxTargets)}}
	require.ErrorContains(t, full.parse([]byte("GET /")), "past the limit of 100000 targets")
	heavy := &fileReader{List: &List{}, bodies: maxAllBodies}
	require.ErrorContains(t, heavy.parse([]byte(`{"method":"PUT","url":"/","body":"YQ=="}`)), "128 MiB for all")
}

// FuzzTargets checks that whatever is accepted can be sent, and to no host but the one that it is addressed to.
func FuzzTargets(f *testing.F) {
	f.Add("GET http://h/a?b\nA: b\n# c\nPOST //x\n@b")
	f.Add(`{"method":"PUT","url":"http://h","header":{"Host":["b"]},"body":"YQ=="}`)
	folder, err := os.OpenRoot(f.TempDir())
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, folder.Close()) })
	f.Fuzz(func(t *testing.T, text string) {
		r := &fileReader{List: &List{}, folder: folder}
		_ = r.parse([]byte(text)) // those before a mistake count too
		for _, target := range r.list {
			request, err := http.NewRequest(target.Method, "http://127.0.0.1:1"+target.URI, nil)
			require.NoError(t, err)
			require.Equal(t, "127.0.0.1:1", request.URL.Host)
			require.NoError(t, checkHeader(target.Header))
		}
	})
}

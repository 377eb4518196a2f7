package cmdline

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyCredentialsAreRedacted(t *testing.T) {
	for _, change := range []string{
		"auth-service.retry.max_retries=2", "policies.monkey=[retry: {}]", "upstreams.auth={latency: 1s}",
		"load.classes.key-accounts.share=10%", "description=the auth key rotates", "upstreams.a.faults.1.headers.retry-after=2",
	} {
		assert.Equal(t, change, Setting(change))
	}
	for _, change := range []string{
		"upstreams.a.api_key=hunter2", "upstreams.a.API-Key = hunter2", "upstreams.a={latency: 1s, api_key: hunter2}",
		"upstreams.a.faults=[{status: 503, headers: {Set-Cookie: hunter2}}]", "upstreams.a.faults.1.headers.x-api-key=hunter2",
	} {
		assert.NotContains(t, Setting(change), "hunter2")
	}
	assert.Contains(t, Setting("upstreams.a={latency: 1s, api_key: hunter2}"), `"latency":"1s"`)
}

func TestPathsWorkFromTheWorkingFolder(t *testing.T) {
	folder, other := t.TempDir(), filepath.Join(t.TempDir(), "s.yaml")
	t.Chdir(folder)
	assert.Equal(t, "deep/s.yaml", Path(filepath.Join(folder, "deep", "s.yaml")))
	assert.Equal(t, "../s.yaml", Path("../s.yaml"))
	assert.Equal(t, "./-s.yaml", Path("-s.yaml"))
	assert.Equal(t, filepath.ToSlash(other), Path(other))
}

package product

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/drover/drover"

func TestTheBinaryNamesItsCommitAndNeedsNoCheckout(t *testing.T) {
	bin := t.TempDir()
	run(t, repository, "go", "build", "-buildvcs=true", "-o", bin, "./cmd/drover")
	drover, commit := filepath.Join(bin, "drover"), run(t, repository, "git", "rev-parse", "HEAD")
	assert.Contains(t, run(t, t.TempDir(), drover, "version"), commit[:12])
	assert.Contains(t, run(t, t.TempDir(), drover, "run", "thundering-herd", "--engine", "sim"), "PASSED")
}

// newModule returns a folder with a module of a user's, which depends on this checkout.
func newModule(t *testing.T) string {
	t.Helper()
	checkout, err := filepath.Abs(repository)
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(checkout, "go.sum"))
	require.NoError(t, err)
	folder := t.TempDir()
	goMod := "module example.com/service\n\ngo 1.26.0\n\nrequire " + module + " v0.0.0\n\nreplace " + module + " => " + checkout + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go.mod"), []byte(goMod), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go.sum"), sums, 0o600))
	return folder
}

func TestCodeWrittenFromTheReleasedManualStillWorks(t *testing.T) {
	consumer := newModule(t)
	require.NoError(t, os.CopyFS(consumer, os.DirFS("testdata/consumer")))
	assert.Contains(t, run(t, consumer, "go", "test", "-mod=mod", "-v", "."), "--- PASS: TestTheMockFromGo")
}

func TestAServiceThatImportsPoliciesGetsNoHarness(t *testing.T) {
	service := newModule(t)
	const program = `package main

import (
	"fmt"

	"` + module + `/policies"
)

func main() {
	_, err := policies.NewTransport(policies.Policy{policies.NewRetry(), policies.NewBreaker()}, policies.TransportConfig{})
	fmt.Print(err)
}`
	require.NoError(t, os.WriteFile(filepath.Join(service, "main.go"), []byte(program), 0o600))
	run(t, service, "go", "build", "-mod=mod", "-o", "service", ".")
	assert.Equal(t, "<nil>", run(t, service, "./service"))

	linked := run(t, service, "go", "version", "-m", "service")
	require.Contains(t, linked, module)
	for _, harness := range strings.Fields("vegeta gorilla tablewriter gonum cobra hdrhistogram mpb jsonschema") {
		assert.NotContains(t, linked, harness)
	}
}

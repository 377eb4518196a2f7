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

func TestAServiceThatImportsPoliciesGetsNoHarness(t *testing.T) {
	checkout, err := filepath.Abs(repository)
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(checkout, "go.sum"))
	require.NoError(t, err)
	service := t.TempDir()
	for name, text := range map[string]string{
		"go.mod": "module example.com/service\n\ngo 1.26.0\n\nrequire " + module + " v0.0.0\n\nreplace " + module + " => " + checkout + "\n",
		"go.sum": string(sums),
		"main.go": `package main

import (
	"fmt"

	"` + module + `/policies"
)

func main() {
	_, err := policies.NewTransport(policies.Policy{policies.NewRetry(), policies.NewBreaker()}, policies.TransportConfig{})
	fmt.Print(err)
}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(service, name), []byte(text), 0o600))
	}
	run(t, service, "go", "build", "-mod=mod", "-o", "service", ".")
	assert.Equal(t, "<nil>", run(t, service, "./service"))

	linked := run(t, service, "go", "version", "-m", "service")
	require.Contains(t, linked, module)
	for _, harness := range strings.Fields("vegeta gorilla tablewriter gonum cobra hdrhistogram mpb jsonschema") {
		assert.NotContains(t, linked, harness)
	}
}

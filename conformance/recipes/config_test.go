package recipes

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGitHubWorkflowForAConfiguration(t *testing.T) {
	w := readRecipe[workflow](t, "github/drover-config.yml")[0]
	example, err := os.ReadFile("../../docs/examples/orders.yaml")
	require.NoError(t, err)
	three := string(example)
	one, eager := strings.Replace(three, "attempts: 3", "attempts: 1", 1), strings.Replace(three, "perTryTimeout: 1s", "perTryTimeout: 1ms", 1)
	for name, change := range map[string]struct {
		onMain, changed string
		run, compare    int
		says            string
	}{
		"nothing":              {three, three, 0, 0, "NO REGRESSION"},
		"a regression":         {three, one, 0, 1, "success_rate"},
		"a failed expectation": {three, eager, 1, 1, "amplification"},
		"a new file":           {"", three, 0, 0, "no configuration to compare with"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckoutOf(t, w.Env["CONFIG"], change.onMain, change.changed)
			errors := strings.Replace(scenario(0), "upstreams: {primary: {", "upstreams: {primary: {latency: 20ms, ", 1)
			require.Zero(t, c.shell(`mkdir resilience && echo "$TEXT" > resilience/errors.yaml`, map[string]string{"TEXT": errors}), c.output)
			require.Equal(t, []int{change.run, change.compare}, w.run(c, "drover"), c.output)
			assert.Contains(t, c.read("summary.md"), "| orders")
			assert.Contains(t, c.read("summary.md"), "Read as Istio configuration")
			assert.Contains(t, c.read("summary.md"), change.says)
		})
	}
}

package tunespec

import (
	"strings"

	"github.com/drover/drover/internal/conf"
)

// IsScenarioValue reports whether a path names a value of the scenario, such as load.clients, and not a setting of the policy.
func IsScenarioValue(path string) bool {
	first, _, _ := strings.Cut(conf.Fold(path), ".")
	return first == "load" || first == "upstreams"
}

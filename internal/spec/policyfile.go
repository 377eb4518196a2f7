package spec

import (
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/system"
)

// PolicyFile is one set of settings to run against many scenarios, as --policies takes it.
type PolicyFile struct {
	Description string                    `json:"description"`
	Policies    conf.Named[system.Policy] `json:"policies" required:"true"`
	Expect      conf.Named[[]string]      `json:"expect"`
	// ExpectIn replaces, in one scenario, the expectations of the policies that it lists.
	ExpectIn conf.Named[conf.Named[[]string]] `json:"expect_in"`
}

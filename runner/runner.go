// Package runner runs scenarios from a Go program. In a test, package drovertest is shorter.
package runner

import (
	"context"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

// Options say how scenarios are run. The zero value runs each in its own default engine.
type Options struct {
	// Engine is scenarios.Live, scenarios.Sim or scenarios.Both.
	Engine scenarios.Engine
	// AllowRemote lets load go to, and upstreams listen on, addresses other than loopback.
	AllowRemote bool
	// MaxForwarded is the most requests that proxy upstreams may forward in all, or 0 for no limit. With AllowRemote, a proxy needs one.
	MaxForwarded int64
}

// Run runs each policy of each selected scenario, and judges the expectations. If ctx ends first,
// it returns what has finished, marked partial. An error means that there are no results.
func Run(ctx context.Context, selection *scenarios.Selection, options Options) (*reports.Results, error) {
	return harness.Run(ctx, selection, harness.Options{Engine: options.Engine, AllowRemote: options.AllowRemote, MaxForwarded: options.MaxForwarded})
}

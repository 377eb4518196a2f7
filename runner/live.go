package runner

import (
	"context"
	"errors"

	"github.com/drover/drover/scenarios"
)

func checkAddresses(*scenarios.Scenario, bool) error { return nil }

func runLive(context.Context, *entry) error {
	return errors.New("this build has the simulator only; use --engine sim")
}

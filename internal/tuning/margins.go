package tuning

import (
	"context"
	"fmt"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/margins"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tuning/report"
)

// addMargins finds the margins of the baseline and the winner in the whole of the first scenario, on one seed.
// They inform and decide nothing, so a failure to find them is only a note.
func (t *tuner) addMargins(ctx context.Context, result *report.Result) {
	s := t.goals[0].Scenario
	options := margins.Options{Runs: 1, EdgeOnly: true, Upstream: stressedUpstream(s, t.baseline)}
	found, err := margins.Find(ctx, s, conf.Named[system.Policy]{{Name: t.name, Value: t.baseline}}, options)
	t.advance(0.5)
	if err == nil && !result.Unchanged {
		s, _ = s.With(result.Winner.Set...) // the winner has been run with these
		tuned, tunedErr := margins.Find(ctx, s, conf.Named[system.Policy]{{Name: result.Winner.Name, Value: result.Winner.Layers}}, options)
		err = tunedErr
		if err == nil {
			found.Policies = append(found.Policies, tuned.Policies...)
		}
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("The margins could not be found: %s.", err))
		return
	}
	for _, policy := range found.Policies {
		for _, margin := range policy.Details {
			result.Steps += margin.Steps
			// The commands would name a policy that is in no file yet.
			if margin.Failure != nil && policy.Name != t.name {
				margin.Failure.Command, margin.Failure.PassingCommand = "", ""
			}
		}
	}
	result.Margins = found
}

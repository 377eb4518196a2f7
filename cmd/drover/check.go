package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

func newCheck() *cobra.Command {
	choice := selection{options: scenarios.Options{AnyUse: true}}
	cmd := &cobra.Command{
		Use:   "check SCENARIO... | FILE...",
		Short: "Validate scenarios and review their policies, without running them",
		Long: `Validate scenarios without running them. For each policy it prints the most attempts and
the longest wait that one call can come to, and warns of settings that cannot work. Where
upstreams call others, it also prints the most attempts that one call can cause at each. It
simulates a small sample of a large load, to warn of a run that would not fit in memory.

Given the configuration of Istio, Envoy, resilience4j or LiteLLM, it prints each policy in it
as layers, with what is assumed, what is not modelled, and the hazards.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			files, err := configurationIn(names)
			if err != nil {
				return err
			}
			if files != nil {
				return checkConfiguration(cmd, files, choice.options)
			}
			selected, err := choice.open(cmd, names)
			if piped, ok := errors.AsType[*imported.NotAScenarioError](err); ok && slices.Equal(names, piped.Files.Paths()) {
				return checkConfiguration(cmd, piped.Files, choice.options)
			}
			if err != nil {
				return err
			}
			return blocks.Write(cmd.OutOrStdout(), reports.Table, func(blocks.Medium) *blocks.Document { return checkReport(cmd.Context(), selected) })
		},
	}
	choice.addFlags(cmd)
	return cmd
}

func checkReport(ctx context.Context, selected *scenarios.Selection) *blocks.Document {
	report := &blocks.Document{}
	var layers []*imported.Layer
	for _, scenario := range selected.Scenarios {
		outline := blocks.Outline{Text: scenario.Name + ": ok"}
		switch {
		case len(scenario.Policies) == 0:
			outline.Text += ` for "drover mock"; "drover run" needs a load and policies`
		case scenario.NeedsService():
			outline.Text += ` for "drover run --service"; without that it needs policies`
		}
		for _, policy := range scenario.Policies {
			review := scenario.Review(policy.Value)
			line := worstCase(policy.Name, review)
			for _, hop := range scenario.ReviewHops(policy.Value) {
				line.Under = append(line.Under, worstCase(hop.From+" → "+hop.To, hop.Review))
			}
			if len(scenario.Services()) > 0 {
				line.Under = append(line.Under, blocks.Outline{Text: worstInSystem(scenario.MostAttempts(policy.Value))})
			}
			for _, warning := range review.Warnings {
				line.Under = append(line.Under, blocks.Outline{Text: fmt.Sprint("warning: ", warning)})
			}
			if warning := harness.Foresee(ctx, scenario, policy.Value, memory.Limit()); warning != "" {
				line.Under = append(line.Under, blocks.Outline{Text: "warning: " + warning})
			}
			for _, layer := range imported.InSystem(policy.Value) {
				layers, line.Under = append(layers, layer), append(line.Under, readingOutline(layer)...)
			}
			outline.Under = append(outline.Under, line)
		}
		report.Body = append(report.Body, outline)
	}
	for _, outline := range wholeFiles(layers) {
		report.Body = append(report.Body, outline)
	}
	for _, skipped := range selected.Skipped {
		report.Body = append(report.Body, blocks.Outline{Text: skipped.Name + ": skipped, as " + skipped.Reason})
	}
	return report
}

func worstCase(name string, review policies.Review) blocks.Outline {
	return blocks.Outline{Text: fmt.Sprintf("%s: %s; %s", name, worstAttempts(review.Attempts), worstWait(review))}
}

func worstAttempts(most int64) string {
	switch most {
	case policies.Unbounded:
		return "no limit on attempts"
	case 1:
		return "at most 1 attempt"
	}
	return fmt.Sprintf("at most %d attempts", most)
}

func worstInSystem(total int64, each conf.Named[int64]) string {
	counts := slicex.Map(each, func(most conf.Entry[int64]) string {
		if most.Value == policies.Unbounded {
			return "no limit at " + most.Name
		}
		return fmt.Sprintf("%d at %s", most.Value, most.Name)
	})
	return fmt.Sprintf("in the whole system, %s for one call: %s", worstAttempts(total), strings.Join(counts, ", "))
}

func worstWait(review policies.Review) string {
	rounded := func(length time.Duration) units.Duration { return units.Duration(length.Round(time.Millisecond)) }
	switch {
	case review.Wait < policies.Forever && review.HintedWait > review.Wait && review.HintedWait < policies.Forever:
		return fmt.Sprintf("a call waits at most %s, or %s if told to by Retry-After", rounded(review.Wait), rounded(review.HintedWait))
	case review.Wait < policies.Forever:
		return fmt.Sprintf("a call waits at most %s", rounded(review.Wait))
	case review.Backoff > 0 && review.Backoff < policies.Forever:
		return fmt.Sprintf("backs off for up to %s, and no timeout bounds the wait", rounded(review.Backoff))
	}
	return "no timeout bounds the wait"
}

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwarp"
	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

func newList() *cobra.Command {
	return &cobra.Command{
		Use:       "list [NAME]",
		Short:     "List the built-in scenarios and presets, or show one",
		Example:   "  drover list\n  drover list openai-python\n  drover list presets\n  drover list thundering-herd",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: listable(),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return listAll(cmd.OutOrStdout())
			}
			return show(cmd.OutOrStdout(), strings.ToLower(names[0]))
		},
	}
}

const everyPreset = "presets"

func listable() []string {
	names := append(scenarios.BuiltinNames(), everyPreset)
	for _, preset := range policies.Presets() {
		names = append(names, preset.Name)
	}
	return names
}

func listAll(w io.Writer) error {
	selected, err := scenarios.Open([]string{"all"}, scenarios.Options{})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "Scenarios (drover run NAME)")
	for _, scenario := range selected.Scenarios {
		description := scenario.Description
		if scenario.DefaultEngine() == scenarios.Sim {
			description += " (simulator)"
		}
		listEntry(w, scenario.Name, description)
	}
	fmt.Fprintln(w, "\nPresets (the layer \"preset: NAME\")")
	for _, preset := range policies.Presets() {
		listEntry(w, preset.Name, preset.Description)
	}
	fmt.Fprintln(w, "\n\"drover list NAME\" shows a scenario's file or a preset's layers.")
	return nil
}

func listEntry(w io.Writer, name, description string) {
	const nameWidth, textWidth = 24, 72
	lines, _ := twwarp.WrapString(strings.Join(strings.Fields(description), " "), textWidth)
	for _, line := range lines {
		fmt.Fprintf(w, "  %-*s %s\n", nameWidth, name, line)
		name = ""
	}
}

func show(w io.Writer, name string) error {
	if text, ok := scenarios.BuiltinText(name); ok {
		_, err := w.Write(text)
		return err
	}
	presets := slices.DeleteFunc(slices.Clone(policies.Presets()), func(p policies.PresetInfo) bool { return name != p.Name && name != everyPreset })
	if len(presets) == 0 {
		return fmt.Errorf("%q is not a built-in scenario or a preset; %s", name, conf.Suggest(name, listable()))
	}
	for _, preset := range presets {
		layers, err := conf.YAML(conf.Named[policies.Policy]{{Name: preset.Name, Value: preset.Policy.Expand()}})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "# %s\n%s", preset.Description, layers)
	}
	return nil
}

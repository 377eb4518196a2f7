package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/override"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

// configurationIn reads the named files and folders together if they are another program's. It returns nil for scenarios.
func configurationIn(names []string) (*imported.Files, error) {
	// A pipe is left to the reader of scenarios, since it can be read only once.
	notStored := func(name string) bool {
		info, err := os.Stat(name)
		return err != nil || !info.IsDir() && !info.Mode().IsRegular()
	}
	if len(names) == 0 || slices.ContainsFunc(names, notStored) {
		return nil, nil
	}
	return imported.DetectAll(names, append(conf.Keys(reflect.TypeFor[spec.Scenario]()), "format"))
}

func checkConfiguration(cmd *cobra.Command, files *imported.Files, options scenarios.Options) error {
	if options.PoliciesFile != "" {
		return errors.New("--policies goes with scenarios; to check files together, name them all")
	}
	all, err := policiesIn(files, options)
	if err != nil {
		return err
	}
	outline := blocks.Outline{Text: fmt.Sprintf("%s: %s configuration", strings.Join(files.Paths(), ", "), files.Format.Name)}
	var layers []*imported.Layer
	for _, policy := range all {
		review := policy.Value.Client.Review(policies.Facts{})
		line := worstCase(policy.Name, review)
		line.Under = []blocks.Outline{{Text: "layers, outermost first:", Under: slicex.Map(policy.Value.Client.Expand(), layerOutline)}}
		for _, layer := range imported.InSystem(policy.Value) {
			layers, line.Under = append(layers, layer), append(line.Under, readingOutline(layer)...)
			if keys := layer.Policy().Keys; len(keys) > 0 {
				line.Under = append(line.Under, blocks.Outline{Text: "keys for --set and --vary: " + strings.Join(slicex.Map(keys, func(key config.Key) string { return key.Path }), ", ")})
			}
		}
		for _, warning := range review.Warnings {
			line.Under = append(line.Under, blocks.Outline{Text: fmt.Sprint("warning: ", warning)})
		}
		outline.Under = append(outline.Under, line)
	}
	outline.Under = append(outline.Under, wholeFiles(layers)...)
	report := &blocks.Document{Body: blocks.Group{outline, blocks.Paragraph(files.Format.Basis)}}
	return blocks.Write(cmd.OutOrStdout(), reports.Table, func(blocks.Medium) *blocks.Document { return report })
}

// policiesIn returns those that --policy selects, as --set changes them.
func policiesIn(files *imported.Files, options scenarios.Options) (all conf.Named[system.Policy], err error) {
	names, err := files.Names()
	if err != nil {
		return nil, err
	}
	for _, name := range options.Only {
		if !slicex.ContainsFold(names, name) {
			return nil, fmt.Errorf("--policy %q: unknown policy; %s", name, conf.Suggest(name, names))
		}
	}
	if len(options.Only) > 0 {
		names = options.Only
	}
	root, err := files.PolicyFile(files.Paths()[0], slicex.Unique(names))
	if err == nil {
		err = override.Apply(root, options.Set)
	}
	if err != nil {
		return nil, err
	}
	return all, conf.Bind(root.Child("policies"), &all)
}

func layerOutline(layer policies.Layer) blocks.Outline {
	return blocks.Outline{Text: imported.Describe(layer)}
}

func readingOutline(layer *imported.Layer) (lines []blocks.Outline) {
	policy := layer.Policy()
	for _, assumed := range policy.Assumptions {
		lines = append(lines, blocks.Outline{Text: "assumed: " + assumed.String()})
	}
	return append(lines, findingLines(config.Merge(&policy.Findings))...)
}

// wholeFiles lists what concerns the layers' files as a whole, once for all the policies. It is empty if nothing does.
func wholeFiles(layers []*imported.Layer) []blocks.Outline {
	readings := slicex.Unique(slicex.Map(layers, func(layer *imported.Layer) *config.Findings { return layer.Policy().FileFindings() }))
	lines := findingLines(config.Merge(readings...))
	if len(lines) == 0 {
		return nil
	}
	return []blocks.Outline{{Text: "in the configuration as a whole:", Under: lines}}
}

func findingLines(findings config.Findings) (lines []blocks.Outline) {
	for _, finding := range findings.NotModelled {
		lines = append(lines, blocks.Outline{Text: "not modelled: " + finding.String()})
	}
	for _, finding := range findings.Hazards {
		lines = append(lines, blocks.Outline{Text: "hazard: " + finding.String()})
	}
	return lines
}

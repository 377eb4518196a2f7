package scenarios

import (
	"errors"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/scenariofile"
	"github.com/drover/drover/reports/document"
)

// Selection is the scenarios that a command names.
type Selection struct {
	Scenarios []*Scenario
	Skipped   []Skipped
	Warnings  []string
	Options   Options // those that they were read with
}

// Skipped is a scenario that cannot be run with the given options.
type Skipped = document.Skipped

// Open reads scenarios, each named as a file, a folder, a built-in name, or "all" for every built-in one.
func Open(names []string, options Options) (*Selection, error) {
	documents, err := scenariofile.Finder{Builtins: builtins(), PoliciesFile: options.PoliciesFile, ReadFile: parseScenarioFile}.Read(names)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(options)
	if err != nil {
		return nil, err
	}
	selection, sources := &Selection{Options: options}, map[string]string{}
	var all []*Scenario
	for _, found := range documents {
		scenario, err := reader.read(found)
		unfit, isUnfit := errors.AsType[unfitError](err)
		if err != nil && !isUnfit {
			return nil, err
		}
		entries := []*Scenario{scenario}
		if !isUnfit {
			if entries, err = scenario.Entries(); err != nil {
				return nil, err
			}
		}
		for _, entry := range entries {
			if other, taken := sources[strings.ToLower(entry.Name)]; taken {
				return nil, entry.Locate(conf.Problem("name", "is also the name of %s; rename one, or run them apart", other))
			}
			sources[strings.ToLower(entry.Name)] = found.Root.Source
		}
		for _, warning := range scenario.replayed.Warnings {
			if !options.Serving {
				selection.Warnings = append(selection.Warnings, scenario.Name+": "+warning)
			}
		}
		all = append(all, scenario)
		if isUnfit {
			selection.Skipped = append(selection.Skipped, Skipped{Name: scenario.Name, Reason: unfit.reason})
			if len(selection.Skipped) == len(documents) {
				return nil, unfit.error
			}
		} else {
			selection.Scenarios = append(selection.Scenarios, entries...)
		}
	}
	warnings, err := reader.checkAllUsed(all)
	selection.Warnings = append(selection.Warnings, warnings...)
	return selection, err
}

// Parse reads one scenario from text. source names it in errors, and is its name if it states none.
func Parse(source string, text []byte, options Options) (*Scenario, error) {
	root, err := conf.Parse(source, text)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(options)
	if err != nil {
		return nil, err
	}
	scenario, err := reader.read(scenariofile.Document{Root: root, File: source})
	if err == nil {
		_, err = reader.checkAllUsed([]*Scenario{scenario})
	}
	return scenario, err
}

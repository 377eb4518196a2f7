package scenarios

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/wholefile"
)

// parseScenarioFile refuses another program's configuration, whose values may be secrets that a scenario's errors would quote.
func parseScenarioFile(path string) (*conf.Node, error) {
	text, err := conf.ReadAtMost(path, conf.MaxFileSize+1)
	if err != nil {
		return nil, err
	}
	files, err := imported.Detect(path, text, conf.Keys(reflect.TypeFor[spec.Scenario]()))
	_, malformed := errors.AsType[*conf.Error](err)
	switch {
	case files != nil:
		return nil, &imported.NotAScenarioError{Files: files}
	case malformed:
		return nil, err
	}
	return conf.Parse(path, text)
}

// parsePolicyFile parses a policies file, or makes one of another program's configuration.
// It reads the path once, since that may be a pipe.
func parsePolicyFile(path string, only []string) (*conf.Node, error) {
	if wholefile.IsFolder(path) {
		files, err := imported.Open(path)
		if err != nil {
			return nil, err
		}
		return policyFileOf(files, path, only)
	}
	text, err := conf.ReadAtMost(path, conf.MaxFileSize+1)
	if err != nil {
		return nil, err
	}
	files, err := imported.Detect(path, text, conf.Keys(reflect.TypeFor[spec.PolicyFile]()))
	switch {
	case err != nil:
		return nil, err
	case files != nil:
		return policyFileOf(files, path, only)
	}
	return conf.Parse(path, text)
}

// policyFileOf keeps only the selected policies if the files have more than a scenario can hold.
func policyFileOf(files *imported.Files, path string, only []string) (*conf.Node, error) {
	names, err := files.Names()
	if err != nil {
		return nil, err
	}
	count := len(names)
	if count > spec.MaxPolicies {
		names = slicex.Filter(names, func(name string) bool { return slicex.ContainsFold(only, name) })
		if len(names) == 0 {
			return nil, fmt.Errorf(`%s: has %d policies, and the most in one run is %d; pick some with --policy, from those that "drover check" lists`,
				path, count, spec.MaxPolicies)
		}
	}
	return files.PolicyFile(path, names)
}

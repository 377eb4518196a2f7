// Package version says which build of drover is running.
package version

import (
	"runtime/debug"
	"strings"
)

const module = "github.com/drover/drover"

// String returns the module's version, which names its commit. The go command
// stamps it in; a build without version control information is "devel".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return dependency.Version
		}
	}
	version := strings.Trim(info.Main.Version, "()")
	for _, setting := range info.Settings {
		// A tagged version does not hold the commit, as a pseudo-version does.
		if commit := setting.Value[:min(12, len(setting.Value))]; setting.Key == "vcs.revision" && !strings.Contains(version, commit) {
			version += " (" + commit + ")"
		}
	}
	if version == "" {
		return "devel"
	}
	return version
}

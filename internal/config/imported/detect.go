package imported

import (
	"errors"
	"regexp"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

var ownKey = regexp.MustCompile(`(?m)^(\x{feff}|\{? *")?(policies|upstreams|load|replay)"?\s*:|^\s*\{\s*"format"\s*:`)

// Detect reads the text of a file that may be drover's own, with the given keys at its top. If it is, Detect
// returns nil, and leaves any error to drover's reader, whose errors quote values.
func Detect(path string, text []byte, ownKeys []string) (*Files, error) {
	files, err := Parse(path, text)
	return files.unlessOwn(err, ownKeys)
}

// DetectAll is [Detect] for files and folders that are read together.
func DetectAll(paths, ownKeys []string) (*Files, error) {
	files, err := Open(paths...)
	return files.unlessOwn(err, ownKeys)
}

func (f *Files) unlessOwn(err error, ownKeys []string) (*Files, error) {
	switch {
	case err == nil:
		return f, nil
	case slices.ContainsFunc(f.paths, func(path string) bool { return ownKey.Match(f.texts[path]) }):
		return nil, nil
	case errors.Is(err, errUnknownFormat) && f.resembles(ownKeys):
		return nil, nil
	}
	return nil, err
}

// resembles reports whether the files are empty, or at least half of the keys at the top of one are the given ones or typos for them.
func (f *Files) resembles(keys []string) bool {
	empty := true
	for _, document := range f.documents {
		empty = empty && document.Root.Kind == conf.Null
		top := document.Root.Keys()
		if known := slicex.Count(top, func(key string) bool { return conf.Nearest(key, keys) != "" }); known > 0 && 2*known >= len(top) {
			return true
		}
	}
	return empty
}

// NotAScenarioError is for a configuration that was named as a scenario. It keeps what was read, since a pipe can be read only once.
type NotAScenarioError struct{ Files *Files }

func (e *NotAScenarioError) Error() string {
	return e.Files.paths[0] + ": is configuration for " + e.Files.Format.Name + ", not a scenario; name a scenario, and give this file with --policies"
}

// Package imported makes policies of a team's own configuration, whatever its format.
// It is the config layer, and it reads, changes and writes the files that the layer names.
package imported

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/scenariofile"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/wholefile"
)

// maxFiles bounds the files that are read together.
const maxFiles = 1000

// Files is files of one format, as they were when they were read.
type Files struct {
	Format *config.Format

	paths     []string
	texts     map[string][]byte // by path
	documents []config.Document

	readings sync.Map // what asWritten has returned, by the names of the upstreams
}

// Open reads files together. A folder stands for the YAML and JSON files in it. With an error it returns what it has read.
func Open(paths ...string) (*Files, error) {
	f := &Files{}
	for _, path := range paths {
		inside := []string{path}
		if wholefile.IsFolder(path) {
			var err error
			if inside, err = scenariofile.FilesIn(path); err != nil {
				return f, err
			}
		}
		if len(f.paths)+len(inside) > maxFiles {
			return f, fmt.Errorf("%s: more than %d files; name only those that are needed", path, maxFiles)
		}
		for _, path := range inside {
			text, err := conf.ReadAtMost(path, conf.MaxFileSize+1)
			if err == nil {
				err = f.add(path, text)
			}
			if err != nil {
				return f, err
			}
		}
	}
	return f, f.recognize(strings.Join(paths, ", "))
}

// Parse reads the text of one file.
func Parse(path string, text []byte) (*Files, error) {
	f := &Files{}
	if err := f.add(path, text); err != nil {
		return f, err
	}
	return f, f.recognize(path)
}

var (
	templateAction = regexp.MustCompile(`\{\{|\{%`)
	// YAML takes a password that starts with * for the name of an anchor, and quotes it.
	anchorName = regexp.MustCompile(`anchor '.*'`)
)

func (f *Files) add(path string, text []byte) error {
	if slices.Contains(f.paths, path) {
		return nil
	}
	if f.texts == nil {
		f.texts = map[string][]byte{}
	}
	f.paths, f.texts[path] = append(f.paths, path), text
	if strings.EqualFold(filepath.Ext(path), ".properties") {
		return &conf.Error{Source: path, Message: `a properties file is not read; copy its resilience4j lines into a .yml file, with ": " in place of "="`}
	}
	roots, err := conf.ParseAll(path, text)
	if problem, ok := errors.AsType[*conf.Error](err); ok {
		if at := templateAction.FindIndex(text); at != nil && len(text) <= conf.MaxFileSize {
			line := 1 + bytes.Count(text[:at[0]], []byte("\n"))
			return &conf.Error{Source: path, Line: line, Message: `is a template; render it first, as with "helm template", and give drover the result`}
		}
		// The value may be a secret.
		return &conf.Error{Source: path, Line: problem.Line, Path: config.Quote(problem.Path), Message: anchorName.ReplaceAllString(problem.Message, "anchor")}
	}
	for i, root := range roots {
		f.documents = append(f.documents, config.Document{Root: root, Index: i})
	}
	return err
}

// errUnknownFormat is the cause of the error for files that are in no format that can be read.
var errUnknownFormat = errors.New("not in a format that drover reads")

func (f *Files) recognize(source string) error {
	name := func(format *config.Format) string { return format.Name }
	found := slicex.Filter(formats, func(format *config.Format) bool { return format.Matches(f.documents) })
	switch len(found) {
	case 0:
		return fmt.Errorf("%s: %w; those are its own and the configuration of %s", source, errUnknownFormat, strings.Join(slicex.Map(formats, name), ", "))
	case 1:
		f.Format = found[0]
		return nil
	}
	return fmt.Errorf("%s: mixes the formats of %s; name the files of one", source, strings.Join(slicex.Map(found, name), " and "))
}

// Paths lists the files.
func (f *Files) Paths() []string { return f.paths }

// Names lists the policies in the files, under the usual assumptions. There is at least one.
func (f *Files) Names() ([]string, error) {
	all, err := f.asWritten(nil)
	return slicex.Map(all, func(policy *config.Policy) string { return policy.Name }), err
}

// asWritten reads the files with no change and no assumption. Every layer on these files shares that reading.
func (f *Files) asWritten(upstreams []string) ([]*config.Policy, error) {
	reading, _ := f.readings.LoadOrStore(strings.Join(upstreams, "\n"), sync.OnceValues(func() ([]*config.Policy, error) {
		return f.read(f.documents, upstreams, nil, "")
	}))
	return reading.(func() ([]*config.Policy, error))()
}

func (f *Files) read(documents []config.Document, upstreams []string, assumed []*conf.Node, only string) ([]*config.Policy, error) {
	all, err := f.Format.Policies(documents, upstreams, assumed, only)
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s: is configuration for %s, but has nothing that sends requests to an upstream; add the file that does",
			strings.Join(f.paths, ", "), f.Format.Name)
	}
	return all, err
}

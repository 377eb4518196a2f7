package tuning

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/override"
	"github.com/drover/drover/internal/splice"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/internal/wholefile"
)

// destination is a kind of file that a winner can be written to.
type destination int

const (
	toScenario destination = iota // the scenario's text, with the winner added
	toPolicies                    // the --policies file, with the winner added
	toConfig                      // another program's configuration, with its values changed
)

// destinationOf goes by the file that is named, and for a new file by where the baseline came from.
func (p *Problem) destinationOf(path string) destination {
	is := func(other string) bool { return other != "" && wholefile.Same(path, other) }
	policiesFile, configs := p.selection.Options.PoliciesFile, p.configFiles()
	switch {
	case is(p.source.File):
		return toScenario
	case is(policiesFile) && !slices.ContainsFunc(configs, is) && !wholefile.IsFolder(path):
		return toPolicies
	case len(configs) > 0:
		return toConfig
	}
	return toScenario
}

func (p *Problem) configFiles() (paths []string) {
	for _, layer := range imported.InSystem(p.baseline) {
		paths = append(paths, layer.Files().Paths()...)
	}
	return paths
}

// Rewritable lists the inputs that [Problem.Save] keeps whole when it is told to write over one of them.
func (p *Problem) Rewritable() []string {
	return append(p.configFiles(), p.source.File, p.selection.Options.PoliciesFile)
}

// CheckSave finds, before any search, what would stop [Problem.Save].
func (p *Problem) CheckSave(path string) error {
	if p.destinationOf(path) == toConfig {
		return imported.CheckWrite(p.baseline, path)
	}
	sample := &report.Choice{Name: p.tunedName()}
	sample.Layers, _ = p.baseline.With("") // the baseline with no change is valid
	for _, varied := range p.block.Vary {
		if tunespec.IsScenarioValue(varied.Name) {
			sample.Settings = append(sample.Settings, conf.Entry[string]{Name: varied.Name, Value: varied.Value.Values[0]})
		}
	}
	if _, err := p.withChoice(path, sample); err != nil {
		return err
	}
	return wholefile.Check(path)
}

// SavesConfiguration reports whether [Problem.Save] would put the choice in the baseline's place in another program's file.
func (p *Problem) SavesConfiguration(path string) bool { return p.destinationOf(path) == toConfig }

// Save writes the choice, and says what the file now has. A file of drover's own gets it as one
// more policy, or in place of one of the same name. The rest of any file stays as it is.
func (p *Problem) Save(path string, choice *report.Choice) (what string, err error) {
	to, values := p.destinationOf(path), text.And(choice.Set)
	if to == toConfig {
		values = text.And(slices.Concat(choice.Set, p.changesAroundConfig(choice)))
	}
	unsaved := text.If(to != toScenario && values != "", "; it cannot hold "+values+", so change that in the scenario")
	if to == toConfig {
		return "the tuned values" + unsaved, imported.Write(choice.Layers, path)
	}
	changed, err := p.withChoice(path, choice)
	if err != nil {
		return "", err
	}
	what = "the policy " + choice.Name + text.If(to == toScenario && values != "", ", and "+values+" for every policy") + unsaved
	return what, wholefile.Write(path, func(w io.Writer) error {
		_, err := w.Write(changed)
		return err
	})
}

// changesAroundConfig lists, as PATH=VALUE, what a choice changes in the layers that are not the config layer's.
func (p *Problem) changesAroundConfig(choice *report.Choice) (changes []string) {
	for _, setting := range choice.Settings {
		alone, err := p.baseline.With("", tunespec.SettingOf(setting.Name, setting.Value))
		present, _ := p.baseline.Get(setting.Name) // it is "" for a value of the scenario
		if !tunespec.IsScenarioValue(setting.Name) && present != setting.Value && err == nil &&
			sameJSON(imported.InSystem(alone), imported.InSystem(p.baseline)) {
			changes = append(changes, setting.Name+"="+setting.Value)
		}
	}
	return changes
}

// withValue returns a scenario's text with one value changed, having read it back to see that nothing else has.
func withValue(source string, before []byte, setting conf.Entry[string]) ([]byte, error) {
	root, err := conf.Parse(source, before)
	if err != nil {
		return nil, err
	}
	var path []splice.Step
	for node, rest := root, setting.Name; rest != ""; {
		var key string
		key, rest = cutKey(node, rest)
		step := splice.Step{Key: key}
		if item, err := strconv.Atoi(key); err == nil && node != nil && node.Kind == conf.List {
			step = splice.Step{Item: item}
		}
		path, node = append(path, step), node.Child(key)
	}
	after, err := splice.Set(before, 0, path, json.RawMessage(tunespec.SettingOf(setting.Name, setting.Value).Value))
	if err == nil {
		read, readErr := conf.Parse(source, after)
		err = cmp.Or(readErr, override.Apply(root, []string{changeOf(setting.Name, setting.Value)}))
		if err == nil && !read.Equal(root) {
			err = errors.New("that would change something else in the file")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written to %s, so change it by hand: %w", setting.Name, source, err)
	}
	return after, nil
}

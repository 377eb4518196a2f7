package policies

import (
	"cmp"
	_ "embed" // for presets.yaml
	"encoding/json"
	"slices"
	"sync"

	"github.com/drover/drover/internal/conf"
)

// Preset stands for the layers of a named recipe, or of a real library's defaults.
type Preset struct {
	// Name is one of those that "drover list" shows. In a file it may stand alone.
	Name string `json:"name"`
	// Set changes keys of its layers, as in {timeout.total: 30s}.
	Set PresetSettings `json:"set,omitzero"`
}

// PresetSettings is the changes that a file makes to a preset. In Go, use [Policy.With].
type PresetSettings struct {
	node *conf.Node // a map from paths to values, which keep their lines for errors
}

func (s *PresetSettings) bind(node *conf.Node) error {
	if node.Kind != conf.Map && node.Kind != conf.Null {
		return node.Errorf("expected paths and values, as in {timeout.total: 30s}")
	}
	if len(node.Children) > 0 {
		s.node = node.Clone()
	}
	return nil
}

// MarshalJSON writes the form that [Parse] reads.
func (s PresetSettings) MarshalJSON() ([]byte, error) { return json.Marshal(s.node) }

// NewPreset returns the preset of the given name.
func NewPreset(name string) *Preset { return &Preset{Name: name} }

// Kind implements [Layer].
func (*Preset) Kind() string { return "preset" }

// bind reads a lone name too.
func (p *Preset) bind(node *conf.Node) error {
	if node.Kind == conf.Scalar {
		p.Name = node.Text
		return nil
	}
	return conf.BindPlain(node, p)
}

func (p *Preset) expand() (Policy, error) {
	layers, err := findPreset(p.Name)
	if err != nil {
		return nil, err
	}
	set := cmp.Or(p.Set.node, new(conf.Node))
	return layers.with(set.Source, set.Children)
}

// Validate checks the name and the settings.
func (p *Preset) Validate() error {
	_, err := p.expand()
	return err
}

// Layers implements [Expander]. It is nil unless the preset is valid.
func (p *Preset) Layers() Policy {
	layers, _ := p.expand()
	return layers
}

// Build implements [Layer]. A policy does not call it, since it expands its presets first.
func (p *Preset) Build(site *Site) Handler {
	return site.build(p.Layers().link(site.node.Path+".", nil, site.node.next))
}

// PresetInfo describes a built-in preset.
type PresetInfo struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Policy      Policy `json:"layers"`
}

//go:embed presets.yaml
var presetsFile []byte

// Presets lists the built-in presets: the tiers, the recipes, then the real libraries.
func Presets() []PresetInfo {
	var presets []PresetInfo
	node, err := conf.Parse("presets.yaml", presetsFile)
	if err == nil {
		err = conf.Bind(node, &presets)
	}
	if err != nil {
		panic("policies: the built-in presets are broken: " + err.Error())
	}
	return presets
}

// builtInPresets is never handed out: [Policy.With] copies it.
var builtInPresets = sync.OnceValue(Presets)

func findPreset(name string) (Policy, error) {
	presets := builtInPresets()
	if i := slices.IndexFunc(presets, func(p PresetInfo) bool { return conf.Fold(p.Name) == conf.Fold(name) }); i >= 0 {
		return presets[i].Policy, nil
	}
	var names []string
	for _, preset := range presets {
		names = append(names, preset.Name)
	}
	return nil, conf.Problem("name", "unknown preset; %s", conf.Suggest(name, names))
}

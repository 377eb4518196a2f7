package policies

import (
	_ "embed" // for presets.yaml
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/conf"
)

// Preset stands for the layers of a named recipe, or of a real library's defaults.
type Preset struct {
	// Name is one of those that "drover list" shows. In a file it may stand alone.
	Name string `json:"name"`
	// Set changes keys of its layers, as in {timeout.total: 30s}.
	Set Settings `json:"set,omitempty"`

	layers atomic.Pointer[Policy] // kept, since a fleet asks once for each client
}

// NewPreset returns the preset of the given name, with the settings changed.
func NewPreset(name string, set ...Setting) *Preset { return &Preset{Name: name, Set: set} }

// Kind implements [Layer].
func (*Preset) Kind() string { return "preset" }

// Bind reads a lone name too. It applies the settings itself, so that errors in them keep their lines.
func (p *Preset) Bind(node *conf.Node) error {
	if node.Kind == conf.Scalar {
		p.Name = node.Text
		return nil
	}
	if err := conf.BindPlain(node, p); err != nil {
		return err
	}
	base, err := findPreset(p.Name)
	if set := node.Child("set"); err == nil && set != nil {
		_, err = base.with(set.Source, set.Clone().Children)
	}
	return err
}

// Validate checks the name and the settings.
func (p *Preset) Validate() error {
	layers, err := findPreset(p.Name)
	if err == nil {
		layers, err = layers.With("preset "+p.Name, p.Set...)
	}
	p.layers.Store(&layers)
	return err
}

// Layers returns what a valid preset stands for.
func (p *Preset) Layers() Policy {
	if p.layers.Load() == nil && p.Validate() != nil {
		return nil
	}
	return *p.layers.Load()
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

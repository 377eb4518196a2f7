package policies

import (
	"slices"

	"github.com/drover/drover/internal/conf"
)

// DefaultClass is the name in a [ByClass] for every class that it does not list.
const DefaultClass = "default"

// ClassLayers is the Name of a traffic class, and as Value its layers.
type ClassLayers = conf.Entry[Policy]

// ByClass gives each traffic class layers of its own. The layers after it are common to all.
type ByClass struct {
	// Classes is the whole of its settings: in a file, a list of layers under each name.
	Classes conf.Named[Policy]
}

// NewByClass returns a layer for the given classes.
func NewByClass(classes ...ClassLayers) *ByClass { return &ByClass{Classes: classes} }

// Kind implements [Layer].
func (*ByClass) Kind() string { return "by_class" }

// Bind implements conf.Binder.
func (b *ByClass) Bind(node *conf.Node) error { return conf.Bind(node, &b.Classes) }

// MarshalJSON writes the form that [ByClass.Bind] reads.
func (b *ByClass) MarshalJSON() ([]byte, error) { return b.Classes.MarshalJSON() }

// Validate checks the settings.
func (b *ByClass) Validate() error {
	if len(b.Classes) == 0 {
		return conf.Problem("", "lists no class; write it like \"by_class: {chat: [timeout: 10s]}\"")
	}
	for _, class := range b.Classes {
		if err := class.Value.Validate(); err != nil {
			return conf.Under(err, class.Name)
		}
	}
	return nil
}

func (b *ByClass) checkNames(names Names) error {
	known := append(slices.Clone(names.Classes), DefaultClass)
	for _, class := range b.Classes {
		if !hasName(known, class.Name) {
			return conf.Problem(class.Name, "is not among load.classes; %s", conf.Suggest(class.Name, known))
		}
	}
	return nil
}

// withDefault returns the classes, after an empty default if they have none.
func (b *ByClass) withDefault() conf.Named[Policy] {
	if b.Classes.Find(DefaultClass) != nil {
		return b.Classes
	}
	return append(conf.Named[Policy]{{Name: DefaultClass}}, b.Classes...)
}

// Branches implements [Router].
func (b *ByClass) Branches() (branches []Branch) {
	for _, class := range b.withDefault() {
		branches = append(branches, Branch{Keys: []string{class.Name}, Layers: class.Value})
	}
	return branches
}

// Build implements [Layer].
func (b *ByClass) Build(site *Site) Handler {
	classes, branches := b.withDefault(), site.Branches()
	others := branches[classes.Index(DefaultClass)]
	return HandlerFunc(func(call *Call) Result {
		if i := classes.Index(call.Class); i >= 0 {
			return branches[i].Do(call)
		}
		return others.Do(call)
	})
}

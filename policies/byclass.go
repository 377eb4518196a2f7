package policies

import (
	"slices"
	"strings"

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

// CheckNames reports a class that does not exist.
func (b *ByClass) CheckNames(names Names) error {
	known := append(slices.Clone(names.Classes), DefaultClass)
	for _, class := range b.Classes {
		if !hasName(known, class.Name) {
			return conf.Problem(class.Name, "is not among load.classes; %s", conf.Suggest(class.Name, known))
		}
		if err := class.Value.CheckNames(names); err != nil {
			return conf.Under(err, class.Name)
		}
	}
	return nil
}

// Build implements [Layer].
func (b *ByClass) Build(site *Site) Handler {
	branches := make([]Handler, len(b.Classes))
	var others Handler
	for i, class := range b.Classes {
		branches[i] = site.Through(strings.ToLower(class.Name), class.Value)
		if strings.EqualFold(class.Name, DefaultClass) {
			others = branches[i]
		}
	}
	if others == nil {
		others = site.Next()
	}
	return HandlerFunc(func(call *Call) Result {
		if i := b.Classes.Index(call.Class); i >= 0 {
			return branches[i].Do(call)
		}
		return others.Do(call)
	})
}

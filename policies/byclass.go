package policies

import (
	"slices"

	"github.com/drover/drover/internal/conf"
)

// DefaultClass is the name in a [ByClass] for every class that it does not list.
const DefaultClass = "default"

// ClassLayers is the layers of one traffic class.
type ClassLayers struct {
	Name  string
	Value Policy
}

// ByClass gives each traffic class layers of its own. The layers after it are common to all.
type ByClass struct {
	// Classes is the whole of its settings: in a file, a list of layers under each name.
	Classes []ClassLayers
}

// NewByClass returns a layer for the given classes.
func NewByClass(classes ...ClassLayers) *ByClass { return &ByClass{Classes: classes} }

// Kind implements [Layer].
func (*ByClass) Kind() string { return "by_class" }

func (b *ByClass) bind(node *conf.Node) error {
	var classes conf.Named[Policy]
	err := conf.Bind(node, &classes)
	for _, class := range classes {
		b.Classes = append(b.Classes, ClassLayers(class))
	}
	return err
}

func (b *ByClass) named() (classes conf.Named[Policy]) {
	for _, class := range b.Classes {
		classes = append(classes, conf.Entry[Policy](class))
	}
	return classes
}

// MarshalJSON writes the form that [Parse] reads.
func (b *ByClass) MarshalJSON() ([]byte, error) { return b.named().MarshalJSON() }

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
	classes := b.named()
	if classes.Find(DefaultClass) != nil {
		return classes
	}
	return append(conf.Named[Policy]{{Name: DefaultClass}}, classes...)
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

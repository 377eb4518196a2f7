package policies

import (
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

// DefaultClass is the name in a [ByClass] or a [ByUpstream] for all that it does not list.
const DefaultClass = "default"

// NamedLayers is the layers of one traffic class, or of one upstream.
type NamedLayers struct {
	Name  string
	Value Policy
}

// ByClass gives each traffic class layers of its own. The layers after it are common to all.
type ByClass struct {
	// Classes is the whole of its settings: in a file, a list of layers under each name.
	Classes []NamedLayers
}

// NewByClass returns a layer for the given classes.
func NewByClass(classes ...NamedLayers) *ByClass { return &ByClass{Classes: classes} }

// Kind implements [Layer].
func (*ByClass) Kind() string { return "by_class" }

func (b *ByClass) bind(node *conf.Node) (err error) {
	b.Classes, err = bindCases(node)
	return err
}

// MarshalJSON writes the form that [Parse] reads.
func (b *ByClass) MarshalJSON() ([]byte, error) { return cases(b.Classes).named().MarshalJSON() }

// Validate checks the settings.
func (b *ByClass) Validate() error {
	return cases(b.Classes).validate(`lists no class; write it like "by_class: {chat: [timeout: 10s]}"`)
}

func (b *ByClass) checkNames(names Names) error {
	return cases(b.Classes).checkNames(names.Classes, "load.classes")
}

// Branches implements [Router].
func (b *ByClass) Branches() []Branch { return cases(b.Classes).branches() }

func (b *ByClass) filled() Layer { return NewByClass(cases(b.Classes).fill()...) }

// LayersOf returns the layers that the calls of a class meet.
func (b *ByClass) LayersOf(class string) Policy {
	classes := cases(b.Classes).withDefault()
	return classes[caseIndex(classes, class)].Value
}

// Build implements [Layer].
func (b *ByClass) Build(site *Site) Handler {
	classes, branches := cases(b.Classes).withDefault(), site.Branches()
	return HandlerFunc(func(call *Call) Result { return branches[caseIndex(classes, call.Class)].Do(call) })
}

// ByUpstream gives each upstream layers of its own. One that it does not list gets those named [DefaultClass].
type ByUpstream struct {
	// Upstreams is the whole of its settings: in a file, a list of layers under each name.
	Upstreams []NamedLayers
}

// NewByUpstream returns a layer for the given upstreams.
func NewByUpstream(upstreams ...NamedLayers) *ByUpstream { return &ByUpstream{Upstreams: upstreams} }

// Kind implements [Layer].
func (*ByUpstream) Kind() string { return "by_upstream" }

func (b *ByUpstream) bind(node *conf.Node) (err error) {
	b.Upstreams, err = bindCases(node)
	return err
}

// MarshalJSON writes the form that [Parse] reads.
func (b *ByUpstream) MarshalJSON() ([]byte, error) { return cases(b.Upstreams).named().MarshalJSON() }

// Validate checks the settings.
func (b *ByUpstream) Validate() error {
	return cases(b.Upstreams).validate(`lists no upstream; write it like "by_upstream: {db: [timeout: 1s]}"`)
}

func (b *ByUpstream) checkNames(names Names) error {
	return cases(b.Upstreams).checkNames(names.Upstreams, "the upstreams")
}

// Branches implements [Router].
func (b *ByUpstream) Branches() []Branch { return cases(b.Upstreams).branches() }

func (b *ByUpstream) filled() Layer { return NewByUpstream(cases(b.Upstreams).fill()...) }

// branchFor returns the index of the branch that calls to an upstream take.
func (b *ByUpstream) branchFor(upstream string) int {
	return caseIndex(cases(b.Upstreams).withDefault(), upstream)
}

// Build implements [Layer]. Every call that comes to one site goes to the same upstream, so it builds only that branch.
func (b *ByUpstream) Build(site *Site) Handler {
	return site.branch(b.branchFor(site.Target().Upstream))
}

// cases is the settings of a layer that picks a list of layers by a name.
type cases []NamedLayers

func bindCases(node *conf.Node) (all cases, err error) {
	var named conf.Named[Policy]
	err = conf.Bind(node, &named)
	for _, entry := range named {
		all = append(all, NamedLayers(entry))
	}
	return all, err
}

func (c cases) named() (named conf.Named[Policy]) {
	for _, entry := range c {
		named = append(named, conf.Entry[Policy](entry))
	}
	return named
}

func (c cases) validate(ifEmpty string) error {
	if len(c) == 0 {
		return conf.Problem("", "%s", ifEmpty)
	}
	for _, entry := range c {
		if err := entry.Value.Validate(); err != nil {
			return conf.Under(err, entry.Name)
		}
	}
	return nil
}

// checkNames reports a name that is not known. where is what an error calls the known ones.
func (c cases) checkNames(known []string, where string) error {
	known = append(slices.Clone(known), DefaultClass)
	for _, entry := range c {
		if !slicex.ContainsFold(known, entry.Name) {
			return conf.Problem(entry.Name, "is not among %s; %s", where, conf.Suggest(entry.Name, known))
		}
	}
	return nil
}

// withDefault returns the cases, after an empty default if they have none.
func (c cases) withDefault() conf.Named[Policy] {
	named := c.named()
	if named.Find(DefaultClass) != nil {
		return named
	}
	return append(conf.Named[Policy]{{Name: DefaultClass}}, named...)
}

func (c cases) fill() cases {
	return slicex.Map(c, func(entry NamedLayers) NamedLayers { return NamedLayers{entry.Name, entry.Value.fill()} })
}

func (c cases) branches() (branches []Branch) {
	for _, entry := range c.withDefault() {
		branches = append(branches, Branch{Keys: []string{entry.Name}, Layers: entry.Value})
	}
	return branches
}

// caseIndex returns the position of a name, or else that of the default.
func caseIndex(withDefault conf.Named[Policy], name string) int {
	if i := withDefault.Index(name); i >= 0 {
		return i
	}
	return withDefault.Index(DefaultClass)
}

package policies

import "github.com/drover/drover/internal/conf"

// UpstreamLayers is the layers of one upstream.
type UpstreamLayers = ClassLayers

// ByUpstream gives each upstream layers of its own. One that it does not list gets those named [DefaultClass].
type ByUpstream struct {
	// Upstreams is the whole of its settings: in a file, a list of layers under each name.
	Upstreams []UpstreamLayers
}

// NewByUpstream returns a layer for the given upstreams.
func NewByUpstream(upstreams ...UpstreamLayers) *ByUpstream { return &ByUpstream{Upstreams: upstreams} }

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

// branchFor returns the index of the branch that calls to an upstream take.
func (b *ByUpstream) branchFor(upstream string) int {
	return caseIndex(cases(b.Upstreams).withDefault(), upstream)
}

// Build implements [Layer]. Every call that comes to one site goes to the same upstream, so it builds only that branch.
func (b *ByUpstream) Build(site *Site) Handler {
	return site.branch(b.branchFor(site.Target().Upstream))
}

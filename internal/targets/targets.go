// Package targets reads the user's own requests from a file in one of vegeta's two targets formats.
package targets

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// List is the requests of one targets file. A scenario gives it as that file's name.
type List struct {
	name   string // without its folder
	node   *conf.Node
	files  []string
	list   []Target
	sizes  []Size
	digest string
}

// Target is one request of a targets file. Do not change it.
type Target struct {
	Method string
	// URI is the path and the query. The host that the file gave is dropped.
	URI    string
	Header http.Header
	// Request is what the mock reads from the body.
	Request policies.Request
	// HasKey is true if the headers hold credentials. If not, the scenario's key is added.
	HasKey bool

	key     string
	body    []byte
	path    string
	output  mockupstream.OutputShape
	problem mockupstream.Problem // why an AI API would refuse its body
	line    int
}

// Bind reads the file. A scenario names it from its own folder, and a flag from the working one.
func (t *List) Bind(node *conf.Node) error {
	var name string
	if err := conf.Bind(node, &name); err != nil {
		return err
	}
	folder := filepath.Dir(node.Source)
	if fromFlag := node.Line == 0; fromFlag {
		folder, name = filepath.Dir(name), filepath.Base(name)
	}
	read, err := conf.Cached(node, fmt.Sprintf("targets %q %q", folder, name), func() (List, error) {
		list := List{name: filepath.Base(name)}
		err := list.read(folder, name)
		return list, err
	})
	read.node = node
	*t = read
	if err != nil {
		return t.errorf("%v", err)
	}
	return nil
}

// errorf leaves out the value as it was written, which may hold a folder.
func (t *List) errorf(format string, args ...any) error {
	source := t.node.Source
	if t.node.Line == 0 {
		source = "--set"
	}
	return &conf.Error{Source: source, Line: t.node.Line, Path: "load.targets", Value: t.name, Message: fmt.Sprintf(format, args...)}
}

// MarshalJSON writes what tells these targets from others, and nothing that is in them.
func (t *List) MarshalJSON() ([]byte, error) {
	return json.Marshal(fmt.Sprintf("%s (%d targets, digest %s)", t.name, t.Len(), t.digest))
}

func (t *List) computeDigest() {
	sum := sha256.New()
	for _, target := range t.list {
		fmt.Fprintln(sum, target.Method, target.URI, len(target.body))
		_ = target.Header.Write(sum) // writing to a hash cannot fail
		fmt.Fprintln(sum)
		sum.Write(target.body)
	}
	t.digest = hex.EncodeToString(sum.Sum(nil)[:8])
}

// Size stands for the targets that are alike but for the lengths of their prompts.
type Size struct {
	Share, MeanPrompt float64
	MaxTokens         int64
	Stream            bool
}

// Sizes summarises the targets, so that estimates need not go through a long list again and again.
func (t *List) Sizes() []Size { return t.sizes }

func (t *List) computeSizes() {
	places := map[Size]int{}
	for _, target := range t.list {
		kind := Size{MaxTokens: target.Request.MaxTokens, Stream: target.Request.Stream}
		if _, seen := places[kind]; !seen {
			places[kind], t.sizes = len(t.sizes), append(t.sizes, kind)
		}
		t.sizes[places[kind]].Share++
		t.sizes[places[kind]].MeanPrompt += float64(target.Request.PromptTokens)
	}
	for i := range t.sizes {
		size := &t.sizes[i]
		size.Share, size.MeanPrompt = size.Share/float64(len(t.list)), size.MeanPrompt/size.Share
	}
}

// Files lists the targets file and the body files. It is empty for nil.
func (t *List) Files() []string {
	if t == nil {
		return nil
	}
	return t.files
}

// Len is the number of targets.
func (t *List) Len() int { return len(t.list) }

// For returns the target of a call. Calls take them in turn, by their ids.
func (t *List) For(call uint64) *Target { return &t.list[call%uint64(len(t.list))] }

// Body returns what is sent when the layers ask for a model. A body that names none has none to replace. Do not change it.
func (t *Target) Body(model string) ([]byte, error) {
	if t.Request.Model == "" || t.Request.Model == model {
		return t.body, nil
	}
	return aiapi.ForPath(t.path).WithModel(t.body, model)
}

// Amend makes a simulated attempt what the mock would have read from this target.
func (t *Target) Amend(attempt *mockupstream.Attempt) {
	attempt.Output = t.output
	if t.Request.Model == "" {
		attempt.Request.Model = ""
	}
	if t.HasKey {
		attempt.Key = t.key
	}
}

// Streams reports whether any target asks for a stream.
func (t *List) Streams() bool {
	return slices.ContainsFunc(t.sizes, func(size Size) bool { return size.Stream })
}

// CheckFit refuses the targets that an upstream would turn away before they became attempts, or whose
// responses would mean one thing over HTTP and another in the simulator.
func (t *List) CheckFit(name string, upstream *mockupstream.Config) error {
	needsBodies := failsInBodies(upstream)
	for _, target := range t.list {
		if problem := target.unfitFor(upstream.API, needsBodies); problem != "" {
			return t.errorf("%s:%d: the upstream %q %s", t.name, target.line, name, problem)
		}
	}
	return nil
}

func (t *Target) unfitFor(api mockupstream.API, needsBodies bool) string {
	const remedy = `change the target, or give the upstream "api: plain", which takes any request`
	switch isAI := api != mockupstream.Plain; {
	case isAI && (t.Method != http.MethodPost || !slices.Contains(api.Routes(), routeAt(t.path))):
		paths := slicex.Map(api.Routes(), func(route *aiapi.API) string { return route.Path })
		return fmt.Sprintf("serves only POST %s; %s", strings.Join(paths, ", "), remedy)
	case isAI && t.problem != "":
		return fmt.Sprintf("would answer 400 with %q; %s", t.problem, remedy)
	case t.Method == http.MethodHead && needsBodies:
		return "has a fault or a quota that shows only in the body of an answer, which HEAD does not get; use GET"
	}
	return ""
}

// routeAt returns the route that has this very path at an upstream with an AI API, or aiapi.Unknown.
func routeAt(path string) *aiapi.API {
	for _, route := range slices.Concat(mockupstream.OpenAI.Routes(), mockupstream.Anthropic.Routes()) {
		if route.Path == path {
			return route
		}
	}
	return aiapi.Unknown
}

func failsInBodies(upstream *mockupstream.Config) bool {
	return upstream.Quota != nil || slices.ContainsFunc(upstream.Faults, func(fault mockupstream.Fault) bool { return fault.ShowsOnlyInBody() })
}

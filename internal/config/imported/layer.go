package imported

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// Layer stands for one route, instance or model group in the configuration of another program.
type Layer struct {
	// File is a file or a folder, or a list of them, relative to the file that names it.
	File FileNames `json:"file" required:"true"`
	// Name picks the route, instance or model group. It may be left out if there is only one.
	Name string `json:"name,omitempty"`
	// Assume replaces assumptions that "drover check" lists, as in {protocol: http2}.
	Assume Values `json:"assume,omitempty"`
	// Set changes keys of the file for this run, as in {retries.attempts: 2}.
	Set Values `json:"set,omitempty"`

	loaded  loaded
	policy  *config.Policy // with Set applied
	written *config.Policy // as the files have it
	edits   []config.Edit
}

// loaded is what a [FileNames] node keeps when a policy is copied.
type loaded struct {
	*Files
	upstreams []string
}

// FileNames is one path or a list of them.
type FileNames struct{ node *conf.Node }

// Values maps dotted names to single values, each of which has its name as its key.
type Values []*conf.Node

func init() {
	policies.Register(func() policies.Layer { return new(Layer) })
	conf.WriteAs(func(f FileNames) any { return f.node })
	conf.WriteAs(func(v Values) any { return v.node() })
}

// MarshalJSON writes the paths as they were given.
func (f FileNames) MarshalJSON() ([]byte, error) { return json.Marshal(f.node) }

// MarshalJSON writes a map.
func (v Values) MarshalJSON() ([]byte, error) { return json.Marshal(v.node()) }

func (v Values) node() *conf.Node { return &conf.Node{Kind: conf.Map, Children: v} }

// put adds the values under a node, whose name is path. A later one replaces an earlier one of the same name.
func (v *Values) put(path string, node *conf.Node) error {
	switch {
	case node.Kind == conf.Map || node.Kind == conf.Null && path == "":
		for _, child := range node.Children {
			if err := v.put(strings.TrimPrefix(path+"."+child.Key, "."), child); err != nil {
				return err
			}
		}
		return nil
	case path == "":
		return node.Errorf("expected names and values, as in {name: value}")
	case node.Kind == conf.Null:
		return node.Errorf("has no value; give one or remove the key")
	}
	text := cmp.Or(node.Text, strings.Join(slicex.Map(node.Children, func(item *conf.Node) string { return item.Text }), ","))
	*v = slices.DeleteFunc(*v, func(old *conf.Node) bool { return config.Relaxed(old.Key, path) })
	*v = append(*v, &conf.Node{Kind: conf.Scalar, Key: path, Text: text, Source: node.Source, Line: node.Line})
	return nil
}

// Kind implements [policies.Layer].
func (*Layer) Kind() string { return "config" }

// Bind implements [conf.Binder]. A lone value is the file. Any key that is not the layer's own is one of the file's,
// which is how a path such as config.retries.attempts arrives.
func (l *Layer) Bind(node *conf.Node) error {
	if node.Kind != conf.Map {
		l.File.node = node.Clone()
		return l.load(node)
	}
	for _, child := range node.Children {
		var err error
		switch conf.Fold(child.Key) {
		case "file":
			l.File.node = child.Clone()
		case "name":
			err = conf.Bind(child, &l.Name)
		case "assume":
			err = l.Assume.put("", child)
		case "set":
			err = l.Set.put("", child)
		default:
			err = l.Set.put(child.Key, child)
		}
		if err != nil {
			return err
		}
	}
	return l.load(node)
}

func (l *Layer) load(node *conf.Node) error {
	file := l.File.node
	var paths []string
	if file != nil {
		if err := conf.Bind(file, &paths); err != nil {
			return err
		}
	}
	if len(paths) == 0 {
		return conf.Problem("", `names no file; add one, as in "config: {file: deploy/orders.yaml}"`)
	}
	l.loaded, _ = file.Loaded.(loaded)
	if l.loaded.Files == nil {
		paths = slicex.Map(paths, file.Resolve)
		files, err := conf.Cached(node, fmt.Sprintf("config %q", paths), func() (*Files, error) { return Open(paths...) })
		if err != nil {
			return err
		}
		l.loaded.Files = files
	}
	if upstreams := node.Root().Child("upstreams"); upstreams != nil {
		l.loaded.upstreams = upstreams.Keys()
	}
	file.Loaded = l.loaded
	return l.resolve()
}

// resolve reads the policy as it is written, and again with the changes.
func (l *Layer) resolve() (err error) {
	if len(l.Assume) == 0 {
		l.written, err = l.pick(l.loaded.asWritten(l.loaded.upstreams))
	} else {
		l.written, err = l.find(l.loaded.documents)
	}
	if err != nil {
		return err
	}
	l.Name, l.policy = l.written.Name, l.written
	for {
		edits, err := editsFor(l.written, l.policy, l.Set)
		if err != nil {
			return err
		}
		if len(edits) <= len(l.edits) {
			break
		}
		l.edits = edits
		if l.policy, err = l.find(edited(l.loaded.documents, edits)); err != nil {
			return err
		}
	}
	known := slicex.Map(l.policy.Assumptions, func(a config.Assumption) string { return a.Name })
	for _, assumed := range l.Assume {
		if !slices.ContainsFunc(known, func(name string) bool { return conf.Fold(name) == conf.Fold(assumed.Key) }) {
			return assumed.Errorf("%s makes no such assumption; %s", l.Name, conf.Suggest(assumed.Key, known))
		}
	}
	if err := l.policy.Layers.Validate(); err != nil {
		return conf.Problem("", "%s is past what drover can run: %v", l.Name, err)
	}
	return nil
}

func (l *Layer) find(documents []config.Document) (*config.Policy, error) {
	return l.pick(l.loaded.read(documents, l.loaded.upstreams, l.Assume, l.Name))
}

// pick returns the layer's own policy from a reading.
func (l *Layer) pick(all []*config.Policy, err error) (*config.Policy, error) {
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(p *config.Policy) bool { return strings.EqualFold(p.Name, l.Name) || l.Name == "" && len(all) == 1 }); i >= 0 {
		return all[i], nil
	}
	names := slicex.Map(all, func(p *config.Policy) string { return p.Name })
	if l.Name == "" {
		return nil, conf.Problem("", "needs a name, since the file has several policies; %s", conf.Suggest("", names))
	}
	return nil, conf.Problem("name", "the file has no such policy; %s", conf.Suggest(l.Name, names))
}

// Files returns what the layer was read from.
func (l *Layer) Files() *Files { return l.loaded.Files }

// Policy returns what the files mean, with the layer's changes.
func (l *Layer) Policy() *config.Policy { return l.policy }

// Layers implements [policies.Expander].
func (l *Layer) Layers() policies.Policy {
	if l.policy == nil {
		return nil
	}
	return l.policy.Layers
}

// Build implements [policies.Layer]. A policy does not call it, since it expands the layer first.
func (*Layer) Build(site *policies.Site) policies.Handler { return site.Next() }

// Get implements [policies.Keyed].
func (l *Layer) Get(path string) (string, error) {
	if key := l.policy.Key(path); key != nil {
		return key.Value, nil
	}
	return "", unknownKey(l.policy, path)
}

// PolicyFile returns a policies file in which each of the named policies of the files is one config layer.
// path is how the user named the files.
func (f *Files) PolicyFile(path string, names []string) (*conf.Node, error) {
	all := make(conf.Named[policies.Policy], len(names))
	for i, name := range names {
		file := &conf.Node{Kind: conf.Scalar, Text: path, Source: path, Loaded: loaded{Files: f}}
		all[i] = conf.Entry[policies.Policy]{Name: name, Value: policies.Policy{&Layer{File: FileNames{file}, Name: name}}}
	}
	return conf.Encode(path, conf.Named[conf.Named[policies.Policy]]{{Name: "policies", Value: all}})
}

// Package config is what a reader of another program's configuration is made of.
//
// Each format is a package below this one that exports a [Format]. Its Read walks the files through
// [Node], and describes each route, instance or model group as a [Policy]. A format never changes
// a file: it says where each [Key] is, and package imported applies changes, reads the result again,
// and writes it. The files hold secrets and real hosts, so no message, name or layer may quote a key or a URL.
package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// Format is the configuration of one program.
type Format struct {
	// Name is the program's, as in "Istio".
	Name string
	// Basis is a sentence that says whether the reading was run against the program, or follows its source.
	Basis string
	// SameKey reports whether the program takes a key as it is written for the known one. If nil, they must be equal.
	SameKey func(written, known string) bool
	// Recognizes reports whether a document is of this format.
	Recognizes func(document Node) bool
	// Read adds the policies with [Input.AddPolicy]. It reports what the program would not start with by [Node.Failf].
	Read func(in *Input)
}

// Input is one reading of some files.
type Input struct {
	// Documents are those of every file, in order. Some may be of no concern to the format.
	Documents []Node
	// Upstreams are the names of the scenario's upstreams. There are none if the files are only being checked.
	Upstreams []string
	// Findings are those that concern the files as a whole.
	Findings

	format   *Format
	assumed  []*conf.Node
	only     string // the policy that is wanted, or "" for all
	policies []*Policy
	names    map[string]int
	err      error // the first
}

// Policy is one route, instance or model group.
type Policy struct {
	Name        string
	Layers      policies.Policy
	Assumptions []Assumption
	Keys        []Key
	// Findings are its own. [Policy.AllFindings] adds those of its files.
	Findings

	in *Input
}

// Assumption is something that the files do not say, and that the user can set.
type Assumption struct{ Name, Value, Meaning string }

func (a Assumption) String() string { return a.Name + " = " + a.Value + " (" + a.Meaning + ")" }

// Key is a setting that can be changed and written back.
type Key struct {
	// Path is the file's own name for it, as in retries.attempts.
	Path string
	// At is where it is written, or would be.
	At   Node
	Unit Unit
	// Value is the one that applies, be it the default, in drover's notation. It is "" if the setting is off.
	Value string
	// Range is how tuning varies it unless told otherwise, as in 0..5. Without one, Factor divides and
	// multiplies Value. With neither it is varied only on request.
	Range  string
	Factor float64
	// Budgets are values that add a retry budget, the more generous first, if there is none and this key can add one.
	Budgets []string
	// Needs are written along with it where the files lack them, so that a change to it changes nothing else.
	Needs []Edit
}

// Edit is a value, as JSON, for a place in a file.
type Edit struct {
	At    Node
	Value json.RawMessage
}

// AddPolicy adds a policy, and has describe fill it in unless another is the only one wanted.
// A name that is taken gets a number, and one that could be a URL or a secret is replaced.
func (in *Input) AddPolicy(name string, describe func(*Policy)) {
	if conf.CheckName(name) != nil || unprintable.MatchString(name) {
		name = "unnamed"
	}
	for base := name; in.names[conf.Fold(name)] > 0; {
		in.names[conf.Fold(base)]++
		name = fmt.Sprintf("%s-%d", base, in.names[conf.Fold(base)])
	}
	in.names[conf.Fold(name)]++
	policy := &Policy{Name: name, in: in}
	in.policies = append(in.policies, policy)
	if in.only == "" || strings.EqualFold(in.only, name) {
		describe(policy)
	}
}

// Assumed returns what the user has set an assumption to, or else usual. Each policy that
// depends on it must also call [Policy.Assume].
func (in *Input) Assumed(name, usual string) string {
	if node := in.assumption(name); node != nil {
		return node.Text
	}
	return usual
}

func (in *Input) assumption(name string) (found *conf.Node) {
	for _, node := range in.assumed {
		if conf.Fold(node.Key) == conf.Fold(name) {
			found = node
		}
	}
	return found
}

// Assume records an assumption and returns its value: the user's, or else usual. If there are choices, it is one of them.
// meaning completes "NAME is …", as in "the protocol to the upstream".
func (p *Policy) Assume(name, usual, meaning string, choices ...string) string {
	value := p.in.Assumed(name, usual)
	if i := slices.IndexFunc(choices, func(choice string) bool { return conf.Fold(choice) == conf.Fold(value) }); i >= 0 {
		value = choices[i]
	} else if len(choices) > 0 {
		p.FailAssumption(name, "unknown choice; %s", conf.Suggest(value, choices))
		value = usual
	}
	if assumption := (Assumption{name, value, meaning}); !slices.Contains(p.Assumptions, assumption) {
		p.Assumptions = append(p.Assumptions, assumption)
	}
	return value
}

// FailAssumption ends the reading with an error about the value that the user gave an assumption.
func (p *Policy) FailAssumption(name, format string, args ...any) {
	node := cmp.Or(p.in.assumption(name), &conf.Node{Key: name})
	p.in.err = cmp.Or(p.in.err, node.Errorf(format, args...))
}

// Key returns the key with the given path, in any spelling that the program takes, or nil.
func (p *Policy) Key(path string) *Key {
	return slicex.Find(p.Keys, func(key Key) bool { return Relaxed(key.Path, path) })
}

// Document is one YAML or JSON document of a file.
type Document struct {
	Root  *conf.Node
	Index int // in its file
}

// Matches reports whether any of the documents is of this format.
func (f *Format) Matches(documents []Document) bool {
	return slices.ContainsFunc(f.input(documents).Documents, f.Recognizes)
}

// Policies reads documents. assumed holds the user's assumptions, each a value whose key is its name. If only names a policy,
// the others have nothing but their names: an assumption need not fit them, and tuning reads the files again for every candidate.
func (f *Format) Policies(documents []Document, upstreams []string, assumed []*conf.Node, only string) ([]*Policy, error) {
	in := f.input(documents)
	in.Upstreams, in.assumed, in.only = upstreams, assumed, only
	f.Read(in)
	return in.policies, in.err
}

func (f *Format) input(documents []Document) *Input {
	in := &Input{format: f, names: map[string]int{}}
	for i, document := range documents {
		in.Documents = append(in.Documents, Node{in: in, document: i, value: document.Root, nearest: document.Root})
	}
	return in
}

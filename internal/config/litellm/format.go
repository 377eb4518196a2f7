// Package litellm reads the config.yaml of a LiteLLM proxy. Each model group becomes a policy of one layer, which
// does what LiteLLM's Router does: fallbacks, then retries, then the pick of a deployment, its slots and its timeout.
package litellm

import (
	"strings"

	"github.com/drover/drover/internal/config"
)

// The versions that can be followed.
const (
	currentVersion = "current"
	legacyVersion  = "1.82"
)

// Format is LiteLLM's.
var Format = &config.Format{
	Name: "LiteLLM",
	Basis: "With version 1.82, the reading was run against the Router of LiteLLM 1.82.6. " +
		"Where current versions differ, it follows their documentation and was not run.",
	Recognizes: recognizes,
	Read:       read,
}

func recognizes(document config.Node) bool {
	return document.Get("model_list").Exists() || document.Get("router_settings").Exists() || document.Get("litellm_settings").Exists()
}

// file is the documents of one proxy, taken together.
type file struct {
	in              *config.Input
	legacy          bool
	router, library config.Node // router_settings and litellm_settings

	settings  router // without its groups
	entries   map[string][]*entry
	names     []string // of the groups, in order
	wildcards []string // those of the names that hold a *
	aliases   map[string]string
	fallbacks map[string]config.Node // each a list of targets
	retryBy   map[string]map[string]int
}

func read(in *config.Input) {
	f := &file{in: in, legacy: in.Assumed("version", currentVersion) == legacyVersion}
	var models []config.Node
	for _, document := range in.Documents {
		if include := document.Get("include"); include.Exists() && len(in.Documents) == 1 {
			in.NotModelledf(include, "the files that it includes are not opened; name them beside this one")
		}
		if recognizes(document) {
			f.router, f.library = lastSet(f.router, document.Get("router_settings")), lastSet(f.library, document.Get("litellm_settings"))
			models = append(models, document.Get("model_list").Items()...)
			f.checkDocument(document)
		}
	}
	f.readSettings()
	f.readModels(models)
	aliases := f.readAliases()
	f.readFallbacks()
	f.checkSettings()
	for _, name := range append(f.names, aliases...) {
		in.AddPolicy(name, func(policy *config.Policy) { f.describe(policy, name) })
	}
}

// lastSet prefers a later document's block, as the proxy does with an included file. If none has it, its place is in the first.
func lastSet(earlier, later config.Node) config.Node {
	if later.Exists() || earlier.Key() == "" {
		return later
	}
	return earlier
}

func fromEnvironment(n config.Node) bool { return strings.HasPrefix(n.Text(), "os.environ/") }

// value returns the node, or no place at all if its value comes from the environment.
func (f *file) value(n config.Node) config.Node {
	if fromEnvironment(n) {
		f.in.NotModelledf(n, "%s comes from the environment, which is not read; it is taken as left out", config.Quote(n.Key()))
		return config.Node{}
	}
	return n
}

// setting returns a key of router_settings, or else the same key of litellm_settings.
func (f *file) setting(key string) config.Node {
	if library := f.library.Get(key); library.Exists() && !f.router.Get(key).Exists() {
		return f.value(library)
	}
	return f.value(f.router.Get(key))
}

// differs notes how 1.82 departs from what is being modelled.
func (f *file) differs(findings *config.Findings, at config.Node, format string, args ...any) {
	if f.legacy {
		findings.Hazardf(at, "LiteLLM 1.82 "+format, args...)
	} else {
		findings.NotModelledf(at, "unlike current versions, LiteLLM 1.82 "+format, args...)
	}
}

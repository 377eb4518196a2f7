package imported

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
)

// In returns the config layers of a policy, those that other layers hold included.
func In(policy policies.Policy) (found []*Layer) {
	for _, layer := range policy {
		switch layer := layer.(type) {
		case *Layer:
			found = append(found, layer)
		case policies.Router:
			for _, branch := range layer.Branches() {
				found = append(found, In(branch.Layers)...)
			}
		}
	}
	return found
}

// InSystem returns the config layers of a client and of its services.
func InSystem(policy system.Policy) (found []*Layer) {
	for _, layers := range policy.Lists() {
		found = append(found, In(layers)...)
	}
	return found
}

// Keys returns the keys of the config layers in the client's and the services' own lists, with their paths in the policy.
func Keys(policy system.Policy) (keys []config.Key) {
	for prefix, layers := range policy.Lists() {
		names := layerpath.Names{}
		for _, layer := range layers {
			if layer, ok := layer.(*Layer); ok {
				path := prefix + names.Next(layer.Kind())
				for _, key := range layer.policy.Keys {
					key.Path = path + "." + key.Path
					keys = append(keys, key)
				}
			}
		}
	}
	return keys
}

// Notes returns sentences for a report on what the layer's figures rest on.
func (l *Layer) Notes() []string {
	format := l.loaded.Format
	notes := []string{fmt.Sprintf("Read as %s configuration. %s", format.Name, format.Basis)}
	if len(l.policy.Assumptions) > 0 {
		assumed := slicex.Map(l.policy.Assumptions, config.Assumption.String)
		notes = append(notes, "Assumed: "+strings.Join(assumed, "; ")+".")
	}
	findings := l.policy.AllFindings()
	for _, finding := range findings.NotModelled {
		notes = append(notes, "Not modelled: "+finding.String()+".")
	}
	for _, finding := range findings.Hazards {
		notes = append(notes, "Hazard: "+finding.String()+text.If(!strings.HasSuffix(finding.String(), "?"), "."))
	}
	return notes
}

// Describe writes a layer on one line, as a scenario would.
func Describe(layer policies.Layer) string {
	settings, _ := json.Marshal(layer) // it has been bound from such a form
	flow, _ := conf.FlowYAML(settings)
	return layer.Kind() + ": " + flow
}

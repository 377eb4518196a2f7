package wording

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// settingsTable lists each policy's layers.
func settingsTable(s *document.Scenario) blocks.Table {
	table := blocks.Table{Title: "Settings, outermost layer first", Columns: policyColumns("layer", "settings"), Labels: 2}
	var written struct{ Policies map[string]savedPolicy }
	if json.Unmarshal(s.Resolved, &written) != nil {
		return table
	}
	for _, p := range s.EachPolicy() {
		policy, found := written.Policies[p.Name]
		if !found {
			continue
		}
		var expanded savedPolicy
		if json.Unmarshal(s.Expanded[p.Name], &expanded) != nil {
			expanded = savedPolicy{}
		}
		addLayers(&table, p.Name, text.If(hasServices(s), theClient+": "), policy.Client, expanded.Client)
		for _, service := range slicex.SortedKeys(policy.Services) {
			addLayers(&table, p.Name, service+": ", policy.Services[service], expanded.Services[service])
		}
	}
	return table
}

// savedLayer is a layer as results hold it. It may be of a kind that this program does not know.
type savedLayer map[string]json.RawMessage

type savedPolicy struct {
	Client   []savedLayer
	Services map[string][]savedLayer
}

// UnmarshalJSON takes a list of layers to be the client's.
func (p *savedPolicy) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &p.Client) == nil {
		return nil
	}
	type longForm savedPolicy
	return json.Unmarshal(data, (*longForm)(p))
}

// addLayers adds the rows of one caller's layers. expanded is the same list with its presets spelt out, or nil.
func addLayers(table *blocks.Table, policy, caller string, layers, expanded []savedLayer) {
	add := func(kind string, settings blocks.Cell) {
		table.Add([]blocks.Cell{{Text: policy}, {Text: caller + kind}, settings})
	}
	if len(layers) == 0 {
		add("none", blocks.Cell{Text: "one attempt, with no timeout"})
	}
	if expanded != nil {
		presets := slicex.Filter(layers, func(layer savedLayer) bool { return layer["preset"] != nil })
		layers = slices.Concat(presets, expanded)
	}
	for _, layer := range layers {
		for _, kind := range slicex.SortedKeys(layer) {
			flow, _ := conf.FlowYAML(layer[kind]) // it has just been read as JSON
			if strings.HasPrefix(flow, "{") {
				flow = flow[1 : len(flow)-1]
			}
			add(kind, blocks.Cell{Text: flow, Note: text.If(kind == "preset" && expanded != nil, "The layers below are the whole policy, with this preset spelt out.")})
		}
	}
}

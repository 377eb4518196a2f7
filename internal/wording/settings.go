package wording

import (
	"encoding/json"
	"maps"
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
	var written struct {
		Policies map[string][]map[string]json.RawMessage
	}
	if json.Unmarshal(s.Resolved, &written) != nil {
		return table
	}
	for _, p := range s.EachPolicy() {
		layers, found := written.Policies[p.Name]
		add := func(kind string, settings blocks.Cell) {
			table.Add([]blocks.Cell{{Text: p.Name}, {Text: kind}, settings})
		}
		if found && len(layers) == 0 {
			add("none", blocks.Cell{Text: "one attempt, with no timeout"})
		}
		var expanded []map[string]json.RawMessage
		if json.Unmarshal(s.Expanded[p.Name], &expanded) == nil {
			presets := slicex.Filter(layers, func(layer map[string]json.RawMessage) bool { return layer["preset"] != nil })
			layers = slices.Concat(presets, expanded)
		}
		for _, layer := range layers {
			for _, kind := range slices.Sorted(maps.Keys(layer)) {
				flow, _ := conf.FlowYAML(layer[kind]) // it has just been read as JSON
				if strings.HasPrefix(flow, "{") {
					flow = flow[1 : len(flow)-1]
				}
				add(kind, blocks.Cell{Text: flow, Note: text.If(kind == "preset" && expanded != nil, "The layers below are the whole policy, with this preset spelt out.")})
			}
		}
	}
	return table
}

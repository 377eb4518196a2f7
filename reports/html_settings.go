package reports

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
)

// settings lists each policy's layers near its figures, folded where they would push the charts far down.
func (s *subject) settings(oneOfSeveral bool) {
	const mostRows = 12
	grid := settingsGrid(s.engines[0])
	if oneOfSeveral || len(grid.Rows) > mostRows {
		s.Folded("Each policy's settings", func() { s.Table(grid, "") })
	} else {
		s.Table(grid, "")
	}
}

func settingsGrid(s *Scenario) Grid {
	grid := Grid{Title: "Settings, outermost layer first", Columns: wordColumns("policy", "layer", "settings"), Labels: 2}
	var written struct {
		Policies map[string][]map[string]json.RawMessage
	}
	if json.Unmarshal(s.Resolved, &written) != nil {
		return grid
	}
	for _, p := range s.EachPolicy() {
		layers, found := written.Policies[p.Name]
		add := func(kind string, settings Cell) {
			grid.Rows = append(grid.Rows, []Cell{{Text: p.Name}, {Text: kind}, settings})
		}
		if found && len(layers) == 0 {
			add("none", Cell{Text: "one attempt, with no timeout"})
		}
		var expanded []map[string]json.RawMessage
		if json.Unmarshal(s.Expanded[p.Name], &expanded) == nil {
			presets := filtered(layers, func(layer map[string]json.RawMessage) bool { return layer["preset"] != nil })
			layers = slices.Concat(presets, expanded)
		}
		for _, layer := range layers {
			for _, kind := range slices.Sorted(maps.Keys(layer)) {
				text, _ := conf.FlowYAML(layer[kind]) // it has just been read as JSON
				if strings.HasPrefix(text, "{") {
					text = text[1 : len(text)-1]
				}
				add(kind, Cell{Text: text, Note: textIf(kind == "preset" && expanded != nil, "The layers below are the whole policy, with this preset spelt out.")})
			}
		}
	}
	return grid
}

package reports

import (
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	c "maragu.dev/gomponents/components"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/compare"
)

// glosses put the metrics in plain words, under their names.
var glosses = map[string]string{
	"success_rate": "calls that succeeded", "ok_p50": "typical success", "ok_p99": "slow success", "p99": "slow call, any end",
	"amplification": "attempts a call", "peak_rps": "busiest 100 ms", "peak_retry_rps": "retries, busiest 100 ms",
	"ttft_p50": "typical first token", "ttft_p99": "slow first token", "cost": "of all served",
	"wasted": "served too late", "early_retries": "before Retry-After", "elapsed": "to the last call's end",
	"recovery": "until success is back", "latency_recovery": "until latency is back",
	"breaker_opens": "across the fleet", "false_opens": "outside any fault",
	"time_to_open": "from a fault's start", "time_to_close": "from a fault's end",
}

// Table adds a grid, unless it has no rows. The tag, such as an engine, stands beside its title.
func (p *HTMLPage) Table(grid Grid, tag string) { p.linkedTable(grid, tag, nil) }

// linkedTable makes the first cell of each row a link, if there is a function to say where to.
func (p *HTMLPage) linkedTable(grid Grid, tag string, link func(row []Cell) string) {
	if len(grid.Rows) == 0 {
		return
	}
	heads := g.Map(grid.Columns, func(column Column) g.Node {
		identity, gloss := p.identities[column.Name], glosses[column.Name]
		// Only a summary has policies for columns.
		if link == nil || column.Words || slices.Contains(grid.Columns, Column{Name: "policy", Words: true}) {
			identity = 0
		} else {
			gloss = ""
		}
		return h.Th(h.Scope("col"), classIf(column.Words, "words"), identity.Marker(), textNode(column.Name), note(gloss))
	})
	var rows g.Group
	for y, row := range grid.Rows {
		var cells g.Group
		repeats := y > 0
		for x, cell := range row {
			// A label that repeats the one above is left for screen readers alone.
			repeats = repeats && x < grid.Labels-1 && cell.Text == grid.Rows[y-1][x].Text
			content := p.cell(grid.Columns[x], cell)
			if x == 0 && link != nil && !repeats {
				content = h.A(h.Href("#"+link(row)), content)
			}
			if x < grid.Labels {
				cells = append(cells, classIf(x == 0 && repeats, "continues"), h.Th(h.Scope("row"), c.Classes{"words": true, "repeats": repeats}, h.Div(content)))
			} else {
				cells = append(cells, h.Td(classIf(grid.Columns[x].Words, "words"), h.Data("column", harmless(grid.Columns[x].Name)), content))
			}
		}
		rows = append(rows, h.Tr(cells))
	}
	p.addTitled(grid.Title, tag,
		h.Div(h.Class("table"), h.Style("--columns:"+strconv.Itoa(len(heads))), h.TabIndex("0"), h.Table(h.THead(h.Tr(heads)), h.TBody(rows))),
		g.If(grid.Legend != "", h.P(h.Class("small"), textNode(grid.Legend))))
}

func (p *HTMLPage) cell(column Column, cell Cell) g.Node {
	text := textNode(joinSome(" ", string(cell.Mark), cell.Text))
	if bad := cell.Bad || column.Name == "trouble" && cell.Text != ""; bad || cell.Mark != compare.Unmarked {
		text = h.Span(c.Classes{"best": cell.Mark == compare.Best, "tied": cell.Mark == compare.Tied, "bad": bad}, text)
	}
	return g.Group{g.If(column.Name == "policy", p.identities[cell.Text].Marker()), text, note(cell.Note)}
}

func note(text string) g.Node { return g.If(text != "", h.Small(textNode(text))) }

func classIf(applies bool, class string) g.Node { return g.If(applies, h.Class(class)) }

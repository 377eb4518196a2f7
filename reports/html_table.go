package reports

import "github.com/drover/drover/reports/charts"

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

type tableView struct {
	Title, Tag, Legend string
	Heads              []headView
	Rows               []rowView
}

type headView struct {
	Column
	Gloss    string
	Identity charts.Identity
}

type rowView struct {
	// Continues is true if the row is about the same thing as the one above.
	Continues bool
	Cells     []cellView
}

type cellView struct {
	Cell
	Words, Label, Repeats bool
	Identity              charts.Identity
	Link                  string
}

// Table adds a grid, unless it has no rows. The tag, such as an engine, stands beside its title.
func (p *HTMLPage) Table(grid Grid, tag string) { p.linkedTable(grid, tag, nil) }

// linkedTable makes the first cell of each row a link, if there is a function to say where to.
func (p *HTMLPage) linkedTable(grid Grid, tag string, link func(row []Cell) string) {
	if len(grid.Rows) == 0 {
		return
	}
	view := tableView{Title: grid.Title, Tag: tag, Legend: grid.Legend}
	for _, column := range grid.Columns {
		head := headView{Column: column, Gloss: glosses[column.Name]}
		if link != nil && !column.Words && grid.Labels < 3 {
			head.Gloss, head.Identity = "", p.identities[column.Name]
		}
		view.Heads = append(view.Heads, head)
	}
	for y, row := range grid.Rows {
		drawn, repeats := rowView{}, y > 0
		for x, cell := range row {
			repeats = repeats && x < grid.Labels-1 && cell.Text == grid.Rows[y-1][x].Text
			c := cellView{Cell: cell, Words: grid.Columns[x].Words, Label: x < grid.Labels, Repeats: repeats}
			if grid.Columns[x].Name == "policy" {
				c.Identity = p.identities[cell.Text]
			}
			if x == 0 && link != nil && !repeats {
				c.Link = link(row)
			}
			drawn.Cells, drawn.Continues = append(drawn.Cells, c), drawn.Continues || repeats
		}
		view.Rows = append(view.Rows, drawn)
	}
	addBlock(p, "table", view)
}

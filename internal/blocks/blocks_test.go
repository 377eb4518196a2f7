package blocks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/charts"
)

func render(format string, body ...Block) (string, error) {
	var out strings.Builder
	err := Write(&out, format, func(Medium) *Document { return &Document{Body: body} })
	return out.String(), err
}

func rendered() (names []string) {
	for _, format := range Formats {
		if format.render != nil {
			names = append(names, format.Name)
		}
	}
	return names
}

// A renderer that forgets a kind of block fails here.
func TestEveryFormatShowsEveryBlockAsText(t *testing.T) {
	const odd = "needle<b>\x1b"
	table := Table{Columns: Words("name"), Rows: [][]Cell{Cells(odd)}}
	for _, format := range rendered() {
		for _, block := range []Block{
			Group{Paragraph(odd)}, Beside{Group{Paragraph(odd)}}, Section{Blocks: Group{Paragraph(odd)}}, Fold{"more", Group{Paragraph(odd)}},
			Heading{Title: odd}, Subheading{Title: odd}, Warning(odd), Answer{Text: odd}, List{Items: []string{odd}},
			List{Items: []string{"first", "second"}, Details: []string{odd}},
			Checklist{Items: []Check{{Claim: odd}}}, Outline{"top", []Outline{{Text: odd}}}, Code{Text: odd}, Command{Text: odd}, table, Sparklines(table),
			Diagram{Root: Outline{Text: odd}},
		} {
			out, err := render(format, block)
			require.NoError(t, err)
			assert.Contains(t, out, "needle", "%T as %s", block, format)
			assert.NotContains(t, out, "\x1b", "%T as %s", block, format)
			assert.False(t, format == "html" && strings.Contains(out, "needle<b>"), "%T", block)
		}
	}
}

func TestEmptyBlocksShowNothing(t *testing.T) {
	for _, format := range rendered() {
		empty, _ := render(format)
		out, err := render(format, nil, Group{}, Beside{Group{}}, Section{}, Paragraph(""), Warning(""), Answer{}, List{}, Checklist{},
			Code{Title: "code"}, Command{Title: "command"}, Table{Title: "table"}, Sparklines{Title: "sparklines"})
		require.NoError(t, err)
		assert.Equal(t, empty, out, format)
	}
}

func TestNothingIsWrittenIfAChartFails(t *testing.T) {
	out, err := render("html", Heading{Title: "tuning"}, Chart{&charts.HeatMap{Rows: []string{"1s"}, Columns: []string{"1", "2"}}})
	require.ErrorContains(t, err, "needs 1 rows of 2 cells")
	assert.Empty(t, out)
}

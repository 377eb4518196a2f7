package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover/drover/internal/conf"
)

// parse takes the keys of a replay block but its file.
func parse(t testing.TB, keys, text string) (*Recording, error) {
	t.Helper()
	node, err := conf.Parse("test", []byte("{file: x.csv, "+keys+"}"))
	require.NoError(t, err)
	var config Config
	require.NoError(t, conf.Bind(node, &config))
	return parseRecording("x.csv", []byte(text), &config)
}

func read(t testing.TB, keys, text string) ([]Row, error) {
	t.Helper()
	recording, err := parse(t, keys, text)
	if err != nil {
		return nil, err
	}
	return recording.Rows, nil
}

const (
	everything = "columns: {time: t, rate: r, errors: e, latency: l}"
	rateAlone  = "columns: {time: t, rate: r}"
	plain      = "t,r,e,l\n0s,1200/s,0.5%,80ms\n30s,2.5/s,40%,1.5s\n"
)

func TestOneTableInManyForms(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	require.NoError(t, err)
	for name, form := range map[string]struct{ keys, text string }{
		"plain":               {everything, plain},
		"BOM and CRLF":        {everything, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")},
		"CR":                  {everything, strings.ReplaceAll(plain, "\n", "\r")},
		"UTF-16 with tabs":    {everything, utf16},
		"stated separator":    {everything, "sep=|\n" + strings.ReplaceAll(plain, ",", "|")},
		"titles and blanks":   {everything, "The \"big\" one, r\n,,,\n" + strings.ReplaceAll(plain, "\n", ",,\n\n , ,\n")},
		"other columns":       {everything, "L, note ,E,R,T\n80 MS, \"a,\nb\",0.5 %,\"1,200 req/s\",0\n1.5 s,,40\u00a0%,2.5 rps,30 seconds"},
		"decimal commas":      {everything, "t;r;e;l\n0s;1.200/s;0,5%;80ms\n30s;2,5/s;40%;1,5s"},
		"spaces in thousands": {everything, "t;r;e;l\n0s;1\u202f200/s;0,5%;80ms\n30s;2,5/s;40%;1 500 ms"},
		"K for thousands":     {everything, "t,r,e,l\n0s,1.20 K req/s,0.5%,80000 µs\n30s,150/m,40%,1.5s"},
		"units in headers": {
			"columns: {time: elapsed_ms, rate: Requests per minute, errors: '% failed', latency: 'p50 [s]'}",
			"elapsed_ms,Requests per minute,% failed,p50 [s]\n0,72000,0.5,0.08\n30000,150,40,1.5",
		},
		"units in the block": {everything + ", units: {time: m, rate: /h, errors: share, latency: ms}", "t,r,e,l\n0,4.32e6,.005,80\n0.5,9000,0.4,1500"},
		"counts":             {everything + ", units: {rate: count, errors: count}", "t,r,e,l\n0s,36000,180,80ms\n30s,75,30,1.5s"},
		"errors a second":    {everything, "t,r,e,l\n0s,1200/s,6/s,80ms\n30s,2.5/s,1 err/s,1.5s"},
		"newest first":       {everything + ", order: sort", "t,r,e,l\n30s,2.5/s,40%,1.5s\n0s,1200/s,0.5%,80ms"},
		"scaled":             {everything + ", scale: 0.1", "t,r,e,l\n0s,12000/s,0.5%,80ms\n30s,25/s,40%,1.5s"},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := read(t, form.keys, form.text)
			require.NoError(t, err)
			var got []float64
			for _, row := range rows {
				got = append(got, row.From.Seconds(), row.Until.Seconds(), row.Rate, row.Errors, row.Latency)
			}
			want := []float64{0, 30, 1200, 0.005, 0.08, 30, 60, 2.5, 0.4, 1.5}
			require.Len(t, got, len(want))
			assert.InDeltaSlice(t, want, got, 1e-9)
		})
	}
}

func TestTimesTwoMinutesApart(t *testing.T) {
	for _, times := range [][3]string{
		{"2024-03-15T23:59:00Z", "2024-03-16T00:01:00Z"},
		{"2024-03-31T01:59:00.250+01:00", "2024-03-31T03:01:00.250+02:00"},
		{"2024-03-15 23:59:00 UTC", "2024-03-16 05:31:00 +0530"},
		{"2024/3/15 23:58", "2024/3/16"},
		{"3/15/2024 11:59:00 PM", "3/16/2024 12:01:00 am"},
		{"12/03/24 23:59", "13/03/24 00:01"},
		{"01.02.2024 23:59", "02.02.2024 00:01"},
		{"01/02/2024 23:59", "02/02/2024 00:01", "dates: day-first"},
		{"01/02/2024 23:59", "01/03/2024 00:01", "dates: month-first"},
		{"Mar 15, 2024 @ 23:59:00.000", "Mar 16, 2024 @ 00:01:00.000"},
		{"15-Mar-24 23:59", "16-Mar-24 00:01"},
		{"1710547140", "1710547260"},
		{"1710547140000", "1710547260000"},
		{"1710547140000000000", "1710547260000000000"},
		{"45366.9993055556", "45367.0006944444", "units: {time: d}"},
		{"11:59:00", "12:01:00"},
		{"11:59 AM", "12:01 PM"},
		{"12:59 AM", "1:01 AM"},
		{"13:59", "14:01", "units: {time: m}"},
		{"13:59", "15:59", "units: {time: s}"},
		{"59:30.5", "61:30.5"},
		{"1m30s", "3.5 min"},
	} {
		rows, err := read(t, rateAlone+", "+times[2], fmt.Sprintf("t;r\n%s;1/s\n%s;1/s", times[0], times[1]))
		if assert.NoError(t, err, "%q", times) {
			assert.Equal(t, 2*time.Minute, rows[1].From, "%q", times)
		}
	}
}

func TestDoubtIsAnErrorThatNamesTheCellAndTheRemedy(t *testing.T) {
	const start = "t;r;e;l\n0s;10/s;0;1s\n"
	for _, bad := range []struct{ keys, text, place, remedy string }{
		{rateAlone, "t;r\n01/02/2024 10:00;1/s\n01/02/2024 10:01;1/s", `x.csv:2: column 1 (t) = "01/02/2024 10:00"`, "1 February or January 2; set replay.dates"},
		{rateAlone, "t;r\n13/02/2024;1/s\n02/14/2024;1/s", `:3: column 1 (t) = "02/14/2024"`, "is not a time"},
		{rateAlone, "t;r\n10:00;1/s\n10:01;1/s", `:2: column 1 (t) = "10:00"`, "replay.units.time"},
		{rateAlone, "t;r\n0;1/s\n60;1/s", `:3: column 1 (t) = "60"`, "replay.units.time"},
		{rateAlone, "t;r\n23:59:00;1/s\n00:00:00;1/s", ":3: column 1", "add the date"},
		{rateAlone, "t;r\n2024-03-15T10:00Z;1/s\n2024-03-15T10:01;1/s", ":3: column 1", "write them all one way"},
		{rateAlone, "t;r\n2024-03-15;1/s\n2025-03-15;1/s", ":3: column 1", "is over 720h"},
		{rateAlone, "t;r\n13:00 PM;1/s\n13:01 PM;1/s", ":2: column 1", "not a time of day"},
		{everything, start + "1s;1.234/s;0;1s", `:3: column 2 (r) = "1.234/s"`, "1.234 or 1234; set replay.decimal"},
		{everything, start + "1s;1.5/s;0;1,5s", `:3: column 4 (l) = "1,5s"`, "with a decimal point"},
		{everything, start + "1s;10;0;1s", `:3: column 2 (r) = "10"`, "replay.units.rate to one of: /s, /m, /h, count"},
		{everything, start + "1s;10/s;0.5;1s", `:3: column 3 (e) = "0.5"`, "replay.units.errors to one of: percent, share, /s"},
		{everything, start + "1s;10/s;0;120", `:3: column 4 (l) = "120"`, "replay.units.latency"},
		{everything, start + "1s;10/s;0;5%", ":3: column 4", "not in a unit of latency"},
		{everything, start + "1s;10/s;101%;1s", ":3: column 3", "more than all the calls"},
		{everything, start + "1s;0;1/s;1s", ":3: column 3", "more than all the calls"},
		{everything, start + "1s;-1/s;0;1s", ":3: column 2", "is negative"},
		{everything, start + "1s;1e99/s;0;1s", ":3: column 2", "too large"},
		{everything, start + "1s;#DIV/0!;0;1s", ":3: column 2", "is not a number; correct it"},
		{everything, start + ";req/s;%;ms", ":3: column 1", "units go in the header"},
		{everything, start + "1s;10/s;N/A;1s", ":3: column 3", "replay.gaps: hold"},
		{everything, start + "1s;10/s;0", ":3: column 4", "replay.gaps: hold"},
		{everything, start + "1s;10/s;0;1s\n3s;10/s;0;1s", `:4: column 1 (t) = "3s"`, "replay.gaps: hold"},
		{everything, start + "2s;10/s;0;1s\n1s;10/s;0;1s", `:4: column 1 (t) = "1s"`, "replay.order: sort"},
		{everything, start + "0s;10/s;0;1s", ":3: column 1", "also the time on line 2"},
		{everything, start + "Total;10/s;0;1s", `:3: column 1 (t) = "Total"`, "remove the row"},
		{everything, start + "1s;\"10/s;0;1s\n2s;10/s;0;1s", "x.csv:3:", "stray quote"},
		{everything, start, "x.csv:1:", "fewer than two rows"},
		{rateAlone + ", gaps: hold", "t,r\n0s,\n1s,1/s", ":2: column 2", "no row before it"},
		{rateAlone, "t,r\n0s,1,5/s\n1s,1/s", "x.csv:2:", "has 3 cells, and the header 2"},
		{rateAlone, "t,r,R\n0s,1/s,2/s", "x.csv:1: replay.columns.rate", "columns 2 and 3"},
		{rateAlone, "", "x.csv", "holds no table"},
		{rateAlone, "t\x00,\x00r\x00", "x.csv", "holds no table"},
		{"columns: {time: t, rate: requets}", "title\nt;requests\n0s;1/s", `x.csv:2: replay.columns.rate = "requets"`, `did you mean "requests"?`},
		{"columns: {time: t, errors: error count}", "t,error count\n0s,1\n1s,1", ":2: column 2", "add replay.columns.rate"},
		{"columns: {time: t, latency: latency (min)}", "t,latency (min)\n0s,1\n1s,1", ":2: column 2", "replay.units.latency"},
		{"columns: {time: t, latency: a, latency_p99: b}", "t,a,b\n0s,2s,1s\n1s,1s,1s", ":2: column 3", "below the row's median"},
	} {
		_, err := read(t, bad.keys, bad.text)
		assert.ErrorContains(t, err, bad.place, bad.text)
		assert.ErrorContains(t, err, bad.remedy, bad.text)
	}
}

func TestKeysSettleWhatTheFileLeavesOpen(t *testing.T) {
	for mark, want := range map[string]float64{"point": 1.234, "comma": 1234} {
		rows, err := read(t, rateAlone+", decimal: "+mark, "t;r\n0s;1.234/s\n1s;1/s")
		require.NoError(t, err)
		assert.Equal(t, want, rows[0].Rate)
	}
	// A count is of one usual step, however long the gap after it.
	rows, err := read(t, rateAlone+", gaps: hold, units: {rate: count}", "t,r\n0s,10\n10s,\n20s,30\n60s,40")
	require.NoError(t, err)
	const s = time.Second
	assert.Equal(t, []Row{
		{Line: 2, Until: 10 * s, Rate: 1}, {Line: 3, From: 10 * s, Until: 20 * s, Rate: 1},
		{Line: 4, From: 20 * s, Until: 60 * s, Rate: 3}, {Line: 5, From: 60 * s, Until: 70 * s, Rate: 4},
	}, rows)
}

func TestLimits(t *testing.T) {
	text := []byte("t,r\n")
	for i := range maxRows {
		text = fmt.Appendf(text, "%ds,1/s\n", i)
	}
	rows, err := read(t, rateAlone, string(text))
	require.NoError(t, err)
	assert.Len(t, rows, maxRows)
	_, err = read(t, rateAlone, string(text)+"11000s,1/s")
	assert.ErrorContains(t, err, "past the limit of 11000 rows")
	_, err = parseRecording("x.csv", make([]byte, maxFileSize+1), &Config{})
	assert.ErrorContains(t, err, "over the limit of 64 MiB")
}

func FuzzAnyTextGivesSoundRowsOrAPlacedError(f *testing.F) {
	for _, text := range []string{plain, "sep=;\nt;r;e;l\n13/02/2024 10:00;1,5/s;1%;1s\n13/02/2024 10:01;;0;0", "t\tr\te\tl\n1:00 PM\t1K/s\t1/s\t2ms\n1:01:02\t0\t0\t0", "sep=\""} {
		f.Add(text, false)
		f.Add(text, true)
	}
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		keys := everything
		if lenient {
			keys += ", gaps: hold, order: sort, units: {time: s, rate: count, errors: count, latency: ms}"
		}
		rows, err := read(t, keys, text)
		if err != nil {
			var placed *conf.Error
			require.ErrorAs(t, err, &placed)
			return
		}
		var end time.Duration
		for _, row := range rows {
			require.True(t, row.From == end && row.Until > row.From, "%+v", row)
			require.True(t, row.Rate >= 0 && row.Rate <= 1e12 && row.Errors >= 0 && row.Errors <= 1 && row.Latency >= 0, "%+v", row)
			end = row.Until
		}
	})
}

package replay

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
)

const (
	counted    = "columns: {time: t, rate: r, errors: e}, units: {rate: count, errors: count}"
	byStatus   = "columns: {time: t, successes: 2xx, errors: [429, 5xx]}, units: {rate: count}"
	longForm   = "columns: {time: t, series: s, value: v, successes: 2xx, errors: 5xx}, units: {rate: count}"
	traced     = "rows: requests, columns: {time: t, prompt_tokens: p, output_tokens: o}"
	longSample = "t,s,v\n10s,503,40\n0s,200,100\n10s,200,60\n20s,200,50\n"
	locust     = `Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%,99%,Total Request Count
1710511200,0,,Aggregated,0.000000,0.000000,N/A,N/A,0
1710511201,5,GET,/a,4.000000,0.000000,10,20,4
1710511201,5,,Aggregated,10.000000,0.000000,80,200,10
1710511202,5,,Aggregated,10.000000,4.000000,900,2000,20
`
)

func TestOneOutageInManyShapes(t *testing.T) {
	for name, form := range map[string][2]string{
		"a blank count of errors":     {counted, "t,r,e\n0s,100,\n10s,100,40\n20s,50,\n"},
		"a blank count is never held": {counted + ", gaps: hold", "t,r,e\n0s,100,-\n10s,100,40\n20s,50,\n"},
		"Grafana's events":            {"columns: {time: t, rate: r, errors: e}", "t,r,e\n0s,10 evt/s,\n10s,10 evt/s,4 evt/s\n20s,300 evt/m,\n"},
		"a column for each status":    {byStatus, "t,200,201,429,500,503,500ms\n0s,90,10,,,,1\n10s,60,,10,5,25,1\n20s,50,,,,,1\n"},
		"statuses as labels":          {byStatus, "t,HTTP 200,429,\"x{code=\"\"503\"\"}\"\n0s,100,,\n10s,60,,40\n20s,50,,\n"},
		"several rates":               {"columns: {time: t, rate: [a, b], errors: e}", "t,a,b,e\n0s,4/s,6/s,0\n10s,10/s,,40%\n20s,1/s,4/s,0\n"},
		"a long table by status":      {longForm, longSample},
		"a long table by metric": {
			"columns: {time: t, series: s, value: v, rate: calls (rps), errors: Errors %}, where: {zone: A}",
			"t,zone,s,v\n0s,a,calls (rps),10\n0s,b,calls (rps),7\n0s,a,errors %,0\n0s,a,cpu,x\n10s,a,calls (rps),10\n10s,a,errors %,40\n20s,a,calls (rps),5\n20s,a,errors %,0\n",
		},
		"counters, with a restart": {"columns: {time: t, rate: r, errors: e}, counts: cumulative", "t,r,e\n0s,9000,\n10s,9100,\n20s,9200,40\n30s,50,0\n"},
	} {
		rows, err := read(t, form[0], form[1])
		require.NoError(t, err, name)
		var got []float64
		for _, row := range rows {
			got = append(got, row.Until.Seconds(), row.Rate, row.Errors)
		}
		require.Len(t, got, 9, name)
		assert.InDeltaSlice(t, []float64{10, 10, 0, 20, 10, 0.4, 30, 5, 0}, got, 1e-9, name)
	}
}

func TestLocustsHistory(t *testing.T) {
	recording, err := parse(t, "columns: {time: Timestamp, rate: Requests/s, errors: Failures/s, latency: 50%, latency_p99: 99%}, where: {Name: Aggregated}", locust)
	require.NoError(t, err)
	const s = time.Second
	assert.Equal(t, []Row{
		{Line: 2, Until: s, Latency: 0.08, LatencyP99: 0.2},
		{Line: 4, From: s, Until: 2 * s, Rate: 10, Latency: 0.08, LatencyP99: 0.2},
		{Line: 5, From: 2 * s, Until: 3 * s, Rate: 10, Errors: 0.4, Latency: 0.9, LatencyP99: 2},
	}, recording.Rows)
}

func TestAShapeInDoubtIsAnErrorThatNamesItsCause(t *testing.T) {
	const rising = "0s,100\n1s,200\n2s,310\n3s,400\n"
	const summed = "0s,9000\n1s,9100\n2s,9200\n3s,6200\n4s,6300\n"
	for _, bad := range [][3]string{
		{rateAlone, "t,r\n" + rising, "x.csv:2: column 2 (r) = \"100\": starts a column that only rises"},
		{rateAlone + ", units: {rate: count}", "t,r\n" + rising, "replay.counts: cumulative"},
		{"columns: {time: t, rate: http_requests_total}, units: {rate: /s}", "t,http_requests_total\n0s,5\n1s,9", "only rises"},
		{"columns: {time: t, rate: http_requests_total}, units: {rate: count}", "t,http_requests_total\n" + summed, "only rises"},
		{rateAlone + ", counts: cumulative", "t,r\n" + summed, `x.csv:5: column 2 (r) = "6200": is a fall, but to too much for a restart`},
		{rateAlone + ", counts: cumulative", "t,r\n0s,5\n1s,\n2s,9", "holds no running total"},
		{rateAlone + ", counts: cumulative", "t,r\n0s,\n1s,9000\n2s,9010", "holds no running total"},
		{"columns: {time: Timestamp, rate: Requests/s}", locust, "choose one with replay.where"},
		{rateAlone, longSample, "set replay.columns.series and value"},
		{rateAlone + ", where: {t: never}", "t,r\n" + rising, "match replay.where"},
		{longForm, longSample + "20s,200,1", "has a figure for this time on line 5 too"},
		{longForm, "t,s,v\n0s,200,1\n1s,200,1", "no such series"},
		{longForm, "t,s,v\n23:59:00,200,1\n00:00:00,200,1\n00:00:00,500,1", "add the date"},
		{"columns: {time: t, successes: 200, errors: [503, 5xx]}", "t,200,503\n", `would count "503" twice`},
		{"columns: {time: t, successes: a, errors: b}", "t,a,b\n0s,1/s,5%\n1s,1/s,0", "cannot be added to the successes"},
		{"columns: {time: t, rate: r, errors: e}", "t,r,e\n0s,1/s,5%\n1s,1/s,", "replay.gaps: hold"},
		{traced, "t,p,o\n0s,1.5,1\n1s,1,1", ":2: column 2 (p) = \"1.5\": is not a whole number of tokens"},
		{traced, "t,p,o\n23:59:59,1,1\n00:00:01,1,1", "add the date"},
	} {
		_, err := read(t, bad[0], bad[1])
		assert.ErrorContains(t, err, bad[2], bad[1])
	}
	for _, keys := range []string{"counts: per_row, units: {rate: count}", "units: {rate: /s}"} {
		rows, err := read(t, rateAlone+", "+keys, "t,r\n"+rising)
		require.NoError(t, err)
		assert.InDelta(t, 400, rows[3].Rate, 0, keys)
	}
}

func TestTheFilesOwnClockIsKept(t *testing.T) {
	for times, want := range map[[2]string]string{
		{"2024-03-15T14:05:00+05:30", "2024-03-15T14:00:00+05:30"}: "2024-03-15 14:00:00",
		{"1710511200", "1710511260"}:                               "2024-03-15 14:00:00",
		{"2:00 PM", "2:01 PM"}:                                     "1970-01-01 14:00:00",
		{"00:10:00", "00:11:00"}:                                   "0001-01-01 00:00:00",
		{"2h", "3h"}:                                               "0001-01-01 00:00:00",
	} {
		recording, err := parse(t, rateAlone+", order: sort", fmt.Sprintf("t,r\n%s,1/s\n%s,1/s", times[0], times[1]))
		require.NoError(t, err)
		assert.Equal(t, want, recording.Start.Format(time.DateTime), times)
	}
}

func requestsOf(trace *Trace) (all []Request) {
	for n := range trace.Len() {
		all = append(all, trace.Request(n))
	}
	return all
}

func TestATraceKeepsItsTimesAndSizes(t *testing.T) {
	const ms, unordered = time.Millisecond, "t,p,o\n10.5s,20,\n10s,\"1,000\",1\n10.75s,30,3\n"
	for _, c := range []struct {
		keys, text string
		want       []Request
	}{
		{traced, unordered, []Request{{0, 1000, 1}, {500 * ms, 20, 0}, {750 * ms, 30, 3}}},
		{traced + ", scale: 0.5", unordered, []Request{{0, 1000, 1}, {750 * ms, 30, 3}}},
		{traced + ", scale: 2", "t,p,o\n0s,1,1\n0.5s,2,2", []Request{{0, 1, 1}, {250 * ms, 1, 1}, {500 * ms, 2, 2}, {500 * ms, 2, 2}}},
		{traced, "t,p,o\n14:00:00,1,1\n14:00:00,2,2\n14:00:01,3,3", []Request{{0, 1, 1}, {500 * ms, 2, 2}, {1000 * ms, 3, 3}}},
	} {
		recording, err := parse(t, c.keys+", decimal: point", c.text)
		require.NoError(t, err)
		assert.Equal(t, c.want, requestsOf(recording.Trace), c.keys)
	}
}

func BenchmarkATraceOfAMillionRows(b *testing.B) {
	text, start := []byte("t,p,o\n"), time.Date(2024, 3, 15, 14, 0, 0, 0, time.UTC)
	for i := range 1_000_000 {
		text = start.Add(time.Duration(i)*3601*time.Microsecond).AppendFormat(text, "2006-01-02 15:04:05.000000")
		text = fmt.Appendf(text, ",%d,%d\n", i%4000, i%300)
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := parse(b, traced, string(text))
		require.NoError(b, err)
	}
}

func FuzzAnyShapeGivesASoundRecordingOrAPlacedError(f *testing.F) {
	shapes := []string{byStatus, longForm, traced, traced + ", scale: 2.5", everything + ", counts: cumulative, gaps: hold, where: {z: a}"}
	for i, text := range []string{
		"t,200,429,503\n0s,1,,\n1s,,2,3", longSample, "t,p,o\n1s,1,\n0s,,2\n0s,3,3", "t,p,o\n0s,1,1\n1m,1,1\n1m,1,1", "t,r,e,l,z\n0s,5,,1s,a\n1s,9,1,,a\n3s,2,0,,a",
	} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, shape uint8) {
		recording, err := parse(t, shapes[int(shape)%len(shapes)], text)
		if err != nil {
			var placed *conf.Error
			require.ErrorAs(t, err, &placed)
			return
		}
		var end time.Duration
		for _, row := range recording.Rows {
			require.True(t, row.From == end && row.Until > row.From && row.Rate >= 0 && row.Errors >= 0 && row.Errors <= 1 && row.Latency >= 0, "%+v", row)
			end = row.Until
		}
		require.Positive(t, end)
		if recording.Trace != nil {
			requests := requestsOf(recording.Trace)
			require.True(t, slices.IsSortedFunc(requests, func(a, b Request) int { return int(a.At - b.At) }))
			require.Less(t, requests[len(requests)-1].At, end)
			require.LessOrEqual(t, len(recording.Rows), summaryRows+1)
		}
	})
}

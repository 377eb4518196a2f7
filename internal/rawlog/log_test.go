package rawlog_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// rawRecord is one line of a log, by column. A null is empty.
type rawRecord map[string]string

func (r rawRecord) number(column string) float64 {
	n, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

func readRecords(t *testing.T, path string) (records []rawRecord) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if filepath.Ext(path) == ".jsonl" {
		for line := range strings.Lines(string(data)) {
			require.True(t, gjson.Valid(line), line)
			record := rawRecord{}
			for column, value := range gjson.Parse(line).Map() {
				record[column] = value.String()
			}
			records = append(records, record)
		}
		return records
	}
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		record := rawRecord{}
		for i, column := range rows[0] {
			record[column] = row[i]
		}
		records = append(records, record)
	}
	return records
}

func recordsWith(records []rawRecord, column, value string) []rawRecord {
	return slices.DeleteFunc(slices.Clone(records), func(r rawRecord) bool { return r[column] != value })
}

func recompute(calls, attempts []rawRecord) (exact, percentiles map[string]float64) {
	size := func(records []rawRecord) float64 { return float64(len(records)) }
	succeeded := recordsWith(calls, "outcome", "ok")
	exact = map[string]float64{
		"calls": size(calls), "success_rate": size(succeeded) / size(calls), "outcome(503)": size(recordsWith(calls, "outcome", "503")),
		"attempts": size(attempts), "amplification": size(attempts) / size(calls), "answers(429)": size(recordsWith(attempts, "outcome", "429")),
		"wasted": size(recordsWith(attempts, "wasted", "true")), "early_retries": size(recordsWith(attempts, "early", "true")),
	}
	windows := map[string]map[int]float64{"peak_rps": {}, "peak_retry_rps": {}}
	for _, attempt := range attempts {
		exact["cost"] += attempt.number("cost")
		for name, rates := range windows {
			for back := 0; back < 10 && (name == "peak_rps" || attempt["number"] != "1"); back++ {
				start := int(math.Round(attempt.number("arrived")*1e9))/1e7 - back
				rates[start] += 10
				exact[name] = max(exact[name], rates[start])
			}
		}
	}
	percentile := func(records []rawRecord, until string, percent int) float64 {
		var latencies []float64
		for _, call := range records {
			if call[until] != "" {
				latencies = append(latencies, call.number(until)-call.number("due"))
			}
		}
		slices.Sort(latencies)
		return latencies[(len(latencies)*percent+99)/100-1]
	}
	return exact, map[string]float64{
		"p99": percentile(calls, "ended", 99), "ok_p50": percentile(succeeded, "ended", 50),
		"ok_p99": percentile(succeeded, "ended", 99), "ttft_p50": percentile(calls, "first_content", 50),
	}
}

func TestFiguresCanBeRecomputedFromRawRecords(t *testing.T) {
	for _, extension := range []string{".jsonl", ".csv"} {
		callPath, attemptPath := filepath.Join(t.TempDir(), "calls"+extension), filepath.Join(t.TempDir(), "attempts"+extension)
		callLog, err := rawlog.CreateCallLog(callPath)
		require.NoError(t, err)
		attemptLog, err := rawlog.CreateAttemptLog(attemptPath)
		require.NoError(t, err)
		scenario := resultstest.File(t, "../../reports/testdata/everything.yaml", "runs=2", "duration=12s")
		options := harness.Options{Engine: scenarios.Sim, Calls: callLog, Attempts: attemptLog}
		results, err := harness.Run(t.Context(), &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}, options)
		require.NoError(t, err)
		require.NoError(t, callLog.Commit())
		require.NoError(t, attemptLog.Commit())

		allCalls, allAttempts := readRecords(t, callPath), readRecords(t, attemptPath)
		for _, policy := range results.Scenarios[0].Policies {
			calls, attempts := recordsWith(allCalls, "policy", policy.Name), recordsWith(allAttempts, "policy", policy.Name)
			for _, run := range policy.Runs {
				exact, percentiles := recompute(recordsWith(calls, "run", fmt.Sprint(run.Index)), recordsWith(attempts, "seed", fmt.Sprint(run.Seed)))
				for name, want := range exact {
					assert.InDelta(t, want, float64(run.Metrics.Get(metrics.Name(name))), 1e-9, "%s of %s", name, policy.Name)
				}
				for name, want := range percentiles {
					assert.InEpsilon(t, want, float64(run.Metrics.Get(metrics.Name(name))), 0.01, "%s of %s", name, policy.Name)
				}
			}
			assert.Len(t, recordsWith(calls, "class", "chat"), int(2*policy.Classes["chat"]["calls"]))
			assert.Len(t, recordsWith(attempts, "upstream", "backup"), int(2*policy.Upstreams["backup"]["attempts"]))
		}
	}
}

var oddLabel = rawlog.RunLabel{Scenario: `a,"b"`, Engine: document.Sim, Policy: "=1+1", Index: 2, Seed: math.MaxUint64, Upstreams: []string{"หลัก"}}

func logOf(t *testing.T, name string, calls ...recorder.Call) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	log, err := rawlog.CreateCallLog(path)
	require.NoError(t, err)
	record := log.Run(oddLabel)
	for i := range calls {
		record(&calls[i])
	}
	require.NoFileExists(t, path)
	require.NoError(t, log.Commit())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestRecordsKeepNamesAsTextAndTimesExact(t *testing.T) {
	call := recorder.Call{
		Origin: recorder.Origin{Call: 7, Client: 3, Due: 700*time.Hour + 1}, Sent: 700*time.Hour + 50*time.Millisecond,
		FirstContent: recorder.None, Ended: 700*time.Hour + 10*time.Second, Outcome: 503,
	}
	assert.Equal(t, "scenario,engine,policy,run,seed,call,client,class,due,sent,first_content,ended,latency,outcome,upstream\n"+
		`"a,""b""",sim,'=1+1,2,18446744073709551615,7,3,,2520000.000000001,2520000.05,,2520010,9.999999999,503,หลัก`+"\n", logOf(t, "calls.CSV", call))
	assert.Equal(t, `{"scenario":"a,\"b\"","engine":"sim","policy":"=1+1","run":2,"seed":"18446744073709551615","call":7,"client":3,"class":null,`+
		`"due":2520000.000000001,"sent":2520000.05,"first_content":null,"ended":2520010,"latency":9.999999999,"outcome":"503","upstream":"หลัก"}`+"\n",
		logOf(t, "calls.jsonl", call))
}

func TestVegetaCountsOnlyOurSuccesses(t *testing.T) {
	var calls []recorder.Call
	for _, outcome := range []policies.Outcome{policies.OK, policies.Degraded, 302, 503, policies.Quota, policies.TimedOut} {
		calls = append(calls, recorder.Call{Outcome: outcome})
	}
	var counted vegeta.Metrics
	for decode := vegeta.NewDecoder(strings.NewReader(logOf(t, "calls.bin", calls...))); ; {
		var result vegeta.Result
		if err := decode(&result); err != nil {
			require.ErrorIs(t, err, io.EOF)
			break
		}
		counted.Add(&result)
	}
	assert.Equal(t, map[string]int{"200": 1, "503": 1, "429": 1, "0": 3}, counted.StatusCodes)
	assert.Equal(t, []string{"degraded", "302", "503", "quota", "timeout"}, counted.Errors)
}

func TestALogThatIsRefusedOrAbortedLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	_, err := rawlog.CreateCallLog(filepath.Join(folder, "calls.json"))
	require.ErrorContains(t, err, ".jsonl, .csv or .bin")
	_, err = rawlog.CreateAttemptLog(filepath.Join(folder, "attempts.bin"))
	require.ErrorContains(t, err, ".jsonl or .csv")

	log, err := rawlog.CreateAttemptLog(filepath.Join(folder, "attempts.csv"))
	require.NoError(t, err)
	log.Run(oddLabel)(&recorder.Attempt{})
	log.Abort()
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func BenchmarkCallLog(b *testing.B) {
	for _, name := range []string{"calls.jsonl", "calls.csv", "calls.bin"} {
		b.Run(name, func(b *testing.B) {
			log, err := rawlog.CreateCallLog(filepath.Join(b.TempDir(), name))
			require.NoError(b, err)
			defer log.Abort()
			record, call := log.Run(oddLabel), &recorder.Call{FirstContent: recorder.None}
			b.ReportAllocs()
			for b.Loop() {
				call.Call++
				call.Due += 1234567
				call.Sent, call.Ended = call.Due, call.Due+87654321
				record(call)
			}
		})
	}
}

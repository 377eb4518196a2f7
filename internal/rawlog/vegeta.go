package rawlog

import (
	"fmt"
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/wholefile"
	"github.com/drover/drover/policies"
)

// vegetaEpoch stands for the start of every run, since records hold no wall time.
var vegetaEpoch = time.Unix(0, 0).UTC()

func createVegetaLog(path string) (*CallLog, error) {
	file, err := wholefile.Create(path)
	if err != nil {
		return nil, err
	}
	log, encoder := &CallLog{file: file}, vegeta.NewEncoder(file)
	log.start = func(label RunLabel) func(*recorder.Call) {
		// "vegeta plot" needs each attack's Seq to count from 0 in order of time, as the calls' own numbers do.
		result := &vegeta.Result{Attack: fmt.Sprintf("%s/%s/%s/%d", label.Scenario, label.Engine, label.Policy, label.Index)}
		return func(call *recorder.Call) {
			result.Seq, result.Timestamp, result.Latency = call.Call, vegetaEpoch.Add(call.Due), call.Ended-call.Due
			result.Code, result.Error = vegetaStatus(call.Outcome)
			log.locked(func() error { return encoder.Encode(result) })
		}
	}
	return log, nil
}

// vegetaStatus gives no failure a code from 200 to 399, which vegeta would count as a success.
func vegetaStatus(outcome policies.Outcome) (code uint16, failure string) {
	switch {
	case outcome == policies.OK:
		return http.StatusOK, ""
	case outcome == policies.Quota:
		code = http.StatusTooManyRequests
	case outcome >= http.StatusBadRequest:
		code = uint16(outcome)
	}
	return code, outcome.String()
}

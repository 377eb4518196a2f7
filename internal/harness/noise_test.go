package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/loadgen"
)

func TestNoiseRunsNeverStopAtTwoSeeds(t *testing.T) {
	for steps, want := range map[uint64]int{noiseBudget / 100: 9, noiseBudget / 4: 3, noiseBudget * 3 / 4: 2, noiseBudget * 2: 0} {
		e := &entry{done: [][]*run{{{result: loadgen.Result{Steps: steps}}}}}
		e.Runs = 1
		assert.Len(t, e.planNoiseRuns(), want, "%d steps", steps)
	}
}

package tuning

import "time"

// budget is when a search ends: at the first of its limits.
type budget struct {
	trials int
	// steps, if set, ends a search of a heavy scenario early, but not before leastTrials.
	steps uint64
	start time.Time
	time  time.Duration // 0 for no limit
}

const (
	leastTrials = 60
	// Candidates that cannot be run cost no trial, up to this many for each trial of the budget.
	brokenForEachTrial = 5
	// If nothing meets the requirements in every run by this share of the budget, meeting them on average will do.
	relaxAt = 0.6
)

func (t *tuner) shouldRelax() bool {
	return t.criterion.everyRun() && t.spent() >= relaxAt && (t.leader == nil || t.grade(t.leader).tier != safe)
}

// counted returns the number of trials that have been charged to the budget.
func (t *tuner) counted() int {
	return len(t.search.order) - t.remedied - min(t.unrunnable, brokenForEachTrial*t.budget.trials)
}

// spent returns the share of the budget that is gone, by whichever limit is nearest.
func (t *tuner) spent() float64 {
	b := t.budget
	spent := max(float64(t.counted())/float64(b.trials), float64(len(t.search.order)-t.remedied)/t.space.Size())
	if b.steps > 0 {
		spent = max(spent, min(float64(t.search.work.Steps)/float64(b.steps), float64(t.counted())/leastTrials))
	}
	if b.time > 0 {
		spent = max(spent, float64(time.Since(b.start))/float64(b.time))
	}
	return spent
}

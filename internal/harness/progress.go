package harness

import (
	"sync"
	"time"
)

// Progress is told how the runs are going, from one goroutine at a time.
type Progress interface {
	// Begin starts a piece of work, such as one live scenario.
	Begin(title string)
	// Advance says how much of it is done, from 0 to 1.
	Advance(done float64)
	End()
	// Warn says something that the user should know before the work ends.
	Warn(message string)
}

const progressEvery = 100 * time.Millisecond

// follow reports the share of runs that is done until stop is called. length says how long a run is expected to be.
func follow(progress Progress, title string, runs []*run, length func(*run) time.Duration) (stop func()) {
	if progress == nil || len(runs) == 0 {
		return func() {}
	}
	progress.Begin(title)
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				progress.End()
				return
			case <-ticker.C:
			}
			var done, all float64
			for _, r := range runs {
				expected := float64(max(length(r), 1))
				done, all = done+min(float64(r.reached.Load()), expected), all+expected
			}
			progress.Advance(done / all)
		}
	})
	return func() { close(stopped); following.Wait() }
}

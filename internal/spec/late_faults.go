package spec

import (
	"fmt"
	"time"

	"github.com/drover/drover/internal/text"
)

// LateFaultWarnings names the faults that begin at or after the end of the load, since a run passes them untested.
func (s *Scenario) LateFaultWarnings(loadEnd time.Duration) []string {
	var late []string
	for _, upstream := range s.Upstreams {
		for _, fault := range upstream.Value.Faults {
			if from := fault.From.Std(); from >= loadEnd {
				late = append(late, fmt.Sprintf("at %s from %s", upstream.Name, from))
			}
		}
	}
	if len(late) == 0 {
		return nil
	}
	const mostNamed = 3
	if more := len(late) - mostNamed; more > 0 {
		late = append(late[:mostNamed], fmt.Sprintf("%d more", more))
	}
	return []string{fmt.Sprintf("UNTESTED: the load ended at %s, before the fault %s. Make the load longer, or the fault earlier.", loadEnd, text.And(late))}
}

package spec

import (
	"math"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

// Request is what a call asks for. Once a scenario is read, only its APIKey and MaxTokens may be nil.
type Request = mockupstream.RequestConfig

// Class is one kind of traffic.
type Class struct {
	// Share is its part of the calls. The shares add up to 100%.
	Share units.Share `json:"share" required:"true"`
	// Request takes what it leaves out from the load's.
	Request Request `json:"request"`
}

func (l *Load) completeClasses() error {
	if len(l.Classes) > MaxClasses {
		return conf.Problem("", "lists %d; the most is %d", len(l.Classes), MaxClasses)
	}
	var total units.Share
	for i := range l.Classes {
		class := &l.Classes[i].Value
		class.Request = class.Request.Over(l.Request)
		total += class.Share
	}
	// Three times 33.3% is as near as people write it.
	if len(l.Classes) > 0 && math.Abs(float64(total)-1) > 0.0015 {
		return conf.Problem("", "the shares add up to %s; make them 100%%", total)
	}
	return nil
}

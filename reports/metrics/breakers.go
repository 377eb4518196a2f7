package metrics

import "github.com/drover/drover/policies"

// BreakerReport is the health of a fleet's breakers in one run.
type BreakerReport struct {
	Count int `json:"count"`
	// Each lists them by client, up to a thousand.
	Each []BreakerHealth `json:"each"`
	// ChangesUntil is when the list of changes became too long to go on with, in seconds; 0 if it is whole.
	ChangesUntil float64 `json:"changes_until,omitempty"`
}

// BreakerHealth is what one breaker did.
type BreakerHealth struct {
	// Service is the upstream whose layers hold it, or "" for the client's. Client is then its replica, counted from 0.
	Service  string          `json:"service,omitempty"`
	Client   int             `json:"client"` // policies.EveryClient if it is shared
	Upstream string          `json:"upstream"`
	Replica  int             `json:"replica,omitempty"` // the one that it guards under a balance, counted from 1
	Opens    int64           `json:"opens"`
	TimeOpen float64         `json:"time_open"` // seconds in which it was not closed
	Refused  int64           `json:"refused"`
	Changes  []BreakerChange `json:"changes,omitempty"`
}

// BreakerChange is a breaker entering a state.
type BreakerChange struct {
	At    float64               `json:"at"`
	State policies.BreakerState `json:"state"`
}

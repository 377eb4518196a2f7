package metrics

import "cmp"

// Evidence says when each verdict of the whole run was found, and how large it was. A verdict that was not found is nil.
// Times are seconds from the start of the run.
type Evidence struct {
	Herd     *Wave     `json:"herd,omitempty"`
	Storm    *Traffic  `json:"storm,omitempty"`
	Collapse *Overload `json:"collapse,omitempty"`
	// Overloaded is an overload that the calls alone would have caused. It blames no policy.
	Overloaded *Overload `json:"overloaded,omitempty"`
}

// Wave is the largest bunch of attempts that counted as a herd.
type Wave struct {
	Run      int     `json:"run"` // from 0
	At       float64 `json:"at"`  // the start of its busiest 10 ms
	Length   float64 `json:"length"`
	Attempts int64   `json:"attempts"`
	// Held is true if most were first tries that a limiter had held back, and not retries.
	Held bool `json:"held,omitempty"`
	// CallRate is the calls due in the busiest second nearby.
	CallRate int64 `json:"call_rate"`
	// LeastStall is the shortest pause of the harness, in seconds, that could have bunched ordinary retries into it.
	LeastStall float64 `json:"-"`
}

// Traffic is the mean rates a second over a span of time.
type Traffic struct {
	Run         int     `json:"run"` // from 0
	From        float64 `json:"from"`
	Until       float64 `json:"until"`
	CallRate    float64 `json:"call_rate"`
	AttemptRate float64 `json:"attempt_rate"`
	// Upstream is where the rates were seen, or "" for all together. Where there are steps, CallRate is the attempts that it would have got if nothing failed.
	Upstream string `json:"upstream,omitempty"`
}

// Overload is a span in which most calls failed while an upstream got more attempts than it can serve.
type Overload struct {
	Traffic
	Capacity    float64 `json:"capacity"` // attempts a second
	SuccessRate float64 `json:"success_rate"`
}

// poolEvidence takes each verdict's evidence from the first run that had it.
func poolEvidence(runs []*Summary) (pooled Evidence) {
	for i, run := range runs {
		found := run.Evidence
		pooled.Herd = cmp.Or(pooled.Herd, edited(found.Herd, func(w *Wave) { w.Run = i }))
		pooled.Storm = cmp.Or(pooled.Storm, edited(found.Storm, func(t *Traffic) { t.Run = i }))
		pooled.Collapse = cmp.Or(pooled.Collapse, edited(found.Collapse, func(o *Overload) { o.Run = i }))
		pooled.Overloaded = cmp.Or(pooled.Overloaded, edited(found.Overloaded, func(o *Overload) { o.Run = i }))
	}
	return pooled
}

// edited returns a changed copy, or nil for nil.
func edited[T any](original *T, edit func(*T)) *T {
	if original == nil {
		return nil
	}
	changed := *original
	edit(&changed)
	return &changed
}

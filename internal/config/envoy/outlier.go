package envoy

import (
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// OutlierDetection goes under a balance, and ejects its members as Envoy does: for a time that grows
// with each ejection, with no probe, and only while few enough are out. Shares are in percent.
type OutlierDetection struct {
	Consecutive5xx     Streak `json:"consecutive_5xx,omitzero"`
	ConsecutiveGateway Streak `json:"consecutive_gateway_failure,omitzero"`
	// ConsecutiveLocal counts timeouts and lost connections if SplitLocal is true, and the other rules then leave them out.
	ConsecutiveLocal Streak `json:"consecutive_local_origin_failure,omitzero"`
	SplitLocal       bool   `json:"split_local_origin_errors,omitempty"`
	// SuccessRate's threshold is in standard deviations below the mean of the hosts.
	SuccessRate       RateRule `json:"success_rate,omitzero"`
	FailurePercentage RateRule `json:"failure_percentage,omitzero"`

	Interval           policies.Duration `json:"interval"`
	BaseEjectionTime   policies.Duration `json:"base_ejection_time"`
	MaxEjectionTime    policies.Duration `json:"max_ejection_time"`
	Jitter             policies.Duration `json:"max_ejection_time_jitter,omitempty"`
	MaxEjectionPercent int               `json:"max_ejection_percent"`
	AlwaysEjectOne     bool              `json:"always_eject_one_host,omitempty"`
	// PanicThreshold is the share of healthy hosts below which ejections are disregarded.
	PanicThreshold float64 `json:"healthy_panic_threshold"`
	Shared         bool    `json:"shared,omitempty"`
}

// Streak is a rule on failures in a row at one host. Enforcing is the chance that it ejects the host.
type Streak struct {
	Failures  int `json:"failures"`
	Enforcing int `json:"enforcing"`
}

// RateRule is a rule on each interval's results. It needs so many hosts that had so many requests.
type RateRule struct {
	Threshold float64 `json:"threshold"`
	Hosts     int     `json:"minimum_hosts"`
	Requests  int     `json:"request_volume"`
	Enforcing int     `json:"enforcing"`
}

// IsZero leaves a rule that is off out of reports.
func (s Streak) IsZero() bool { return s.Failures == 0 || s.Enforcing == 0 }

// IsZero leaves a rule that is off out of reports.
func (r RateRule) IsZero() bool { return r.Enforcing == 0 }

// fewestHosts returns how many hosts there must be for one to be ejected, or 0 if no number is enough.
func (o *OutlierDetection) fewestHosts() int {
	switch {
	case o.AlwaysEjectOne:
		return 1
	case o.MaxEjectionPercent == 0:
		return 0
	}
	return (100 + o.MaxEjectionPercent - 1) / o.MaxEjectionPercent
}

// Review notes ejection that cannot happen, at the key for the share. hosts is 0 if it is not known.
func (o *OutlierDetection) Review(policy *config.Policy, share config.Node, hosts int) {
	switch fewest := o.fewestHosts(); {
	case fewest == 0:
		policy.Hazardf(share, "no host can ever be ejected, since %s is 0", share.Key())
	case hosts > 0 && hosts < fewest:
		policy.Hazardf(share, "no host can ever be ejected, since one of %d is over the %s of %d", hosts, share.Key(), o.MaxEjectionPercent)
	case hosts == 0 && fewest > 2:
		policy.Hazardf(share, "with fewer than %d hosts none is ever ejected, since one is over the %s of %d", fewest, share.Key(), o.MaxEjectionPercent)
	}
}

// Kind implements [policies.Layer].
func (*OutlierDetection) Kind() string { return "outlier_detection" }

// Build implements [policies.Layer].
func (o *OutlierDetection) Build(site *policies.Site) policies.Handler {
	member, members := site.Member()
	d := policies.PoolState(site, o.Shared, func() *detector {
		return &detector{OutlierDetection: o, size: members, byMember: map[int]*host{}}
	})
	own, next := d.host(member), site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		at := moment{call, site}
		if !d.admits(at, own) {
			return site.Refuse(call, policies.BreakerOpen)
		}
		result := next.Do(call)
		d.record(at, own, result)
		return result
	})
}

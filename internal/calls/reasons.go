package calls

import (
	"math/bits"

	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/reports/metrics"
)

const (
	naming = "send a header " + Header + " that is the same in all of a call's attempts"
	remedy = "; " + naming
)

// Why a figure is no data.
const (
	whyInFlight   = "identical requests were in flight at once, which may be new calls or hedges" + remedy
	whyReused     = "a request that had failed came again, which may be a retry or a new call, as the client does not give each call a body of its own" + remedy
	whyRestarted  = "a request that had failed came again with a retry count of 0 or a new request id, which may be a new call or a retry loop around the SDK" + remedy
	whyNoSuccess  = "requests that had failed came again and none succeeded, so they may be retries or a few requests that are sent over and over" + remedy
	whySharedID   = "one request id was used by what may be several calls" + remedy
	whyMixed      = "several calls with the same body were waiting when a retry came, so it is not known whose it was" + remedy
	whyOrphan     = "a retry came whose earlier attempt the upstream had not seen fail" + remedy
	whyFallback   = "requests failed, and those to another upstream may be fallbacks or new calls" + remedy
	whyOtherModel = "a request that had failed came again for another model, which may be a fallback or a new call" + remedy
	whyForgotten  = "too many calls had failed or were in flight at once to remember them all"
)

// lostToFallbacks is what is not known if a new call may really be the fallback of a failed one.
const lostToFallbacks = facts.CallCount | facts.CallEnds | facts.Pairing

// Unknown says what cannot be told about the calls, given all that the client has sent so far.
func (r *Correlator) Unknown() facts.Unknown {
	m := &r.matcher
	unknown := m.unknown
	if m.matchedByBody && (m.reusesBodies || !m.variesBodies) {
		unknown.Add(facts.EveryMatch, whyReused)
	}
	if m.matchedByBody && !m.anySucceeded {
		unknown.Add(facts.EveryMatch, whyNoSuccess)
	}
	for key := range m.failed {
		if m.wasRestarted(key) {
			unknown.Add(facts.EveryMatch, whyRestarted)
			break
		}
	}
	if bits.OnesCount32(m.beganAt) > 1 && m.anyFailed && !m.carriesIDs {
		unknown.Add(lostToFallbacks, whyFallback)
	}
	return unknown
}

// Caveats lists what a reader must know about how the attempts were matched.
func (r *Correlator) Caveats(unknown facts.Unknown) (caveats []string) {
	if r.matcher.matchedByBody && unknown.Why(metrics.PeakRetryRPS) == "" {
		caveats = append(caveats, "A request that had failed and came again is counted as a retry, since nothing else matches this client's attempts to calls. "+
			"If new calls can repeat a request, "+naming+".")
	}
	return caveats
}

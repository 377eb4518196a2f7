package calls

import (
	"fmt"
	"math/bits"

	"github.com/drover/drover/reports/metrics"
)

const (
	naming = "send a header " + Header + " that is the same in all of a call's attempts"
	remedy = "; " + naming
)

// Why a figure is no data.
const (
	whyInFlight  = "identical requests were in flight at once, which may be new calls or hedges" + remedy
	whyReused    = "a request that had failed came again, which may be a retry or a new call, as the client does not give each call a body of its own" + remedy
	whyNewIDs    = "a request that had failed came again under a new request id, which may be a retry or a new call" + remedy
	whySharedID  = "one request id was used by what may be several calls" + remedy
	whyMixed     = "several calls with the same body were waiting when a retry came, so it is not known whose it was" + remedy
	whyOrphan    = "a retry came whose earlier attempt the upstream had not seen fail" + remedy
	whyFallback  = "requests failed, and those to another upstream may be fallbacks or new calls" + remedy
	whyForgotten = "too many calls had failed or were in flight at once to remember them all"
)

// Unknown says what cannot be told about the calls, given all that the client has sent so far.
func (r *Correlator) Unknown() metrics.Unknown {
	m := &r.matcher
	unknown := m.unknown
	if m.matchedByBody && (m.reusesBodies || !m.variesBodies) {
		unknown.Add(metrics.EveryMatch, whyReused)
	}
	if m.changedID && !m.keepsIDs {
		unknown.Add(metrics.EveryMatch, whyNewIDs)
	}
	if bits.OnesCount32(m.beganAt) > 1 && m.anyFailed && !m.carriesIDs {
		unknown.Add(metrics.CallCount|metrics.CallEnds|metrics.Pairing, whyFallback)
	}
	return unknown
}

// Caveats lists what a reader must know about how the attempts were matched.
func (r *Correlator) Caveats(unknown metrics.Unknown) (caveats []string) {
	if r.matcher.matchedByBody && unknown.Why(metrics.PeakRetryRPS) == "" {
		caveats = append(caveats, "A request that had failed and came again is counted as a retry, since nothing else ties this client's attempts. "+
			"If new calls can repeat a request, "+naming+".")
	}
	if r.matcher.restarts > 0 {
		caveats = append(caveats, fmt.Sprintf("%d of the calls had the body of one that had failed, and are counted as new since the SDK said so. "+
			"If they are retries that the program makes around the SDK, %s.", r.matcher.restarts, naming))
	}
	return caveats
}

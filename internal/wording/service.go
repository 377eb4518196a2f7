package wording

import (
	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// serviceTable sets what a service's users saw beside what it sent to its upstreams. It has no rows without a service.
func serviceTable(s *document.Scenario) blocks.Table {
	if s.Service == "" {
		return blocks.Table{}
	}
	names := []metrics.Name{metrics.Calls, metrics.Failed, metrics.Attempts, metrics.PeakRPS, metrics.EarlyRetries, metrics.Wasted}
	table := policyTable(s, "Both ends of the service"+perRun(s), names)
	table.Legend = "calls and failed are what the service's users saw. The rest is what its upstreams saw."
	if anyPolicy(s, func(p *document.Policy) bool { return p.NoData[metrics.PeakAmplification] != "" }) {
		table.Legend += " Each call carries the header X-Drover-Call, and a service that passes it on gets the most figures."
	}
	return table
}

package istio

import "strings"

// The fields of the messages that bear on resilience, by which a misspelt key is found.
var (
	routeKeys = strings.Fields(`name match route redirect directResponse delegate rewrite timeout retries fault mirror mirrors mirrorPercent
		mirrorPercentage corsPolicy headers`)
	retryKeys   = strings.Fields(`attempts perTryTimeout retryOn retryRemoteLocalities retryIgnorePreviousHosts backoff`)
	ruleKeys    = strings.Fields(`host trafficPolicy subsets exportTo workloadSelector`)
	trafficKeys = strings.Fields(`loadBalancer connectionPool outlierDetection tls portLevelSettings tunnel proxyProtocol retryBudget`)
	portKeys    = strings.Fields(`port loadBalancer connectionPool outlierDetection tls`)
	budgetKeys  = strings.Fields(`percent minRetryConcurrency budgetInterval`)
	tcpKeys     = strings.Fields(`maxConnections connectTimeout tcpKeepalive maxConnectionDuration idleTimeout`)
	httpKeys    = strings.Fields(`http1MaxPendingRequests http2MaxRequests maxRequestsPerConnection maxRetries idleTimeout h2UpgradePolicy
		useClientProtocol maxConcurrentStreams http2KeepAlive`)
	outlierKeys = strings.Fields(`consecutiveErrors splitExternalLocalOriginErrors consecutiveLocalOriginFailures consecutiveGatewayErrors
		consecutive5xxErrors interval baseEjectionTime maxEjectionPercent minHealthPercent outlierDetectionHttpErrorCodes
		failurePercentageThreshold`)
)

// dropped is what becomes of a key that Istio does not know.
const dropped = "Kubernetes drops it, or refuses the file if it validates strictly"

package istio_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/config/imported"
)

func service(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func rule(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: networking.istio.io/v1beta1\nkind: DestinationRule\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// file has the route's keys on line 5, and the traffic policy's on line 10.
func file(route, traffic string) string {
	return service("orders", "http: [{route: [{destination: {host: orders}}], "+route+"}]") + rule("orders", "host: orders, trafficPolicy: {"+traffic+"}")
}

func TestDefaults(t *testing.T) {
	layer := configtest.Read(t, file("", ""))
	assert.Equal(t, "retry: {max_retries: 2, base_delay: 25ms, multiplier: 2, max_delay: 250ms, backoff: exponential, jitter: full, retry_on: [connect], "+
		`retry_except: [bad_body, cut_body], retry_after: ignore, max_retry_after: 2m, ignore_hints: [should_retry, reset, body]}
balance: {strategy: least_busy, skip_tried: true}
timeout: {connect: 10s}`, configtest.Layers(layer))
	assert.Empty(t, layer.Policy().AllFindings().Hazards)
	assert.Empty(t, layer.Policy().AllFindings().NotModelled)
}

func TestWhatEachKeyBecomes(t *testing.T) {
	const limited = "connectionPool: {tcp: {maxConnections: 4}, http: {http1MaxPendingRequests: 6, http2MaxRequests: 9}}"
	for _, c := range []struct{ route, traffic, assume, want string }{
		{"timeout: 1m30s", "", "", "timeout: {total: 1m30s}\nretry"},
		{"", "", "version: 1.23.2", "retry_on: [connect, '503']"},
		{"retries: {attempts: 3}", "", "", "max_retries: 3,"},
		{"retries: {attempts: 3, retryOn: 'reset,503, 429'}", "", "", "retry_on: [timeout, network, '503', '429', quota]"},
		{"retries: {attempts: 1, perTryTimeout: 2s}", "", "", "timeout: {connect: 10s, first_token: 2s}"},
		{"retries: {attempts: 1, backoff: 1s}", "", "", "base_delay: 1s, multiplier: 2, max_delay: 10s, backoff: exponential, jitter: full"},
		{"retries: {attempts: 1, retryIgnorePreviousHosts: false}", "", "", "skip_tried: false"},
		{"", "connectionPool: {tcp: {connectTimeout: 30ms}}", "", "timeout: {connect: 30ms}"},
		{"", "connectionPool: {http: {maxRetries: 4}}", "", "in_flight: {ratio: 0%, min: 4}"},
		{"", limited, "", "bulkhead: {max_concurrent: 4, queue: 6}"},
		{"", limited, "protocol: http2, proxy: shared", "bulkhead: {max_concurrent: 9, shared: true}"},
		{"", "retryBudget: {}", "", "in_flight: {ratio: 20%, min: 3}"},
		{"", "retryBudget: {percent: 5, minRetryConcurrency: 0}, connectionPool: {http: {maxRetries: 4}}", "", "in_flight: {ratio: 5%, min: 3}"},
		{"", "loadBalancer: {simple: ROUND_ROBIN}", "", "balance: {strategy: round_robin, skip_tried: true}"},
		{"", "loadBalancer: {consistentHash: {useSourceIp: true}}", "", "balance: {strategy: random, skip_tried: false}"},
		{"", "outlierDetection: {}", "", "outlier_detection: {consecutive_5xx: {failures: 5, enforcing: 100}, interval: 10s, " +
			"base_ejection_time: 30s, max_ejection_time: 5m, max_ejection_percent: 10, healthy_panic_threshold: 0}"},
		{"", "outlierDetection: {consecutive5xxErrors: 0, consecutiveGatewayErrors: 2, baseEjectionTime: 15m, maxEjectionPercent: 0, minHealthPercent: 30}", "",
			"outlier_detection: {consecutive_gateway_failure: {failures: 2, enforcing: 100}, interval: 10s, " +
				"base_ejection_time: 15m, max_ejection_time: 15m, max_ejection_percent: 10, healthy_panic_threshold: 30}"},
	} {
		assert.Contains(t, configtest.Layers(configtest.Read(t, file(c.route, c.traffic), "assume: {"+c.assume+"}")), c.want)
	}
}

func TestWhatLeavesALayerOut(t *testing.T) {
	for _, c := range []struct{ route, traffic, absent string }{
		{"retries: {}", "", "retry"},
		{"retries: {attempts: 0}", "", "retry"},
		{"retries: {perTryTimeout: 1s}", "", "first_token"},
		{"timeout: 1s, retries: {attempts: 1, perTryTimeout: 1s}", "", "first_token"},
		{"", "connectionPool: {tcp: {maxConnections: 0}, http: {http2MaxRequests: 0}}", "bulkhead"},
		{"", "connectionPool: {http: {maxRetries: 0}}", "in_flight"},
	} {
		assert.NotContains(t, configtest.Layers(configtest.Read(t, file(c.route, c.traffic))), c.absent)
	}
}

func TestFindings(t *testing.T) {
	for _, c := range []struct{ route, traffic, want string }{
		{"retries: {attempts: 3, retryOn: 5xx}", "", "5: no budget limits the retries, so an outage can bring 4 times"},
		{"retries: {attempts: 3}", "", "5: with no retryOn, only a failed connection is retried"},
		{"retries: {attempts: 3, perTryTimeout: 1s}", "", "5: a try that reaches perTryTimeout ends the call"},
		{"retries: {backoff: 1s}", "", "5: a retries block with no attempts turns retrying off"},
		{"retries: {retryOn: 5xx}", "", "5: Istio refuses perTryTimeout, retryOn"},
		{"retries: {attempts: 1, retryOn: 5XX}", "", `5: retryOn has "5XX", which Istio refuses; did you mean "5xx"?`},
		{"retries: {attempts: 1, pertrytimeout: 1s}", "", `did you mean "perTryTimeout"?`},
		{"fault: {abort: {httpStatus: 500}}", "", "5: fault:"},
		{"", "outlierDetections: {}", `10: outlierDetections is not a known key`},
		{"", "outlierDetection: {}", "10: with fewer than 10 hosts none is ever ejected"},
		{"", "outlierDetection: {consecutiveErrors: 2}", "10: Istio no longer reads consecutiveErrors"},
		{"", "connectionPool: {http: {maxRetries: 0}}", "10: Istio takes a maxRetries of 0 as not set"},
		{"", "retryBudget: {}, connectionPool: {http: {maxRetries: 4}}", "10: maxRetries has no effect"},
		{"", "retryBudget: {}, portLevelSettings: [{port: {number: 80}}]", "10: retryBudget does not apply to this port"},
	} {
		policy := configtest.Read(t, file(c.route, c.traffic)).Policy().AllFindings()
		assert.Contains(t, configtest.Lines(slices.Concat(policy.Hazards, policy.NotModelled)), c.want)
	}
}

func connecting(timeout string) string {
	return "connectionPool: {tcp: {connectTimeout: " + timeout + "}}"
}

func TestWhichRuleApplies(t *testing.T) {
	rules := rule("a, namespace: shop", "host: orders, trafficPolicy: {"+connecting("1s")+"}") +
		rule("b", "host: orders.bank.svc.cluster.local, trafficPolicy: {"+connecting("2s")+"}") +
		rule("c", "host: '*.example.com', trafficPolicy: {"+connecting("3s")+"}") +
		rule("d", "host: '*.eu.example.com', trafficPolicy: {"+connecting("4s")+"}") +
		rule("e", "host: one.eu.example.com, trafficPolicy: {"+connecting("5s")+"}") +
		rule("f", "host: '*.cold.svc.cluster.local', trafficPolicy: {"+connecting("6s")+"}")
	for _, c := range [][3]string{
		{"shop", "orders", "1s"}, {"bank", "orders", "2s"}, {"bank", "orders.shop.svc.cluster.local", "1s"}, {"other", "orders", "10s"},
		{"shop", "api.example.com", "3s"}, {"shop", "two.eu.example.com", "4s"}, {"shop", "one.eu.example.com", "5s"}, {"cold", "orders", "6s"},
	} {
		text := service("web, namespace: "+c[0], "http: [{route: [{destination: {host: "+c[1]+"}}]}]") + rules
		assert.Contains(t, configtest.Layers(configtest.Read(t, text, "name: web")), "connect: "+c[2], c)
	}
}

func TestSubsetsAndPorts(t *testing.T) {
	traffic := rule("orders", "host: orders, trafficPolicy: {loadBalancer: {simple: RANDOM}, "+connecting("1s")+
		", portLevelSettings: [{port: {number: 81}, "+connecting("2s")+"}]}, subsets: [{name: v1}, {name: v2, trafficPolicy: {"+connecting("3s")+"}}]")
	for _, c := range []struct{ destination, assume, strategy, connect string }{
		{"port: {number: 80}, subset: v1", "", "random", "1s"},
		{"port: {number: 80}, subset: v2", "", "random", "3s"},
		{"port: {number: 81}", "", "least_busy", "2s"},
		{"port: {number: 81}, subset: v2", "", "least_busy", "3s"},
		{"", "", "least_busy", "2s"},
		{"", "port: other", "random", "1s"},
	} {
		text := service("web", "http: [{route: [{destination: {host: orders, "+c.destination+"}}]}]") + traffic
		assert.Contains(t, configtest.Layers(configtest.Read(t, text, "assume: {"+c.assume+"}")),
			"strategy: "+c.strategy+", skip_tried: true}\ntimeout: {connect: "+c.connect, c)
	}
}

func TestEachRouteIsAPolicy(t *testing.T) {
	const to = "route: [{destination: {host: orders}}]"
	text := "kind: Secret\ndata: {a: b}\n---\n" + service("web", "gateways: [edge], http: [{name: read, "+to+"}, {redirect: {}}, {"+to+"}]") +
		service("web, namespace: b", "http: [{"+to+"}]") + service("web, namespace: c", "http: [{"+to+"}]") + rule("orders", "host: orders") + rule("alone", "host: x")
	files, err := imported.Parse("all.yaml", []byte(text))
	require.NoError(t, err)
	names, err := files.Names()
	require.NoError(t, err)
	assert.Equal(t, []string{"web-read", "web-3", "web", "web-2", "alone"}, names)
	assert.Contains(t, configtest.Layers(configtest.Read(t, text, "name: web-read")), "shared: true", "a gateway serves all the clients")
}

func TestWritingKeepsWhatADefaultBlockDid(t *testing.T) {
	written := configtest.Written(t, file("name: a", "tls: {}"), "retries.backoff: 1500ms", "retries.retryOn: 503", "trafficPolicy.retryBudget.percent: 10%")
	assert.Equal(t, file(`name: a, retries: {backoff: 1.5s, retryOn: "503", attempts: 2}`, "tls: {}, retryBudget: {percent: 10}"),
		strings.ReplaceAll(written, "'", `"`))
}

func TestAFileThatIstioWouldRefuseIsNotWritten(t *testing.T) {
	_, err := configtest.Read(t, file("retries: {attempts: 3, retryOn: 5xx}", ""), "retries.attempts: 0").Rewritten()
	require.ErrorContains(t, err, "Istio refuses")
	_, err = configtest.Parse(t, file("", ""), "timeout: 1500us")
	assert.ErrorContains(t, err, "must be a multiple of 1ms")
}

func TestADelegateInheritsWhatItLeavesOut(t *testing.T) {
	text := service("front", "hosts: [shop], gateways: [edge], http: [{delegate: {name: orders}, timeout: 7s, retries: {attempts: 4, retryOn: 5xx}}]") +
		service("orders", "http: [{route: [{destination: {host: orders}}], timeout: 2s}]")
	layers := configtest.Layers(configtest.Read(t, text))
	assert.Contains(t, layers, "timeout: {total: 2s}\nretry: {max_retries: 4,")
	assert.Contains(t, layers, "shared: true", "the root is bound to a gateway")
	assert.Equal(t, strings.Replace(text, "attempts: 4", "attempts: 1", 1), configtest.Written(t, text, "retries.attempts: 1"))
}

func TestAMisspeltKindIsRefused(t *testing.T) {
	_, err := configtest.Parse(t, strings.Replace(file("", ""), "VirtualService", "Virtualservice", 1))
	assert.ErrorContains(t, err, "config.yaml:3: kind: Istio has no such kind; did you mean VirtualService?")
}

func TestAnAssumptionNeedNotFitTheOtherRoutes(t *testing.T) {
	text := rule("a", "host: a, trafficPolicy: {portLevelSettings: [{port: {number: 80}}, {port: {number: 81}, connectionPool: {tcp: {connectTimeout: 1s}}}]}") +
		rule("b", "host: b, trafficPolicy: {portLevelSettings: [{port: {number: 90}}]}")
	assert.Contains(t, configtest.Layers(configtest.Read(t, text, "name: a, assume: {port: 81}")), "timeout: {connect: 1s}")
}

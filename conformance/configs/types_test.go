package configs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	cluster "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	route "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	networking "istio.io/api/networking/v1alpha3"

	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/policies"
)

const (
	orders   = "../../docs/examples/orders.yaml"
	ruleOnly = "../../internal/config/imported/testdata/istio.yaml"
	envoy    = "../../internal/config/imported/testdata/envoy.yaml"
)

func open(t *testing.T, path, keys string) *imported.Layer {
	t.Helper()
	policy, err := policies.Parse("", fmt.Appendf(nil, "config: {file: %q, %s}", path, keys))
	require.NoError(t, err)
	return imported.In(policy)[0]
}

// written returns each document of a file, as JSON, with the layer's changes.
func written(t *testing.T, path, keys string) (documents []gjson.Result) {
	t.Helper()
	texts, err := open(t, path, keys).Rewritten()
	require.NoError(t, err)
	text := texts[path]
	if text == nil {
		text, err = os.ReadFile(path)
		require.NoError(t, err)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		require.NoError(t, err)
		data, err := json.Marshal(document)
		require.NoError(t, err)
		documents = append(documents, gjson.ParseBytes(data))
	}
}

// eachKey calls check with a change to each key of a policy, for each of some values that the key takes.
func eachKey(t *testing.T, path, name string, check func(keys string)) {
	for _, key := range open(t, path, "name: "+name).Policy().Keys {
		values, taken := []string{"1", "40", "12.5", "300ms", "1500ms", "2m", "reset,5xx", "503"}, 0
		// Some keys must stay above or below another, or drover refuses to write them.
		switch {
		case strings.Contains(key.Path, "max_ejection_time"):
			values = []string{"2m"}
		case key.Path == "timeout":
			values = []string{"45500ms", "90s", "2m"}
		case strings.HasSuffix(key.Path, "per_try_timeout"), strings.HasSuffix(key.Path, "perTryTimeout"):
			values = []string{"100ms", "250ms", "300ms"}
		}
		for _, value := range values {
			if _, err := key.Unit(value); err == nil {
				taken++
				check(fmt.Sprintf("name: %s, set: {%s: %q}", name, key.Path, value))
			}
		}
		assert.Positive(t, taken, key.Path)
	}
}

// decodeIstio refuses unknown fields, which the types' own UnmarshalJSON allows.
func decodeIstio(t *testing.T, documents []gjson.Result) (service *networking.VirtualService, rule *networking.DestinationRule) {
	service, rule = new(networking.VirtualService), new(networking.DestinationRule)
	strict := *networking.VirtualServiceUnmarshaler
	strict.AllowUnknownFields = false
	for _, document := range documents {
		spec := strings.NewReader(document.Get("spec").Raw)
		switch document.Get("kind").Str {
		case "VirtualService":
			require.NoError(t, strict.Unmarshal(spec, service), document.Raw)
		case "DestinationRule":
			require.NoError(t, strict.Unmarshal(spec, rule), document.Raw)
		}
	}
	return service, rule
}

func TestWrittenIstioFiles(t *testing.T) {
	for path, name := range map[string]string{orders: "orders", ruleOnly: "ledger"} {
		service, rule := decodeIstio(t, written(t, path, ""))
		changes := 0
		eachKey(t, path, name, func(keys string) {
			newService, newRule := decodeIstio(t, written(t, path, keys))
			if !proto.Equal(service, newService) || !proto.Equal(rule, newRule) {
				changes++
			}
		})
		assert.Greater(t, changes, 30)
	}
	service, rule := decodeIstio(t, written(t, orders, "retries: {attempts: 1, backoff: 1250ms}, trafficPolicy.retryBudget.percent: 12.5%"))
	assert.EqualValues(t, 1, service.GetHttp()[0].GetRetries().GetAttempts())
	assert.Equal(t, 1250*time.Millisecond, service.GetHttp()[0].GetRetries().GetBackoff().AsDuration())
	assert.InDelta(t, 12.5, rule.GetTrafficPolicy().GetRetryBudget().GetPercent().GetValue(), 0)
}

func decodeEnvoy(t *testing.T, keys string) (*route.RouteConfiguration, *cluster.Cluster) {
	resources := written(t, envoy, keys)[0].Get("static_resources")
	routes, api := new(route.RouteConfiguration), new(cluster.Cluster)
	require.NoError(t, protojson.Unmarshal([]byte(resources.Get("listeners.0.filter_chains.0.filters.0.typed_config.route_config").Raw), routes), keys)
	require.NoError(t, protojson.Unmarshal([]byte(resources.Get("clusters.0").Raw), api), keys)
	require.NoError(t, errors.Join(routes.ValidateAll(), api.ValidateAll()), keys)
	return routes, api
}

func TestWrittenEnvoyFiles(t *testing.T) {
	for _, name := range []string{"chat", "api"} {
		eachKey(t, envoy, name, func(keys string) { decodeEnvoy(t, keys) })
	}
	routes, api := decodeEnvoy(t, "name: chat, retry_policy.retry_back_off.max_interval: 1250ms, circuit_breakers.thresholds.retry_budget.budget_percent: 12.5")
	backOff := routes.GetVirtualHosts()[0].GetRoutes()[0].GetRoute().GetRetryPolicy().GetRetryBackOff()
	assert.Equal(t, 25*time.Millisecond, backOff.GetBaseInterval().AsDuration())
	assert.Equal(t, 1250*time.Millisecond, backOff.GetMaxInterval().AsDuration())
	assert.InDelta(t, 12.5, api.GetCircuitBreakers().GetThresholds()[0].GetRetryBudget().GetBudgetPercent().GetValue(), 0)
}

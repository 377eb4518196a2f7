// Package istio reads VirtualServices and DestinationRules as the Envoy routes that Istio makes of them.
package istio

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/envoy"
	"github.com/drover/drover/internal/slicex"
)

// Format is Kubernetes manifests, some of which are Istio's.
var Format = &config.Format{
	Name:  "Istio",
	Basis: "The rules follow the source of Istio and of Envoy, and were not run against either.",
	Recognizes: func(document config.Node) bool {
		return slices.ContainsFunc(manifestsIn(document), func(manifest config.Node) bool { return kindOf(manifest) != "" })
	},
	Read: read,
}

// manifestsIn opens the List that "kubectl get" prints.
func manifestsIn(documents ...config.Node) (manifests []config.Node) {
	for _, document := range documents {
		if items := document.Get("items"); items.IsList() && strings.HasSuffix(document.Get("kind").Text(), "List") {
			manifests = append(manifests, items.Items()...)
		} else {
			manifests = append(manifests, document)
		}
	}
	return manifests
}

// kindOf returns the kind of a manifest of Istio's networking, or "".
func kindOf(manifest config.Node) string {
	if !strings.HasPrefix(manifest.Get("apiVersion").Text(), "networking.istio.io/") {
		return ""
	}
	return manifest.Get("kind").Text()
}

func nameOf(manifest config.Node) string { return manifest.Get("metadata", "name").Text() }

// namespaceOf is "" for a manifest that leaves its namespace to kubectl.
func namespaceOf(manifest config.Node) string { return manifest.Get("metadata", "namespace").Text() }

// mayBeSame compares two namespaces, of which an empty one could be any.
func mayBeSame(a, b string) bool { return a == b || a == "" || b == "" }

// readKinds are the kinds of manifest that become policies. One that is misspelt would be passed over in silence.
var readKinds = []string{"VirtualService", "DestinationRule"}

func read(in *config.Input) {
	var services []config.Node
	var inOrder []*rule
	byHost := rules{}
	for _, manifest := range manifestsIn(in.Documents...) {
		switch kind := kindOf(manifest); {
		case kind == "VirtualService":
			services = append(services, manifest)
		case kind == "DestinationRule":
			r := &rule{manifest: manifest, host: hostOf(manifest, manifest.Get("spec", "host"))}
			inOrder, byHost[r.host.name] = append(inOrder, r), append(byHost[r.host.name], r)
		case kind == "EnvoyFilter":
			in.NotModelledf(manifest, "this EnvoyFilter, which may change any setting")
		case kind != "" && !strings.HasSuffix(kind, "List") && conf.Nearest(kind, readKinds) != "":
			manifest.Get("kind").Failf("Istio has no such kind%s", config.DidYouMean(kind, readKinds))
		case manifest.Get("kind").Text() == "HTTPRoute":
			in.NotModelledf(manifest, "this HTTPRoute of the Gateway API")
		case manifest.Get("spec", "meshConfig", "defaultHttpRetryPolicy").Exists():
			in.NotModelledf(manifest, "the mesh's defaultHttpRetryPolicy: a route with no retries gets Istio's own default")
		}
	}
	roots := delegations(services)
	for _, service := range services {
		readService(in, service, roots.of(service), byHost)
	}
	for _, r := range inOrder {
		if !r.used {
			in.AddPolicy(nameOf(r.manifest), func(policy *config.Policy) {
				policy.NotModelledf(r.manifest, "no VirtualService in these files leads to this DestinationRule, so Istio's default route stands in")
				readRoute(policy, config.Node{}, config.Node{}, trafficOf(policy, []*rule{r}, config.Node{}), false)
			})
		}
	}
}

// readService adds a policy for each route. roots are the routes that delegate to the service, if there are any.
func readService(in *config.Input, service config.Node, roots []root, byHost rules) {
	above := root{service: service}
	if len(roots) > 0 {
		above = roots[0]
	}
	gateways := slicex.Map(above.service.Get("spec", "gateways").Items(), config.Node.Text)
	atGateway := len(gateways) > 0 && !slices.Contains(gateways, "mesh")
	routes := service.Get("spec", "http").Items()
	forwards := func(route config.Node) bool { return len(route.Get("route").Items()) > 0 }
	several := slicex.Count(routes, forwards) > 1
	for i, route := range routes {
		if !forwards(route) {
			continue
		}
		name, destinations := nameOf(service), route.Get("route").Items()
		if several {
			name += "-" + cmp.Or(route.Get("name").Text(), fmt.Sprint(i+1))
		}
		for _, destination := range destinations {
			byHost.use(hostOf(service, destination.Get("destination", "host")))
		}
		in.AddPolicy(name, func(policy *config.Policy) {
			if len(roots) > 1 {
				policy.NotModelledf(roots[1].route, "several routes delegate to this VirtualService, and it inherits only from the first here")
			}
			if len(destinations) > 1 {
				policy.NotModelledf(route.Get("route"), "the split between destinations: every call takes the settings of the one with the most weight")
			}
			destination := envoy.Heaviest(destinations).Get("destination")
			applying := byHost.use(hostOf(service, destination.Get("host")))
			if len(applying) == 0 {
				policy.NotModelledf(destination, "no DestinationRule for this host is in these files, so Istio's defaults stand in and no retry budget can be tuned; add its file")
			}
			readRoute(policy, route, above.route, trafficOf(policy, applying, destination), atGateway)
		})
	}
}

// durations are as Go writes them.
var durations = config.Durations{
	Read: func(node config.Node) time.Duration {
		length, err := time.ParseDuration(node.Text())
		if err != nil || length < 0 || length%time.Millisecond != 0 {
			node.Failf("Istio takes a duration in whole milliseconds, as in 250ms or 2s")
		}
		return length
	},
	Write: func(length time.Duration) string {
		if length < time.Second {
			return fmt.Sprintf(`"%dms"`, length.Milliseconds())
		}
		return `"` + config.FormatSeconds(length) + `s"`
	},
}

// Package envoy reads Envoy's routes and clusters, and holds the layers that behave as Envoy does.
// Package istio uses the same ones, since Istio configures Envoy.
package envoy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
)

// Format is a bootstrap file, files of xDS resources, or a dump of the configuration, in version 3 of the API.
var Format = &config.Format{
	Name:    "Envoy",
	Basis:   "The rules follow Envoy's source and API, and were not run against Envoy itself.",
	SameKey: isCamelCase,
	Recognizes: func(document config.Node) bool {
		return !document.Get("apiVersion").Exists() && (document.Get("static_resources").Exists() || !find(document).isEmpty())
	},
	Read: read,
}

// isCamelCase reports whether written is the other spelling that JSON allows for a field of a protocol buffer.
func isCamelCase(written, key string) bool {
	if len(written) != len(key)-strings.Count(key, "_") {
		return false
	}
	words := strings.Split(key, "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return written == strings.Join(words, "")
}

// resources is what the files hold, wherever their listeners and wrappers put it.
type resources struct {
	virtualHosts, clusters []config.Node
	filters                []config.Node // those of HTTP
	managers               []config.Node // the HTTP connection managers
	runtimes               []config.Node
}

func (r *resources) isEmpty() bool { return len(r.virtualHosts) == 0 && len(r.clusters) == 0 }

func find(documents ...config.Node) *resources {
	r := new(resources)
	for _, document := range documents {
		r.add(document)
	}
	return r
}

func (r *resources) add(node config.Node) {
	switch {
	case node.IsList():
		for _, item := range node.Items() {
			r.add(item)
		}
	case !node.IsMap():
	case strings.HasSuffix(node.Get("@type").Text(), "envoy.config.cluster.v3.Cluster"):
		r.clusters = append(r.clusters, node)
	default:
		for _, entry := range node.Entries() {
			switch key := entry.Key(); {
			case config.Relaxed(key, "virtual_hosts") && entry.IsList():
				r.virtualHosts = append(r.virtualHosts, entry.Items()...)
			case key == "clusters" && entry.IsList() && config.Relaxed(node.Key(), "static_resources"):
				r.clusters = append(r.clusters, entry.Items()...)
			case config.Relaxed(key, "http_filters") && entry.IsList():
				r.filters, r.managers = append(r.filters, entry.Items()...), append(r.managers, node)
			case config.Relaxed(key, "layered_runtime"):
				r.runtimes = append(r.runtimes, entry)
			default:
				r.add(entry)
			}
		}
	}
}

var shedding = regexp.MustCompile(`ratelimit|rate_limit|fault|adaptive_concurrency|admission_control`)

func read(in *config.Input) {
	found, clusters := find(in.Documents...), map[string]config.Node{}
	for _, cluster := range found.clusters {
		clusters[cluster.Get("name").Text()] = cluster
	}
	for _, host := range found.virtualHosts {
		for _, route := range host.Get("routes").Items() {
			action := route.Get("route")
			if !action.Exists() {
				continue
			}
			split := action.Get("weighted_clusters", "clusters")
			name := cmp.Or(action.Get("cluster").Text(), Heaviest(split.Items()).Get("name").Text())
			in.AddPolicy(cmp.Or(route.Get("name").Text(), name, "route"), func(policy *config.Policy) {
				if len(split.Items()) > 1 {
					policy.NotModelledf(split, "the split between clusters: every call takes the settings of the one with the most weight")
				}
				if !clusters[name].Exists() {
					policy.NotModelledf(action, "the route's cluster is not in these files, so Envoy's defaults stand in for it; add its file")
				}
				readRoute(policy, host, action, clusters[name])
			})
		}
	}
	if len(found.virtualHosts) == 0 {
		for _, cluster := range found.clusters {
			in.AddPolicy(cluster.Get("name").Text(), func(policy *config.Policy) {
				policy.NotModelledf(cluster, "no route is in these files, so one with Envoy's defaults stands in; add the file of routes")
				readRoute(policy, config.Node{}, config.Node{}, cluster)
			})
		}
	}
	found.noteUnmodelled(in)
}

func (r *resources) noteUnmodelled(in *config.Input) {
	for _, filter := range r.filters {
		if kind := shedding.FindString(filter.Get("name").Text()); kind != "" {
			in.NotModelledf(filter, "the %s filter, which may refuse or delay requests", kind)
		}
	}
	for _, manager := range r.managers {
		if idle := manager.Get("stream_idle_timeout"); idle.Exists() {
			in.NotModelledf(idle, "stream_idle_timeout: no gap in a response ends the call")
		}
	}
	for _, runtime := range r.runtimes {
		in.NotModelledf(runtime, "layered_runtime: its values may override those of routes and clusters")
	}
}

// Heaviest returns the first of the items with the greatest weight, or no node if there are none.
func Heaviest(items []config.Node) config.Node {
	if len(items) == 0 {
		return config.Node{}
	}
	weight := func(item config.Node) int { return item.Get("weight").Int(0, 0, Unlimited) }
	return slices.MaxFunc(items, func(a, b config.Node) int { return cmp.Compare(weight(a), weight(b)) })
}

var inSeconds = regexp.MustCompile(`^\d+(\.\d{1,9})?s$`)

// durations are in seconds, and Envoy drops what is under a millisecond.
var durations = config.Durations{
	Read: func(node config.Node) time.Duration {
		length, err := time.ParseDuration(node.Text())
		if node.IsMap() {
			length = time.Duration(node.Get("seconds").Int(0, 0, Unlimited))*time.Second + time.Duration(node.Get("nanos").Int(0, 0, 999_999_999))
		} else if err != nil || !inSeconds.MatchString(node.Text()) {
			node.Failf("Envoy takes a duration in seconds, as in 0.25s or 90s")
		}
		return length.Truncate(time.Millisecond)
	},
	Write: func(length time.Duration) string { return `"` + config.FormatSeconds(length) + `s"` },
}

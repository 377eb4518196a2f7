package istio

import (
	"cmp"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// root is a route that delegates to another VirtualService, whose routes inherit its timeout and its retries.
type root struct {
	service, route config.Node
	namespace      string // of the delegate
}

// roots are the routes that delegate, by the name of their delegate.
type roots map[string][]root

func delegations(services []config.Node) roots {
	all := roots{}
	for _, service := range services {
		for _, route := range service.Get("spec", "http").Items() {
			if name := route.Get("delegate", "name").Text(); name != "" {
				all[name] = append(all[name], root{service, route, cmp.Or(route.Get("delegate", "namespace").Text(), namespaceOf(service))})
			}
		}
	}
	return all
}

// of returns the routes that delegate to a service. A service with hosts of its own is no delegate.
func (all roots) of(service config.Node) []root {
	if len(service.Get("spec", "hosts").Items()) > 0 {
		return nil
	}
	return slicex.Filter(all[nameOf(service)], func(r root) bool { return mayBeSame(r.namespace, namespaceOf(service)) })
}

// holding returns the section of the route that has a key: its own, or else the one that delegates to it.
func holding(key string, own config.Section, delegating config.Node) config.Section {
	if !own.Get(key).Exists() && delegating.Get(key).Exists() {
		own.Node = delegating
	}
	return own
}

// Package configs checks that the Istio and Envoy files that drover writes pass those projects' own Go types.
package configs

// Package speed holds the benchmarks that set drover beside its peers. Each
// measures both sides in one run and reports the ratio.
package speed

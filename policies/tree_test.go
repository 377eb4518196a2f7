package policies

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWalkNamesEveryLayerOnce(t *testing.T) {
	policy := mustParse(t, `[timeout: 9s, by_class: {chat: [hedge: {after: 1s}]},
		fallback: {to: [a, {upstream: b, with: [timeout: 2s, preset: normal]}]}, timeout: 1s]`)
	var paths []string
	for node := range policy.Walk() {
		paths = append(paths, node.Path)
	}
	assert.Equal(t, []string{
		"timeout", "by_class", "by_class.chat.hedge", "fallback",
		"fallback.to.2.with.timeout", "fallback.to.2.with.retry", "fallback.to.2.with.timeout.2", "timeout.2",
	}, paths)
}

// unbuildable fails a test that inspects a policy by building it.
type unbuildable struct{}

func (unbuildable) Kind() string { return "unbuildable" }

func (unbuildable) Build(*Site) Handler { panic("built") }

func TestInspectingAPolicyBuildsNothing(t *testing.T) {
	policy := Policy{unbuildable{}, NewFallback("a", "b")}
	assert.NoError(t, policy.Validate())
	assert.NoError(t, policy.CheckNames(Names{Upstreams: []string{"a", "b"}}))
	assert.Equal(t, []Target{{Upstream: "a"}, {Upstream: "b"}}, policy.Targets(""))
	assert.Equal(t, int64(2), policy.Review(Facts{}).Attempts)
}

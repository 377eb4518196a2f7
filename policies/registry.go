package policies

import (
	"maps"
	"slices"
	"sync"

	"github.com/drover/drover/internal/conf"
)

var (
	registryMu sync.RWMutex
	registry   = map[string]func() Layer{
		"timeout":     func() Layer { return new(Timeout) },
		"retry":       func() Layer { return NewRetry() },
		"breaker":     func() Layer { return NewBreaker() },
		"fallback":    func() Layer { return NewFallback() },
		"limiter":     func() Layer { return NewLimiter(Rate{}) },
		"bulkhead":    func() Layer { return NewBulkhead(0) },
		"throttle":    func() Layer { return NewThrottle() },
		"hedge":       func() Layer { return NewHedge(0) },
		"by_class":    func() Layer { return NewByClass() },
		"by_upstream": func() Layer { return NewByUpstream() },
		"balance":     func() Layer { return NewBalance() },
		"via":         func() Layer { return NewVia("") },
		"preset":      func() Layer { return NewPreset("") },
	}
)

// Register lets files name a layer of your own. create returns a pointer to a
// struct with its defaults set, whose json tags are the layer's keys; if it has
// a method Validate() error, that is called too. Register panics if the kind is taken.
func Register(create func() Layer) {
	kind := conf.Fold(create().Kind())
	registryMu.Lock()
	defer registryMu.Unlock()
	if registry[kind] != nil {
		panic("policies: a layer named " + kind + " is already registered")
	}
	registry[kind] = create
}

// Kinds lists the layers that a file may name, sorted.
func Kinds() []string {
	registryMu.RLock()
	defer registryMu.RUnlock()
	return slices.Sorted(maps.Keys(registry))
}

// NewLayer returns a layer of the given kind with its defaults, or nil if there is no such kind.
func NewLayer(kind string) Layer {
	registryMu.RLock()
	create := registry[conf.Fold(kind)]
	registryMu.RUnlock()
	if create == nil {
		return nil
	}
	layer := create()
	if defaulter, ok := layer.(conf.Defaulter); ok {
		defaulter.SetDefaults()
	}
	return layer
}

// These types are written in a file in some other way than as their fields.
func init() {
	conf.ReadWith((*Policy).bind)
	conf.ReadWith((*Timeout).bind)
	conf.ReadWith((*FallbackEntry).bind)
	conf.ReadWith((*Via).bind)
	conf.ReadWith((*Member).bind)
	conf.ReadWith((*ByClass).bind)
	conf.ReadWith((*ByUpstream).bind)
	conf.ReadWith((*Preset).bind)
	conf.ReadWith((*PresetSettings).bind)
	conf.ReadWith((*DelayFactors).bind)

	conf.WriteAs(Policy.plain)
	conf.WriteAs(Retries.plain)
	conf.WriteAs(Window.plain)
	conf.WriteAs(func(b ByClass) any { return cases(b.Classes).named() })
	conf.WriteAs(func(b ByUpstream) any { return cases(b.Upstreams).named() })
	conf.WriteAs(func(s PresetSettings) any { return s.node })
}

package policies

import "github.com/drover/drover/internal/conf"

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

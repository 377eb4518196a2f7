package resilience4j

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// settings is all that the active documents say about resilience4j.
type settings struct {
	in       *config.Input
	all      map[string]config.Node // every property, for placeholders
	sections map[string]*section    // by module
	names    []string               // of the instances, in order
	named    map[string]bool
}

type section struct {
	instances, configs map[string]*level
	order              value
}

// level is an instance or a config.
type level struct {
	values map[string]value
	// A key that it lacks is written in the map parent, after prefix, and with hyphens if its others have them.
	parent  config.Node
	prefix  string
	hyphens bool
}

func newSettings(in *config.Input, properties []property) *settings {
	s := &settings{in: in, all: map[string]config.Node{}, sections: map[string]*section{}, named: map[string]bool{}}
	for _, p := range properties {
		s.all[p.name] = p.node
	}
	for _, p := range slicex.Filter(properties, property.isResilience4j) {
		s.add(p)
	}
	return s
}

// known returns the usual spelling of a word, or "". It reports a word that Spring would pass over in silence.
func (s *settings) known(p property, index int, words []string) string {
	written := p.words[index]
	if i := slices.IndexFunc(words, func(word string) bool { return config.Relaxed(word, written) }); i >= 0 {
		return words[i]
	}
	s.in.Hazardf(p.node, "resilience4j ignores %s%s", config.Quote(written), config.DidYouMean(config.Canonical(written), words))
	return ""
}

// add files a property named resilience4j.MODULE.instances.NAME.KEY.
func (s *settings) add(p property) {
	if len(p.words) < 3 {
		return
	}
	name := s.known(p, 1, append(slicex.Map(modules, func(m module) string { return m.name }), "micrometer", "scheduled", "thread"))
	i := slices.IndexFunc(modules, func(m module) bool { return m.name == name })
	if i < 0 {
		return
	}
	m := modules[i]
	if s.sections[name] == nil {
		s.sections[name] = &section{instances: map[string]*level{}, configs: map[string]*level{}}
	}
	section := s.sections[name]
	switch kind := s.known(p, 2, []string{"instances", "backends", "limiters", "configs", "metrics", "tags", "enabled", m.orderKey}); {
	case kind == "" || kind == "metrics" || kind == "tags" || kind == "enabled":
	case kind == m.orderKey:
		section.order = s.resolve(p.node)
	case len(p.words) < 4:
	case kind == "configs":
		s.addKey(m, section.configs, p)
	default:
		if instance := s.addKey(m, section.instances, p); !s.named[instance] {
			s.names, s.named[instance] = append(s.names, instance), true
		}
	}
}

// addKey returns the name of the level that it added to.
func (s *settings) addKey(m module, levels map[string]*level, p property) string {
	name := strings.Trim(p.words[3], "[]")
	if levels[name] == nil {
		levels[name] = &level{values: map[string]value{}, parent: p.node}
	}
	if len(p.words) < 5 {
		return name
	}
	l, key := levels[name], s.known(p, 4, slices.Concat(m.keys, commonKeys))
	if key == "" {
		return name
	}
	v := s.resolve(p.node)
	if len(p.words) == 5 {
		l.parent, l.prefix = p.parent, strings.TrimSuffix(p.node.Key(), p.words[4])
		l.hyphens = l.hyphens || strings.Contains(p.words[4], "-")
	} else if p.words[5] != "[0]" {
		// A list written as KEY[0], KEY[1] and so on.
		v.items = slices.Concat(l.values[key].items, v.items)
	}
	l.values[key] = v
	return name
}

// resolve fills in a placeholder from another property, or else from its default. The environment is not read,
// so any other placeholder stays, and is an error if the value is needed.
func (s *settings) resolve(node config.Node) value {
	v := value{Node: node, text: strings.TrimSpace(node.Text()), items: texts(node), set: node.Exists()}
	if match := placeholder.FindStringSubmatch(v.text); match != nil {
		switch other := s.all[config.Canonical(match[1])]; {
		case other.Exists():
			v.text, v.items = other.Text(), texts(other)
		case strings.Contains(v.text, ":"):
			s.in.NotModelledf(node, "the environment can replace %s; the placeholder's default is taken", config.Quote(node.Key()))
			v.text, v.items = match[2], strings.FieldsFunc(match[2], func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	return v
}

// chain is an instance after the configs that it starts from. A later level overrides an earlier one.
type chain struct {
	module string
	levels []*level
	own    *level // where changes are written; nil if the file does not list the instance
}

func (c chain) get(key string) value {
	for _, l := range slices.Backward(c.levels) {
		if l.values[key].set {
			return l.values[key]
		}
	}
	return value{}
}

// at is the line to blame for something that the instance lacks.
func (c chain) at() config.Node {
	if len(c.levels) == 0 {
		return config.Node{}
	}
	return c.levels[len(c.levels)-1].parent
}

// maxChain bounds how many configs an instance may start from.
const maxChain = 32

func (s *settings) chain(module, name string) chain {
	section := s.sections[module]
	c := chain{module: module, own: section.instances[name]}
	if len(s.names) == 0 {
		c.own = section.configs[defaultConfig]
	}
	for l, isInstance := c.own, true; l != nil || isInstance; isInstance = false {
		var base value
		if l != nil {
			base, c.levels = l.values["baseConfig"], slices.Insert(c.levels, 0, l)
		}
		next := section.configs[base.text]
		switch {
		case base.text == "" && module != breakerModule:
			next = section.configs[defaultConfig]
		// A breaker tries a config of its own name first, and its configs do not start from the default one.
		case base.text == "" && isInstance && section.configs[name] != nil:
			next = section.configs[name]
		case base.text == "" && isInstance:
			next = section.configs[defaultConfig]
		case base.text == "":
		case next == nil:
			base.Failf("names no config of this module; %s", conf.Suggest(config.Quote(base.text), slicex.Map(slicex.SortedKeys(section.configs), config.Quote)))
		case slices.Contains(c.levels, next) || len(c.levels) > maxChain:
			base.Failf("leads round in a circle, or through more than %d configs; remove it", maxChain)
			next = nil
		case module == breakerModule && base.text == name && isInstance:
			s.in.Rejectf(base.Node, "resilience4j refuses a breaker whose baseConfig is its own name; remove baseConfig")
		}
		if slices.Contains(c.levels, next) {
			break
		}
		l = next
	}
	return c
}

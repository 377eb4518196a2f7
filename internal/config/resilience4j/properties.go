package resilience4j

import (
	"cmp"
	"go/build/constraint"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// property is a value under its whole name, however the file splits that between nesting and dots.
type property struct {
	words  []string // of the name, as they are written
	name   string   // in its canonical spelling
	node   config.Node
	parent config.Node // the map that holds it
}

// word matches one part of a name. Brackets keep the dots in a name, or hold the index of a list's item.
var word = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

func flatten(parent config.Node, above []string) (all []property) {
	if !parent.IsMap() {
		return nil
	}
	for _, node := range parent.Entries() {
		words := slices.Concat(above, word.FindAllString(node.Key(), -1))
		if inside := flatten(node, words); len(inside) > 0 {
			all = append(all, inside...)
		} else if len(words) > 0 {
			all = append(all, property{words, config.Canonical(strings.Join(words, ".")), node, parent})
		}
	}
	return all
}

func (p property) isResilience4j() bool { return config.Canonical(p.words[0]) == "resilience4j" }

// texts returns the items of a list, or of a single value with commas in it.
func texts(node config.Node) []string {
	items := strings.Split(node.Text(), ",")
	if node.IsList() {
		items = slicex.Map(node.Items(), config.Node.Text)
	}
	return slicex.Filter(slicex.Map(items, strings.TrimSpace), func(item string) bool { return item != "" })
}

// document is one YAML document, which applies only under some profiles if it or its file says so.
type document struct {
	properties  []property
	condition   config.Node
	fileProfile string
}

var profileFile = regexp.MustCompile(`^application-(.+)\.ya?ml$`)

func newDocument(root config.Node) document {
	d := document{properties: flatten(root, nil)}
	d.condition = d.get("spring.config.activate.onprofile").Or(d.get("spring.profiles"))
	if match := profileFile.FindStringSubmatch(filepath.Base(root.Source())); match != nil {
		d.fileProfile = match[1]
	}
	return d
}

func (d document) get(name string) config.Node {
	for _, p := range d.properties {
		if p.name == name {
			return p.node
		}
	}
	return config.Node{}
}

// Spring's profile expressions are Go's build constraints, but for the operators and the hyphens in names.
var asConstraint = strings.NewReplacer("&", "&&", "|", "||", "-", "_")

func (d document) appliesUnder(profiles []string) bool {
	if d.fileProfile != "" && !slices.Contains(profiles, d.fileProfile) {
		return false
	}
	active := slicex.Map(profiles, asConstraint.Replace)
	return !d.condition.Exists() || slices.ContainsFunc(texts(d.condition), func(text string) bool {
		expression, err := constraint.Parse("//go:build " + asConstraint.Replace(text))
		if err != nil {
			d.condition.Failf("expected profiles, as in prod or prod & !eu")
			return false
		}
		return expression.Eval(func(profile string) bool { return slices.Contains(active, profile) })
	})
}

// usualProfiles are those that the files activate, or else those of the profiles' files that were named.
func usualProfiles(documents []document) string {
	var written, named []string
	for _, d := range documents {
		active := d.get("spring.profiles.active")
		if d.fileProfile != "" {
			named = append(named, d.fileProfile)
		} else if active.Exists() && !d.condition.Exists() {
			written = texts(active)
		}
	}
	profiles := strings.Join(written, ",")
	if match := placeholder.FindStringSubmatch(profiles); match != nil {
		profiles = match[2]
	}
	named = slicex.Unique(named)
	if len(named) == 1 {
		profiles = named[0]
	}
	return config.Quote(cmp.Or(profiles, "default"))
}

// activeProperties returns those that apply under the profiles. A later one overrides an earlier one of its name.
func activeProperties(in *config.Input, documents []document, profiles []string) (all []property) {
	slices.SortStableFunc(documents, func(a, b document) int {
		return slices.Index(profiles, a.fileProfile) - slices.Index(profiles, b.fileProfile)
	})
	for _, d := range documents {
		if d.appliesUnder(profiles) {
			all = append(all, d.properties...)
		} else if i := slices.IndexFunc(d.properties, property.isResilience4j); i >= 0 {
			in.NotModelledf(d.properties[i].node, "these settings are for another profile; assume profiles to test them")
		}
	}
	return all
}

// placeholder matches a value such as ${NAME} or ${NAME:default}.
var placeholder = regexp.MustCompile(`^\$\{([^:{}]+)(?::([^{}]*))?\}$`)

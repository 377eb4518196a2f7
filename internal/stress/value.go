package stress

import (
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

// Round keeps four significant digits, so that a size is short to write and is read back the same.
func Round(size float64) float64 { return units.Round(size, 4) }

// Value writes part of a scenario as the value of a --set change.
func Value[Part any](part Part) string { return oneLine(encode(part)) }

func encode[Part any](part Part) *conf.Node {
	node, _ := conf.Encode("", part) // the parts of a scenario can all be encoded
	return node
}

func seconds(length time.Duration) string { return units.Duration(length).String() }

func perSecond(rate float64) string { return units.FormatNumber(rate) + "/s" }

func faultList(faults []mockupstream.Fault) string {
	list := &conf.Node{Kind: conf.List}
	for _, fault := range faults {
		node := encode(fault)
		if fault.Probability == 1 {
			node.Remove("probability")
		}
		list.Children = append(list.Children, node)
	}
	return oneLine(list)
}

// scaled writes a distribution with each of its durations multiplied, which multiplies every sample.
func scaled(delay dist.Delay, multiple float64) string {
	node := encode(delay)
	for _, part := range append([]*conf.Node{node}, node.Children...) {
		if length, err := units.ParseDuration(part.Text); err == nil {
			part.Text = seconds(time.Duration(math.Round(float64(length) * multiple)))
		}
	}
	return oneLine(node)
}

var needsNoQuotes = regexp.MustCompile(`^\w([\w ./%()<>=*-]*[\w%)])?$`)

// oneLine writes a node as YAML in flow style.
func oneLine(node *conf.Node) string {
	switch node.Kind {
	case conf.List:
		return "[" + strings.Join(slicex.Map(node.Children, oneLine), ", ") + "]"
	case conf.Map:
		pairs := slicex.Map(node.Children, func(child *conf.Node) string { return scalar(child.Key) + ": " + oneLine(child) })
		return "{" + strings.Join(pairs, ", ") + "}"
	}
	return scalar(node.Text)
}

func scalar(text string) string {
	if needsNoQuotes.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string, into memory
	return strings.TrimSpace(quoted.String())
}

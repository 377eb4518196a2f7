package loadgen

import (
	"cmp"
	"slices"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// requests draws each call's class and size.
type requests struct {
	key     draw.Key
	classes []class // by name, so that their order in the file changes nothing
	total   float64
	targets *targets.List
}

type class struct {
	index int
	name  string
	share float64
	spec.Request
}

func newRequests(load *spec.Load, key draw.Key) requests {
	r := requests{key: key, targets: load.Targets}
	for i, entry := range load.Classes {
		r.classes = append(r.classes, class{i, entry.Name, float64(entry.Value.Share), entry.Value.Request})
	}
	if len(r.classes) == 0 {
		r.classes = []class{{Request: load.Request}}
	}
	slices.SortFunc(r.classes, func(a, b class) int { return cmp.Compare(a.name, b.name) })
	for _, c := range r.classes {
		r.total += c.share
	}
	return r
}

const (
	forClass uint64 = iota
	forPrompt
	forOutput
)

// draw fills in a call's request and returns the index of its class.
func (r *requests) draw(call uint64, request *policies.Request) int {
	chosen := &r.classes[0]
	if len(r.classes) > 1 {
		point := r.key.With(call).With(forClass).Uniform() * r.total
		for i := 0; i < len(r.classes) && point >= 0; i++ {
			chosen = &r.classes[i]
			point -= chosen.share
		}
	}
	if r.targets != nil {
		*request = r.targets.For(call).Request
		request.Class = chosen.name
		return chosen.index
	}
	request.Class, request.Model, request.Stream = chosen.name, *chosen.Model, *chosen.Stream
	request.PromptTokens = r.tokens(chosen.PromptTokens, call, forPrompt)
	request.OutputTokens = max(1, r.tokens(chosen.OutputTokens, call, forOutput))
	request.MaxTokens = 0
	if chosen.MaxTokens != nil {
		request.MaxTokens = *chosen.MaxTokens
	}
	return chosen.index
}

func (r *requests) tokens(count *dist.Count, call, purpose uint64) int64 {
	if count.IsFixed() {
		return count.Sample(0)
	}
	return min(count.Sample(r.key.With(call).With(purpose)), mockupstream.MaxTokens)
}

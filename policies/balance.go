package policies

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

// The limits of a [Balance] that lists its members.
const (
	maxMembers = 100
	maxWeight  = 1_000_000
)

// Balance spreads attempts over upstreams, models or replicas. The layers under it have separate
// state for each of these members, and a member whose layers refuse a call is passed over.
// Start from [NewBalance].
type Balance struct {
	// To lists the members. Left out, they are the replicas of the upstream.
	To []Member `json:"to,omitempty"`
	// Strategy is how a member is picked.
	Strategy Strategy `json:"strategy"`
	// SkipTried sends a call's later attempts to members that it has not tried, while there are any.
	SkipTried bool `json:"skip_tried"`
	// Shared gives the whole fleet one rotation, and one count of attempts in flight.
	Shared bool `json:"shared,omitempty"`
}

// Member is one thing that a [Balance] sends attempts to. In a file, a name alone is its upstream.
type Member struct {
	// Upstream is where its attempts go. Left out, it is where they would have gone.
	Upstream string `json:"upstream,omitempty"`
	// Model replaces the request's model.
	Model string `json:"model,omitempty"`
	// Weight is its share of the calls, against the others' weights. Left out, it is 1. With 0 it gets none.
	Weight *int `json:"weight,omitempty"`
	// With is layers for this member alone, outside those under the balance.
	With Policy `json:"with,omitempty"`
}

// bind reads a lone name as the upstream.
func (m *Member) bind(node *conf.Node) error { return bindEntry(node, m, &m.Upstream) }

// name tells a member from the others, wherever it stands in the list.
func (m Member) name() string { return strings.ToLower(m.Upstream) + "\n" + m.Model }

func (m Member) weight() int { return valueOr(m.Weight, 1) }

// Strategy is how a [Balance] picks a member.
type Strategy string

// The strategies.
const (
	RoundRobin   Strategy = "round_robin" // each in turn
	RandomMember Strategy = "random"      // any one
	LeastBusy    Strategy = "least_busy"  // of two at random, the one with fewer attempts in flight
)

// Choices lists the values that a file may give.
func (Strategy) Choices() []string { return []string{"round_robin", "random", "least_busy"} }

// NewBalance returns a round robin over the given upstreams or, with none, over the upstream's replicas.
func NewBalance(upstreams ...string) *Balance {
	balance := &Balance{Strategy: RoundRobin, SkipTried: true}
	for _, upstream := range upstreams {
		balance.To = append(balance.To, Member{Upstream: upstream})
	}
	return balance
}

// Kind implements [Layer].
func (*Balance) Kind() string { return "balance" }

// filled implements filler.
func (b *Balance) filled() Layer {
	full := *b
	full.To = slices.Clone(b.To)
	for i, member := range b.To {
		full.To[i].Weight, full.To[i].With = new(member.weight()), member.With.fill()
	}
	return &full
}

// Validate checks the settings.
func (b *Balance) Validate() error {
	switch {
	case b.To != nil && len(b.To) == 0:
		return conf.Problem("to", "lists no member; write it like \"to: [east, west]\", or remove it to balance over replicas")
	case len(b.To) > maxMembers:
		return conf.Problem("to", "has %d members; the most is %d", len(b.To), maxMembers)
	}
	places := map[string]int{}
	for i, member := range b.To {
		err := cmp.Or(conf.Between("weight", member.weight(), 0, maxWeight), conf.Under(member.With.Validate(), "with"))
		if earlier := places[member.name()]; earlier > 0 {
			err = conf.Problem("", "is the same as member %d; list it once, with a weight", earlier)
		}
		if err != nil {
			return conf.Under(err, "to", conf.Item(i))
		}
		places[member.name()] = i + 1
	}
	if b.To != nil && !slices.ContainsFunc(b.To, func(member Member) bool { return member.weight() > 0 }) {
		return conf.Problem("to", "every weight is 0; raise one")
	}
	return conf.Choose("strategy", b.Strategy)
}

func (b *Balance) checkNames(names Names) error { return checkEntries(b.Branches(), names) }

// Branches implements [Router]. The replicas of an upstream are all one branch.
func (b *Balance) Branches() []Branch {
	if b.To == nil {
		return []Branch{{Separate: true}}
	}
	branches := make([]Branch, len(b.To))
	for i, member := range b.To {
		branches[i] = Branch{
			Keys: []string{"to", conf.Item(i), "with"}, Layers: member.With, Target: Target{Upstream: member.Upstream},
			Separate: true, name: member.name(), model: member.Model,
		}
	}
	return branches
}

// weights returns those of the members, for an upstream with the given number of replicas.
func (b *Balance) weights(replicas int) weights {
	if b.To == nil {
		return equalWeights(replicas)
	}
	each := slicex.Map(b.To, Member.weight)
	return newWeights(each)
}

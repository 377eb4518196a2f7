package wording

import (
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// clauses gathers what is said of the same policies into one clause.
type clauses []clause

type clause struct {
	who  []*document.Policy
	what []string
}

func (cs *clauses) add(who []*document.Policy, what string) {
	i := slices.IndexFunc(*cs, func(c clause) bool { return slices.Equal(c.who, who) })
	if i < 0 {
		i, *cs = len(*cs), append(*cs, clause{who: who})
	}
	(*cs)[i].what = append((*cs)[i].what, what)
}

func (cs *clauses) join(verb, separator string) string {
	return text.Join(separator, slicex.Map(*cs, func(c clause) string { return namesOf(c.who) + " " + verb + " " + text.And(c.what) })...)
}

// sameWords is the policies of which one thing is to be said.
type sameWords struct {
	who   []*document.Policy
	words string
}

// groupByWords gathers the policies for which say gives the same words, in the order in which those first come.
func groupByWords(policies []*document.Policy, say func(*document.Policy) string) (groups []sameWords) {
	for _, p := range policies {
		words := say(p)
		i := slices.IndexFunc(groups, func(group sameWords) bool { return group.words == words })
		if i < 0 {
			i, groups = len(groups), append(groups, sameWords{words: words})
		}
		groups[i].who = append(groups[i].who, p)
	}
	return groups
}

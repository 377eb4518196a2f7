package policies

import (
	"math"
	"slices"
)

// weights lays the members of a balance along a line of slots, each taking as many as its weight.
// Every strategy picks a slot, so none of them has to look at each member.
type weights struct {
	members int
	slots   int
	ends    []int // where each member's slots end; nil if each has one
	// stride is the step of a round robin. It has no factor in common with slots, so a round
	// visits each slot once, and it is near the golden section, so a heavy member's turns are spread out.
	stride int
}

func equalWeights(members int) weights { return weights{members: members, slots: members, stride: 1} }

func newWeights(each []int) weights {
	if slices.Min(each) == slices.Max(each) {
		return equalWeights(len(each))
	}
	w, common := weights{members: len(each)}, 0
	for _, weight := range each {
		common = gcd(common, weight)
	}
	for _, weight := range each {
		w.slots += weight / common
		w.ends = append(w.ends, w.slots)
	}
	w.stride = int(math.Round(float64(w.slots) / math.Phi))
	for gcd(w.stride, w.slots) != 1 {
		w.stride++
	}
	return w
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// span returns a member's first slot and its number of slots.
func (w weights) span(member int) (start, weight int) {
	if w.ends == nil {
		return member, 1
	}
	if member > 0 {
		start = w.ends[member-1]
	}
	return start, w.ends[member] - start
}

func (w weights) memberAt(slot int) int {
	if w.ends == nil {
		return slot
	}
	member, _ := slices.BinarySearch(w.ends, slot+1)
	return member
}

// slotsWithout counts the slots of all members but those excluded.
func (w weights) slotsWithout(excluded memberSet) int {
	slots := w.slots
	for _, member := range excluded {
		_, weight := w.span(member)
		slots -= weight
	}
	return slots
}

// draw turns a uniform number into a member that is not excluded, of which there must be one.
func (w weights) draw(uniform float64, excluded memberSet) int {
	slots := w.slotsWithout(excluded)
	slot := min(int(uniform*float64(slots)), slots-1)
	for _, member := range excluded {
		if start, weight := w.span(member); slot >= start {
			slot += weight
		}
	}
	return w.memberAt(slot)
}

// memberSet is members in ascending order. Its methods reuse its memory, as append does.
type memberSet []int

func (s memberSet) with(member int) memberSet {
	i, found := slices.BinarySearch(s, member)
	if found {
		return s
	}
	return slices.Insert(s, i, member)
}

func (s memberSet) without(member int) memberSet {
	i, found := slices.BinarySearch(s, member)
	if !found {
		return s
	}
	return slices.Delete(s, i, i+1)
}

package mockupstream

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
)

// MaxReplicas is the most replicas of one upstream.
const MaxReplicas = 1000

// ReplicaCount returns the number of replicas, which is at least 1.
func (c *Config) ReplicaCount() int {
	if c.Replicas == nil {
		return 1
	}
	return *c.Replicas
}

// ReplicaSet is some of an upstream's replicas: a list of their numbers, counted from 1, or a share of them.
type ReplicaSet struct {
	numbers []int
	share   units.Share
}

func init() { conf.ReadWith((*ReplicaSet).bind) }

func (r *ReplicaSet) bind(node *conf.Node) error {
	switch {
	case node.Kind == conf.List && len(node.Children) > 0:
		return conf.Bind(node, &r.numbers)
	case node.Kind == conf.Scalar && (strings.Contains(node.Text, "%") || strings.HasPrefix(node.Text, "0.")):
		return conf.Bind(node, &r.share)
	}
	// A lone 3 could be the third replica, or three of them.
	return node.Errorf("write a list of replicas, as in [3] for the third, or a share of them, as in 33%%")
}

// MarshalJSON writes the form that a file has.
func (r ReplicaSet) MarshalJSON() ([]byte, error) {
	if r.numbers != nil {
		return json.Marshal(r.numbers)
	}
	return json.Marshal(r.share.String())
}

// Has reports whether the set holds one of so many replicas. A share is the first ones, and a nil set is all.
func (r *ReplicaSet) Has(replica, of int) bool {
	switch {
	case r == nil:
		return true
	case r.numbers != nil:
		return slices.Contains(r.numbers, replica)
	}
	return replica <= int(math.Round(float64(r.share)*float64(of)))
}

// String names the set, as in "replica 3" or "33% of replicas".
func (r *ReplicaSet) String() string {
	const mostListed = 4
	switch {
	case r.numbers == nil:
		return r.share.String() + " of replicas"
	case len(r.numbers) == 1:
		return fmt.Sprint("replica ", r.numbers[0])
	case len(r.numbers) > mostListed:
		return fmt.Sprint(len(r.numbers), " replicas")
	}
	return "replicas " + strings.Join(slicex.Map(r.numbers, strconv.Itoa), ", ")
}

func (r *ReplicaSet) check(of int) error {
	if r == nil {
		return nil
	}
	if of == 1 {
		return conf.Problem("", "the upstream has only one; give it replicas too, as in \"replicas: 12\"")
	}
	for i, number := range r.numbers {
		if number < 1 || number > of {
			return conf.Problem(conf.Item(i), "there is no such replica; they are counted from 1 to %d", of)
		}
	}
	if r.numbers == nil && !r.Has(1, of) {
		return conf.Problem("", "is none of the %d replicas; raise it, or list them, as in [1]", of)
	}
	return nil
}

// CheckFaults reports faults that this upstream cannot have. Its errors' keys start at the list.
func (c *Config) CheckFaults(faults []Fault) error {
	for i := range faults {
		if err := faults[i].Replicas.check(c.ReplicaCount()); err != nil {
			return conf.Under(err, conf.Item(i), "replicas")
		}
	}
	return nil
}

package config

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// Section reads the settings under one node, and makes each a [Key] of the policy as it does.
// Under the zero Node it gives the defaults, and makes no keys.
type Section struct {
	Node
	Policy *Policy
	// Path is what the paths of its keys start with: "" or, say, "retries.".
	Path string
	// Needs is given to each key.
	Needs []Edit
}

// Sub returns the section under a key.
func (s Section) Sub(key string) Section {
	s.Node, s.Path = s.Get(key), s.Path+key+"."
	return s
}

// Offer adds a key at a node. value is the one that applies, and how is a [Key] with only the tuning filled in.
func (s Section) Offer(name string, at Node, unit Unit, value string, how Key) {
	if !at.IsPlace() {
		return
	}
	how.Path, how.At, how.Unit, how.Value, how.Needs = s.Path+name, at, unit, value, slices.Concat(s.Needs, how.Needs)
	if value == "" {
		how.Range, how.Factor = "", 0
	}
	s.Policy.Keys = append(s.Policy.Keys, how)
}

// Count reads a whole number from 0 to most.
func (s Section) Count(name string, usual, most int, how Key) int {
	count := s.Get(name).Int(usual, 0, most)
	s.Offer(name, s.Get(name), Whole(0, most), strconv.Itoa(count), how)
	return count
}

// Durations is how a format writes lengths of time, in whole milliseconds.
type Durations struct {
	// Read is called for a node that exists.
	Read  func(Node) time.Duration
	Write func(time.Duration) string
}

// Length reads a duration. One of 0 counts as not set, and cannot be written.
func (s Section) Length(name string, form Durations, usual time.Duration, how Key) time.Duration {
	length := usual
	if s.Get(name).Exists() {
		length = form.Read(s.Get(name))
	}
	if length > units.MaxDuration {
		s.Get(name).Failf("the longest that drover can run is %s", units.Duration(units.MaxDuration))
	}
	length = min(max(length, 0), units.MaxDuration)
	s.Offer(name, s.Get(name), Duration(time.Millisecond, form.Write), text.If(length > 0, units.Duration(length).String()), how)
	return length
}

// Period is [Section.Length] for a duration that cannot be off, and so is at least a millisecond.
func (s Section) Period(name string, form Durations, usual time.Duration, how Key) policies.Duration {
	return policies.Duration(max(time.Millisecond, s.Length(name, form, usual, how)))
}

// Known notes each key that is not among the given ones, with what the program does about it.
func (s Section) Known(consequence string, keys ...string) {
	for _, entry := range s.Unknown(keys...) {
		if nearest := conf.Nearest(entry.Key(), keys); nearest != "" {
			s.Policy.Hazardf(entry, "%s is not a known key, so %s; did you mean %q?", Quote(entry.Key()), consequence, nearest)
		} else {
			s.Policy.Hazardf(entry, "%s is not a known key here; unless it is newer than drover, %s", Quote(entry.Key()), consequence)
		}
	}
}

// Omit notes that the layers leave out those of the keys that are set. A key may have dots.
func (s Section) Omit(why string, keys ...string) {
	for _, key := range keys {
		if node := s.Get(strings.Split(key, ".")...); node.Exists() {
			s.Policy.NotModelledf(node, "%s: %s", key, why)
		}
	}
}

// Literal is a number or a simple string as the value of an [Edit].
func Literal[T int | string](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // neither type can fail
	return encoded
}

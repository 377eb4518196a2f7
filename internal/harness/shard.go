package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/reports/document"
)

// MaxShards is the most shares that a job may be split into.
const MaxShards = 10_000

// Shard is one share of a job's scenarios and runs. Index counts from 0.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, or a lone N with the index given apart, as a Kubernetes Indexed Job does.
func ParseShard(text, indexApart string) (*Shard, error) {
	index, count, whole := strings.Cut(text, "/")
	if !whole {
		index, count = "", text
	}
	index = strings.TrimSpace(index)
	if index == "" || index == "JOB_COMPLETION_INDEX" {
		index = indexApart
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	switch {
	case indexErr != nil || countErr != nil:
		return nil, errors.New("write I/N, as in 0/4, or N alone where JOB_COMPLETION_INDEX is set")
	case n < 1 || n > MaxShards:
		return nil, fmt.Errorf("the number of shards must be from 1 to %d", MaxShards)
	case i < 0 || i >= n:
		return nil, fmt.Errorf("shards count from 0, so the index must be from 0 to %d", n-1)
	}
	return &Shard{Index: i, Count: n}, nil
}

// divide deals the runs out in turn, and leaves each entry with this shard's.
func (s *Shard) divide(entries []*entry, version string) *document.Shard {
	if s == nil {
		return nil
	}
	job, dealt := [][]byte{[]byte(version)}, 0
	for _, e := range entries {
		job = append(job, []byte(e.Engine), e.Resolved)
		e.indexes = slices.DeleteFunc(e.indexes, func(index int) bool { return (dealt+index)%s.Count != s.Index })
		dealt += e.Runs
	}
	return s.Of(job...)
}

// Deal returns a shard's share of some items, which are dealt to the shards in turn. A nil shard gets them all.
func Deal[Item any](s *Shard, items []Item) (share []Item) {
	if s == nil {
		return items
	}
	for i := s.Index; i < len(items); i += s.Count {
		share = append(share, items[i])
	}
	return share
}

// Of returns the shard as results hold it, given all that makes one job differ from another.
func (s *Shard) Of(job ...[]byte) *document.Shard {
	return &document.Shard{Index: s.Index, Count: s.Count, Job: digest(job...)}
}

// CheckShards returns an error unless some files are all the shards of one job, each once.
func CheckShards(files []string, shards []*document.Shard) error {
	byIndex, first := map[int]string{}, shards[0]
	for i, shard := range shards {
		switch {
		case shard == nil:
			return fmt.Errorf("%s is not a shard, and others are; report it apart", files[i])
		case shard.Job != first.Job:
			return differentJobs(files[0], files[i])
		case shard.Count != first.Count:
			return fmt.Errorf("%s is one of %d shards, and %s one of %d; use the same N for all", files[0], first.Count, files[i], shard.Count)
		case byIndex[shard.Index] != "":
			return fmt.Errorf("%s and %s are both shard %d/%d; give each once", byIndex[shard.Index], files[i], shard.Index, shard.Count)
		}
		byIndex[shard.Index] = files[i]
	}
	for index := range first.Count {
		if byIndex[index] == "" {
			return fmt.Errorf("shard %d/%d is missing; give all %[2]d files", index, first.Count)
		}
	}
	return nil
}

func differentJobs(file, other string) error {
	return fmt.Errorf("%s and %s are shards of different jobs; run every shard with the same build, scenarios and flags", file, other)
}

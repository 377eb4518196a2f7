package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Replayed describes the replay that a scenario was made from.
type Replayed struct {
	// File is the one that was read, or "" if the scenario has no replay.
	File string
	*Recording
	// Cause is the one that was used. It is "" if the scenario names none, and none would change anything.
	Cause Cause
	// Upstream is the name of the one that was recorded.
	Upstream string
	// Undecided is true if the scenario names no cause, so that it stands for one with each.
	Undecided bool
	// Warnings say what the record lacks, where that flatters some policies.
	Warnings []string
}

// Expand replaces a document's replay block with the stages and phases that it stands for,
// which are then checked like written ones. It uses cause if the block names none.
func Expand(root *conf.Node, longest units.Duration, cause Cause) (Replayed, error) {
	block := root.Child("replay")
	if block == nil {
		return Replayed{Recording: &Recording{}}, nil
	}
	var config Config
	if err := conf.Bind(block, &config); err != nil {
		return Replayed{}, err
	}
	path := block.Child("file").Resolve(filepath.FromSlash(config.File))
	recording, err := conf.Cached(root, fmt.Sprintf("replay %q %#v", path, config), func() (*Recording, error) { return readFile(path, &config) })
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return Replayed{}, block.Child("file").Errorf("%v; name a CSV file, from the scenario's folder or, in a flag, the working one", err)
	} else if err != nil {
		return Replayed{}, err
	}
	root.Remove("replay")
	e := expansion{Replayed: Replayed{File: path, Recording: recording}, root: root, block: block, config: &config, rows: slices.Clone(recording.Rows)}
	if err := e.putDuration(longest); err != nil {
		return Replayed{}, err
	}
	if err := e.chooseCause(cause); err != nil {
		return Replayed{}, err
	}
	err = cmp.Or(e.putStages(), e.putPhases(), e.putTrace())
	return e.Replayed, err
}

type expansion struct {
	Replayed
	root, block *conf.Node
	config      *Config
	rows        []Row
	duration    units.Duration
	calm        float64 // the most errors that the overload does not explain
}

// calmErrors is the most errors that an overload does not explain. Such a row shows no limit to what the upstream can serve.
const calmErrors = 0.01

func (e *expansion) isFailing(row Row) bool { return row.Errors > e.calm+1e-12 }

func (e *expansion) chooseCause(otherwise Cause) error {
	e.Cause, e.calm = e.config.Cause, calmErrors
	// An overload that the user names must limit something, however mild the incident.
	if worst := slices.MaxFunc(e.rows, func(a, b Row) int { return cmp.Compare(a.Errors, b.Errors) }); e.Cause == Overload && !e.isFailing(worst) {
		e.calm = worst.Errors / 2
	}
	if e.Cause == Random || !slices.ContainsFunc(e.rows, e.isFailing) {
		return nil
	}
	load := e.root.Child("load")
	if !e.config.Columns.hasRate() {
		var rate units.Rate
		if load.Child("rate") == nil || load.Child("stages") != nil || conf.Bind(load.Child("rate"), &rate) != nil {
			const reason = "needs to know how many calls succeeded; add replay.columns.rate, or give the load one steady rate"
			if e.Cause == Overload {
				return e.block.Child("cause").Errorf(reason)
			}
			e.Warnings = append(e.Warnings, "the errors are replayed only as random ones, which flatters retries, since an overload "+reason)
			return nil
		}
		for i := range e.rows {
			e.rows[i].Rate = rate.PerSecond()
		}
	}
	e.Cause, e.Undecided = cmp.Or(e.Cause, otherwise), e.Cause == ""
	if e.Cause != Overload || load.Child("arrival") != nil {
		return nil
	}
	// With random arrivals, the quiet seconds would waste capacity that the record shows in use.
	return e.put(scalar("", "uniform"), "load", "arrival")
}

// putTrace states the mean sizes, for estimates, and refuses the keys that the trace would silently overrule.
func (e *expansion) putTrace() error {
	if e.Trace == nil {
		return nil
	}
	load := e.root.Child("load")
	if written := load.Child("arrival"); written != nil {
		return written.Errorf("comes from the replay, whose calls keep their own times; remove it")
	}
	prompt, output := e.Trace.meanTokens(e.duration.Std())
	means := map[string]int64{"prompt_tokens": prompt, "output_tokens": output}
	for _, size := range e.config.Columns.sizes() {
		written := load.Child("targets")
		for _, class := range load.Child("classes").Keys() {
			written = cmp.Or(written, load.Child("classes").Child(class).Child("request").Child(size.Name))
		}
		if written != nil {
			return written.Errorf("gives sizes that come from the replay; remove it, or replay.columns.%s", size.Name)
		}
		if err := e.put(scalar("", strconv.FormatInt(means[size.Name], 10)), "load", "request", size.Name); err != nil {
			return err
		}
	}
	return nil
}

// put sets a key that the file must have left out.
func (e *expansion) put(value *conf.Node, keys ...string) error {
	if written := e.root.At(keys...); written != nil {
		return written.Errorf("comes from the replay; remove it, or that column of replay.columns")
	}
	value.Source, value.Line = e.block.Source, e.block.Line
	return e.root.Put(keys, value)
}

// putDuration lets a written duration cut the replay short.
func (e *expansion) putDuration(longest units.Duration) error {
	recorded, written := units.Duration(e.rows[len(e.rows)-1].Until), e.root.Child("duration")
	e.duration = recorded
	if written == nil && recorded > longest {
		return e.block.Errorf("lasts %s, and the most is %s; set a duration to replay its start", recorded, longest)
	} else if written == nil {
		return e.put(scalar("", recorded.String()), "duration")
	}
	var duration units.Duration
	if err := conf.Bind(written, &duration); err != nil {
		return err
	}
	if duration == 0 || duration > recorded {
		return written.Errorf("must be above 0 and within the replay, which lasts %s; shorten it, or remove it", recorded)
	}
	e.duration = duration
	e.rows = slices.DeleteFunc(e.rows, func(row Row) bool { return row.From >= duration.Std() })
	return nil
}

func (e *expansion) putStages() error {
	if !e.config.Columns.hasRate() && e.Trace == nil {
		return nil
	}
	stages := &conf.Node{Kind: conf.List}
	rate := func(row Row) *conf.Node { return scalar("rate", rounded(row.Rate)+"/s") }
	for i, row := range e.rows[1:] {
		if row.Rate != e.rows[i].Rate {
			stages.Children = append(stages.Children, e.item(row, rate(row)))
		}
	}
	return cmp.Or(
		e.put(rate(e.rows[0]), "load", "rate"), e.put(stages, "load", "stages"),
		e.put(scalar("", "true"), "load", "background"),
	)
}

func (e *expansion) putPhases() error {
	upstream, err := e.upstream()
	columns := e.config.Columns
	if err == nil && columns.Latency == "" && !takesTime(e.root.Child("upstreams").Child(upstream)) {
		e.Warnings = append(e.Warnings, fmt.Sprintf(
			"every answer takes no time, which flatters timeouts; add replay.columns.latency, or upstreams.%s.latency", upstream))
	}
	if err != nil || !columns.has("errors") && columns.Latency == "" {
		return err
	}
	e.Upstream = upstream
	phases := &conf.Node{Kind: conf.List}
	for i, row := range e.rows {
		before, isLimited := e.rows[max(0, i-1)], e.Cause == Overload && e.isFailing(row)
		if i > 0 && (!isLimited || row.Rate == before.Rate) && row.Errors == before.Errors && row.Latency == before.Latency && row.LatencyP99 == before.LatencyP99 {
			continue
		}
		fields := []*conf.Node{scalar("errors", rounded(row.Errors))}
		if isLimited {
			fields = append(fields, scalar("goodput", rounded(row.Rate*(1-row.Errors))+"/s"))
		}
		if columns.LatencyP99 != "" && row.LatencyP99 > 0 {
			shape := []*conf.Node{seconds("p50", row.Latency), seconds("p99", row.LatencyP99)}
			fields = append(fields, &conf.Node{Kind: conf.Map, Key: "latency", Children: shape})
		} else if columns.Latency != "" {
			fields = append(fields, seconds("latency", row.Latency))
		}
		phases.Children = append(phases.Children, e.item(row, fields...))
	}
	// A written latency would be silently unused.
	if written := e.root.Child("upstreams").Child(upstream).Child("latency"); written != nil && columns.Latency != "" {
		return written.Errorf("comes from the replay; remove it, or replay.columns.latency")
	}
	return e.put(phases, "upstreams", upstream, "phases")
}

// takesTime reports whether the written keys of an upstream say how long its answers take.
func takesTime(upstream *conf.Node) bool {
	return slices.ContainsFunc([]string{"latency", "prompt_delay", "token_delay", "phases", "steps", "proxy"},
		func(key string) bool { return upstream.Child(key) != nil })
}

// upstream returns the one that the replay is of, and adds it to a file that has none.
func (e *expansion) upstream() (string, error) {
	upstreams, name := e.root.Child("upstreams"), cmp.Or(e.config.Upstream, "primary")
	switch names := upstreams.Keys(); {
	case len(names) == 0:
		return name, e.put(&conf.Node{Kind: conf.Map}, "upstreams", name)
	case len(names) == 1 && e.config.Upstream == "":
		return names[0], nil
	case upstreams.Child(name) == nil:
		return "", e.block.Locate(conf.Problem("upstream", "must name the upstream that was recorded; %s", conf.Suggest(name, names)))
	}
	return name, nil
}

// item is a stage or a phase, whose errors point at its row.
func (e *expansion) item(row Row, fields ...*conf.Node) *conf.Node {
	item := &conf.Node{Kind: conf.Map, Children: append(fields, scalar("at", units.Duration(row.From).String()))}
	var place func(*conf.Node)
	place = func(node *conf.Node) {
		node.Source, node.Line = e.File, row.Line
		for _, child := range node.Children {
			place(child)
		}
	}
	place(item)
	return item
}

func scalar(key, text string) *conf.Node { return &conf.Node{Kind: conf.Scalar, Key: key, Text: text} }

func seconds(key string, length float64) *conf.Node {
	return scalar(key, strconv.FormatFloat(length, 'f', 9, 64)+"s")
}

// rounded keeps the resolved scenario readable.
func rounded(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

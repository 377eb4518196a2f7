package replay

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Expand replaces a document's replay block with the stages and phases that it
// stands for, which are then checked like written ones. It returns the file that it read.
func Expand(root *conf.Node, folder string, longest units.Duration) (path string, err error) {
	block := root.Child("replay")
	if block == nil {
		return "", nil
	}
	var config Config
	if err := conf.Bind(block, &config); err != nil {
		return "", err
	}
	// A path in a scenario starts at the scenario's folder, and one in a flag at the working folder.
	path = filepath.FromSlash(config.File)
	if !filepath.IsAbs(path) && block.Child("file").Line > 0 {
		path = filepath.Join(folder, path)
	}
	rows, err := readFile(path, &config)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return "", block.Child("file").Errorf("%v; name a CSV file, from the scenario's folder or, in a flag, the working one", err)
	} else if err != nil {
		return "", err
	}
	root.Remove("replay")
	e := expansion{root: root, block: block, config: &config, source: path, rows: rows}
	if err := e.putDuration(longest); err != nil {
		return "", err
	}
	return path, cmp.Or(e.putStages(), e.putPhases())
}

type expansion struct {
	root, block *conf.Node
	config      *Config
	source      string
	rows        []Row
}

// put sets a key that the file must have left out.
func (e *expansion) put(value *conf.Node, keys ...string) error {
	written := e.root
	for _, key := range keys {
		written = written.Child(key)
	}
	if written != nil {
		return written.Errorf("comes from the replay; remove it, or that column of replay.columns")
	}
	value.Source, value.Line = e.block.Source, e.block.Line
	return e.root.Put(keys, value)
}

// putDuration lets a written duration cut the replay short.
func (e *expansion) putDuration(longest units.Duration) error {
	recorded, written := units.Duration(e.rows[len(e.rows)-1].Until), e.root.Child("duration")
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
	e.rows = slices.DeleteFunc(e.rows, func(row Row) bool { return row.From >= duration.Std() })
	return nil
}

func (e *expansion) putStages() error {
	if e.config.Columns.Rate == "" {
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
	if err != nil || columns.Errors == "" && columns.Latency == "" {
		return err
	}
	phases := &conf.Node{Kind: conf.List}
	for i, row := range e.rows {
		if before := e.rows[max(0, i-1)]; i > 0 && row.Errors == before.Errors && row.Latency == before.Latency && row.LatencyP99 == before.LatencyP99 {
			continue
		}
		fields := []*conf.Node{scalar("errors", rounded(row.Errors))}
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
		node.Source, node.Line = e.source, row.Line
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

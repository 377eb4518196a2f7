package replay

import (
	"slices"

	"github.com/drover/drover/internal/conf"
)

// Config takes the load and an upstream's errors and latency, over time, from a CSV file.
type Config struct {
	// File is the CSV file, relative to the scenario's folder.
	File string `json:"file" required:"true"`
	// Rows is requests if the file has a row for each request, and not for each interval of time.
	Rows Rows `json:"rows,omitempty"`
	// Columns names the header of each column to use.
	Columns Columns `json:"columns" required:"true"`
	// Where keeps only the rows that have these values under these headers.
	Where conf.Named[string] `json:"where,omitempty"`
	// Cause is why the recorded calls failed. Left out, the scenario is run with each cause.
	Cause Cause `json:"cause,omitempty"`
	// Upstream gets the errors and the latency. Left out, it is the only one, or primary.
	Upstream string `json:"upstream,omitempty"`
	// Scale multiplies the rate.
	Scale float64 `json:"scale"`
	// Units are for cells that state none. They come before what a header says.
	Units Units `json:"units,omitzero"`
	// Counts is cumulative if they are running totals, or per_row if they only look so.
	Counts Counts `json:"counts,omitempty"`
	// Decimal is the decimal mark, for a file that leaves it open, as 1.234 does.
	Decimal Mark `json:"decimal,omitempty"`
	// Dates is their order, for a file that leaves it open, as 01/02/2024 does.
	Dates DateOrder `json:"dates,omitempty"`
	// Gaps is hold to carry the values before an empty cell or a missing row across it.
	Gaps Gaps `json:"gaps,omitempty"`
	// Order is sort to take rows that are not oldest first.
	Order Order `json:"order,omitempty"`
}

// Columns are headers of the file. Letter case does not matter.
type Columns struct {
	// Time holds timestamps or offsets. A row lasts until the next one's.
	Time string `json:"time" required:"true"`
	// Series holds the name of each row's series, in a long table. The rate, errors and latency then name series.
	Series string `json:"series,omitempty"`
	// Value holds each row's figure, in a long table.
	Value string `json:"value,omitempty"`
	// Rate holds how often calls were made. Several columns are added up.
	Rate []string `json:"rate,omitempty"`
	// Successes takes the place of rate, which is then these and the errors together. 2xx names each such status.
	Successes []string `json:"successes,omitempty"`
	// Errors holds the share or the number of the calls that failed. Several columns are added up, and 5xx names each such status.
	Errors []string `json:"errors,omitempty"`
	// Latency holds the time that each attempt takes, or its median if there is a latency_p99.
	Latency string `json:"latency,omitempty"`
	// LatencyP99 makes the latency log-normal.
	LatencyP99 string `json:"latency_p99,omitempty"`
	// PromptTokens holds the size of each request, with rows: requests.
	PromptTokens string `json:"prompt_tokens,omitempty"`
	// OutputTokens holds the size of each response, with rows: requests.
	OutputTokens string `json:"output_tokens,omitempty"`
}

// keyed lists headers under their key, without those that are empty.
func keyed(key string, headers ...string) (named conf.Named[string]) {
	for _, header := range headers {
		if header != "" {
			named = append(named, conf.Entry[string]{Name: key, Value: header})
		}
	}
	return named
}

// figures lists the columns that describe an interval.
func (c *Columns) figures() conf.Named[string] {
	return slices.Concat(keyed("rate", c.Rate...), keyed("successes", c.Successes...), keyed("errors", c.Errors...),
		keyed("latency", c.Latency), keyed("latency_p99", c.LatencyP99))
}

// sizes lists the columns that describe a request.
func (c *Columns) sizes() conf.Named[string] {
	return slices.Concat(keyed("prompt_tokens", c.PromptTokens), keyed("output_tokens", c.OutputTokens))
}

func (c *Columns) has(key string) bool { return c.figures().Index(key) >= 0 }

func (c *Columns) hasRate() bool { return c.has("rate") || c.has("successes") }

// Validate checks the settings.
func (c *Columns) Validate() error {
	switch {
	case c.Time == "":
		return conf.Problem("time", "is empty; name the column that holds the times")
	case c.LatencyP99 != "" && c.Latency == "":
		return conf.Problem("latency_p99", "needs a column of medians too; add it as latency")
	case (c.Series == "") != (c.Value == ""):
		return conf.Problem("", "a long table needs both series and value; name the column of the series' names, and that of their figures")
	case c.has("successes") && c.has("rate"):
		return conf.Problem("successes", "takes the place of rate; remove one of them")
	case c.has("successes") && !c.has("errors"):
		return conf.Problem("successes", "needs the errors too; add them, or name these columns as rate")
	}
	return nil
}

// Rows is what a row of the file stands for.
type Rows string

const requestRows Rows = "requests"

// Choices implements conf.Chooser.
func (Rows) Choices() []string { return []string{"intervals", string(requestRows)} }

// Cause is why the recorded calls failed.
type Cause string

// The causes.
const (
	Random   Cause = "random"   // each attempt is drawn afresh
	Overload Cause = "overload" // no more can succeed than did
)

// Choices implements conf.Chooser.
func (Cause) Choices() []string { return []string{string(Random), string(Overload)} }

// Counts says what a count covers.
type Counts string

const cumulative Counts = "cumulative"

// Choices implements conf.Chooser.
func (Counts) Choices() []string { return []string{"per_row", string(cumulative)} }

// Gaps is what becomes of missing data.
type Gaps string

// Choices implements conf.Chooser.
func (Gaps) Choices() []string { return []string{"refuse", "hold"} }

// Order is what becomes of rows that are not oldest first.
type Order string

// Choices implements conf.Chooser.
func (Order) Choices() []string { return []string{"refuse", "sort"} }

// SetDefaults implements conf.Defaulter.
func (c *Config) SetDefaults() { *c = Config{Scale: 1} }

// Validate checks the settings.
func (c *Config) Validate() error {
	figures, sizes, isTrace := c.Columns.figures(), c.Columns.sizes(), c.Rows == requestRows
	switch {
	case c.Scale <= 0:
		return conf.Problem("scale", "must be above 0; 0.1 replays a tenth of the calls")
	case c.Cause != "" && !c.Columns.has("errors"):
		return conf.Problem("cause", "has no errors to explain; remove it, or add columns.errors")
	case isTrace && (len(figures) > 0 || c.Columns.Series != ""):
		return conf.Problem("columns", "with rows: requests, only time, prompt_tokens and output_tokens are read; remove the others, "+
			"and give the upstream its own latency and faults")
	case isTrace && c.Scale > maxTraceScale:
		return conf.Problem("scale", "must be at most %d for a row for each request; lower it", maxTraceScale)
	case isTrace:
		return nil
	case len(sizes) > 0:
		return conf.Under(conf.Problem(sizes[0].Name, "needs a row for each request; add rows: requests, or remove it"), "columns")
	case len(figures) == 0:
		return conf.Problem("columns", "names nothing to replay; add rate, errors or latency, or set rows: requests")
	case c.Scale != 1 && !c.Columns.hasRate():
		return conf.Problem("scale", "has no rate to multiply; remove it, or add columns.rate")
	}
	return nil
}

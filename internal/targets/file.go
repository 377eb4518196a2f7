package targets

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Limits on a targets file.
const (
	maxTargets   = 100_000
	maxFileSize  = 1 << 30
	maxBody      = 4 << 20
	maxAllBodies = 768 << 20   // of all the targets together
	maxLine      = 2 * maxBody // leaves room for base64
	maxHead      = 32 << 10    // one target's URL and headers
	maxHeaders   = 100         // one target's headers
)

// entry is a target as the file has it.
type entry struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   body        `json:"body"`
}

// body is in base64, as vegeta writes it, or a JSON object, as the files for OpenAI's Batch API have it.
type body []byte

func (b *body) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		*b = bytes.Clone(text)
		return nil
	}
	return json.Unmarshal(text, (*[]byte)(b))
}

// fileReader reads vegeta's two formats. Vegeta's own readers would not say where a mistake is, would read any
// body file on the machine, and would lose a request line that follows a comment or a header, and a last line
// of JSON with no newline. Its errors quote nothing, since any line may hold a key.
type fileReader struct {
	*List
	folder *os.Root // nothing outside it is read
	within string   // where the targets file lies in it
	bodies int
	// lastHeader is shared by the targets that repeat it, as those of a large batch do.
	lastHeader http.Header

	line int
	// The target that further lines of the http format belong to, if there is one.
	open       *entry
	openedAt   int
	openFields int
}

func (t *List) read(folder, name string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return withoutPath(err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return withoutPath(err)
	}
	defer func() { _ = root.Close() }() // it was only read
	r := &fileReader{List: t, folder: root, within: "."}
	file, err := r.openFile(name, maxFileSize)
	if err != nil {
		return err
	}
	defer file.Close()
	r.within = filepath.Dir(r.locate(name))
	if err := r.parse(io.LimitReader(file, maxFileSize)); err != nil {
		return fmt.Errorf("%s:%d: %w", t.name, r.line, err)
	}
	if len(t.list) == 0 {
		return errors.New(`holds no targets; add a line such as "GET http://localhost/"`)
	}
	t.computeDigest()
	t.computeSizes()
	return nil
}

// requestLine is how vegeta tells one from a header.
var requestLine = regexp.MustCompile(`^[A-Z]+\s`)

func (r *fileReader) parse(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		raw := lines.Bytes()
		if r.line == 0 {
			raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
		}
		r.line++
		var err error
		switch line := string(bytes.TrimSpace(raw)); {
		case line == "":
			err = r.closeTarget()
		case line[0] == '#':
		case line[0] == '{' && r.open == nil:
			err = r.parseJSON(line)
		case line[0] == '{':
			err = errors.New(`a body cannot stand here; put it in a file, and name that as in "@body.json"`)
		case len(line) > maxHead:
			err = errLongHead
		case requestLine.MatchString(line):
			err = r.parseRequestLine(line)
		case r.open == nil:
			err = errNoRequestLine
		case line[0] == '@':
			err = r.parseBody(line[1:])
		default:
			err = r.parseHeader(line)
		}
		if err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		r.line++
		return fmt.Errorf("the line is over the limit of %d MiB; give each target a line of its own, and a body of at most %d MiB", maxLine>>20, maxBody>>20)
	} else if err != nil {
		return withoutPath(err)
	}
	return r.closeTarget()
}

var (
	errNoRequestLine = errors.New(`expected a method and a URL, as in "POST http://localhost/v1/chat/completions"; ` +
		"its headers and then its @body follow with no blank line between")
	errLongHead = fmt.Errorf("its URL and headers are over the limit of %d KiB or %d headers; shorten them", maxHead>>10, maxHeaders)
)

func (r *fileReader) parseRequestLine(line string) error {
	if err := r.closeTarget(); err != nil {
		return err
	}
	method, address, _ := strings.Cut(line, " ")
	if _, err := url.ParseRequestURI(address); err != nil {
		return errNoRequestLine
	}
	r.open, r.openedAt, r.openFields = &entry{Method: method, URL: address, Header: http.Header{}}, r.line, 0
	return nil
}

func (r *fileReader) parseHeader(line string) error {
	r.openFields++
	if r.openFields > maxHeaders {
		return errLongHead
	}
	name, value, _ := strings.Cut(line, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if value == "" || checkHeader(http.Header{name: {value}}) != nil {
		return errors.New(`expected a header, as in "Name: value", a body, as in "@body.json", or a method in capitals and a URL`)
	}
	r.open.Header.Add(name, value)
	return nil
}

func (r *fileReader) parseBody(name string) error {
	file, err := r.openFile(name, maxBody)
	if err != nil {
		return fmt.Errorf("its body file %w", err)
	}
	defer file.Close()
	if r.open.Body, err = io.ReadAll(io.LimitReader(file, maxBody+1)); err != nil {
		return fmt.Errorf("its body file cannot be read (%w); check the file", withoutPath(err))
	}
	return r.closeTarget()
}

func (r *fileReader) closeTarget() error {
	if r.open == nil {
		return nil
	}
	err := r.add(r.open, r.openedAt)
	r.open = nil
	if err != nil {
		r.line = r.openedAt
	}
	return err
}

func (r *fileReader) parseJSON(line string) error {
	var parsed entry
	known := true
	gjson.Parse(line).ForEach(func(key, _ gjson.Result) bool {
		known = slices.Contains([]string{"method", "url", "header", "body", "custom_id"}, key.Str)
		return known
	})
	if !known || json.Unmarshal([]byte(line), &parsed) != nil || parsed.Method == "" || parsed.URL == "" {
		return errors.New(`expected one JSON object on one line, with "method", "url" and at most ` +
			`a "header" like {"Name": ["value"]} and a "body" that is a JSON object or base64`)
	}
	if parsed.Header == nil && gjson.Get(line, "body").IsObject() {
		parsed.Header = http.Header{"Content-Type": {"application/json"}}
	}
	return r.add(&parsed, r.line)
}

package targets

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/drover/drover/mockupstream"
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

// locate returns a name as seen from the folder.
func (r *fileReader) locate(name string) string {
	if !filepath.IsAbs(name) {
		return filepath.Join(r.within, name)
	}
	if relative, err := filepath.Rel(r.folder.Name(), name); err == nil {
		return relative
	}
	return name
}

// openFile keeps a scenario from sending out a file that did not come with it.
func (r *fileReader) openFile(name string, limit int64) (*os.File, error) {
	name = r.locate(name)
	if !filepath.IsLocal(name) {
		return nil, errors.New("is outside the scenario's folder, and so is not read; move it there")
	}
	var info fs.FileInfo
	walked := ""
	for part := range strings.SplitSeq(name, string(filepath.Separator)) {
		walked = filepath.Join(walked, part)
		var err error
		info, err = r.folder.Lstat(walked)
		if err != nil {
			return nil, fmt.Errorf("cannot be read (%w); a targets file is named from the scenario's folder, and a body from the targets file's", withoutPath(err))
		}
		if strings.HasPrefix(part, ".") || info.Mode()&fs.ModeSymlink != 0 {
			return nil, errors.New("is hidden or behind a link, as secrets often are, and so is not read; use a plain copy")
		}
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file; name one")
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("is over the limit of %d MiB; make it smaller", limit>>20)
	}
	file, err := r.folder.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	r.files = append(r.files, filepath.Join(r.folder.Name(), name))
	return file, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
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

func checkHeader(header http.Header) error {
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) || slices.ContainsFunc(values, func(value string) bool {
			return !httpguts.ValidHeaderFieldValue(value) || strings.EqualFold(name, "Host") && !httpguts.ValidHostHeader(strings.TrimSpace(value))
		}) {
			return errors.New("has a header that HTTP cannot carry; remove any control characters, and any spaces in its name")
		}
	}
	return nil
}

// transportHeaders belong to the connection, or would have the response compressed, which could not then be judged.
var transportHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// headerToSend is a target's header as a server would read it, less what the engine sets itself.
func headerToSend(given http.Header) (header http.Header, size, fields int) {
	header = http.Header{}
	for _, spelt := range slices.Sorted(maps.Keys(given)) {
		name := http.CanonicalHeaderKey(spelt)
		if slices.Contains(transportHeaders, name) || strings.HasPrefix(name, "X-Drover-") {
			continue
		}
		for _, value := range given[spelt] {
			header.Add(name, strings.Trim(value, " \t"))
			size, fields = size+len(name)+len(value), fields+1
		}
	}
	return header, size, fields
}

func (r *fileReader) add(parsed *entry, line int) error {
	if err := checkHeader(parsed.Header); err != nil {
		return err
	}
	header, size, fields := headerToSend(parsed.Header)
	address, err := url.Parse(parsed.URL)
	r.bodies += len(parsed.Body)
	switch {
	case err != nil || strings.Contains(parsed.URL, " ") || !strings.HasPrefix(address.RequestURI(), "/") || address.Opaque != "":
		return errors.New("its URL must be like http://localhost/path?query, with no spaces and nothing after it")
	case address.User != nil:
		return errors.New("its URL holds a user name or a password; put them in an Authorization header")
	case !httpguts.ValidHeaderFieldName(parsed.Method) || parsed.Method == http.MethodConnect:
		return errors.New("its method must be one word, such as GET or POST, and not CONNECT")
	case parsed.Method == http.MethodHead && len(parsed.Body) > 0:
		return errors.New("HEAD takes no body; remove it")
	case len(parsed.URL)+size > maxHead || fields > maxHeaders:
		return errLongHead
	case len(parsed.Body) > maxBody || r.bodies > maxAllBodies:
		return fmt.Errorf("its body is over the limit of %d MiB for one, or %d MiB for all; use smaller or fewer", maxBody>>20, maxAllBodies>>20)
	case len(r.list) == maxTargets:
		return fmt.Errorf("is past the limit of %d targets; use fewer, as calls take them in turn", maxTargets)
	}
	if r.lastHeader != nil && maps.EqualFunc(header, r.lastHeader, slices.Equal) {
		header = r.lastHeader
	}
	r.lastHeader = header
	var read mockupstream.Attempt
	content := read.ReadHTTP(routeAt(address.Path), "", header, parsed.Body)
	read.Request.Model = strings.Clone(read.Request.Model) // or it would keep a second copy of the body
	if read.Request.Model != "" && namesModelTwice(parsed.Body) {
		return errors.New(`its body has the key "model" twice, so a fallback could not replace it; keep one`)
	}
	r.list = append(r.list, Target{
		Method: parsed.Method, URI: address.RequestURI(), Header: header, Request: read.Request,
		HasKey: header["Authorization"] != nil || header["X-Api-Key"] != nil, key: read.Key,
		body: parsed.Body, path: address.Path, output: read.Output, problem: content.Problem, line: line,
	})
	return nil
}

func namesModelTwice(body []byte) bool {
	count := 0
	gjson.ParseBytes(body).ForEach(func(key, _ gjson.Result) bool {
		if key.Str == "model" {
			count++
		}
		return true
	})
	return count > 1
}

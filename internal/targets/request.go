package targets

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/drover/drover/mockupstream"
)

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

// add checks an entry, and makes it the request that will be sent.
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

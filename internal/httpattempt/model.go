package httpattempt

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
)

var (
	errUnreadable = errors.New("the request's model cannot be changed, since its body is not plain or gzipped JSON of up to 64 MiB")
	errSigned     = errors.New("the request's model cannot be changed, since that would break its AWS signature; use an API key, or sign it in Base")
)

// decode returns a body without its compression, or nil if that cannot be done.
func decode(body []byte, header http.Header) []byte {
	if !httpjudge.IsEncoded(header) {
		return body
	}
	if !strings.EqualFold(header.Get("Content-Encoding"), "gzip") {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil
	}
	text, more, err := httpjudge.ReadUpTo(nil, reader, MaxRequestBody)
	if more || err != nil {
		return nil
	}
	return text
}

func encode(text []byte, header http.Header) []byte {
	if !httpjudge.IsEncoded(header) {
		return text
	}
	var body bytes.Buffer
	writer := gzip.NewWriter(&body)
	_, _ = writer.Write(text) // a buffer cannot fail
	_ = writer.Close()
	return body.Bytes()
}

// ChangesModel reports whether an attempt at the given model differs from the original.
// A request that is not for a model never does.
func (s *Source) ChangesModel(model string) bool {
	return model != s.Model && (s.API != nil || s.Model != "")
}

// CheckModelChange returns why the request cannot ask for another model, if it cannot.
func (s *Source) CheckModelChange(keepsCredentials bool) error {
	switch {
	case keepsCredentials && aiapi.IsSigned(s.Original.Header):
		return errSigned
	case !aiapi.Valid(s.text) || !bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("{")):
		return errUnreadable
	}
	return nil
}

// SetModel makes a request that has been addressed ask for a model, wherever the API of that address
// keeps it. The start of its path, fixedPath, does not change. [Source.CheckModelChange] must have passed.
func (s *Source) SetModel(request *http.Request, model, fixedPath string) error {
	address := *request.URL
	api := aiapi.ForPath(address.EscapedPath())
	text, err := api.WithModel(s.text, model)
	if err != nil {
		return err
	}
	body := encode(text, request.Header)
	setBody(request, body)
	if request.ContentLength > 0 || len(request.Trailer) == 0 {
		request.ContentLength = int64(len(body))
	}
	path := api.PathWithModel(address.EscapedPath(), model)
	if strings.HasPrefix(path, fixedPath+"/") {
		address.RawPath = path
		address.Path, err = url.PathUnescape(path)
		request.URL = &address
	}
	return err
}

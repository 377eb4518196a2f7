package httpattempt

import "io"

type readCloser struct {
	io.Reader
	io.Closer
}

// storedBody is a whole body in memory. It is smaller than a bytes.Reader in an io.NopCloser, and one allocation.
type storedBody struct{ left []byte }

func (b *storedBody) Read(p []byte) (int, error) {
	n := copy(p, b.left)
	b.left = b.left[n:]
	if len(b.left) > 0 {
		return n, nil
	}
	return n, io.EOF
}

// WriteTo spares io.Copy its buffer.
func (b *storedBody) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(b.left)
	b.left = b.left[n:]
	return int64(n), err
}

func (*storedBody) Close() error { return nil }

// cutBody is the start of a body in memory, followed by the error that ended the reading of it.
type cutBody struct {
	start storedBody
	end   error
}

func (b *cutBody) Read(p []byte) (int, error) {
	n, err := b.start.Read(p)
	if err != nil {
		err = b.end
	}
	return n, err
}

func (*cutBody) Close() error { return nil }

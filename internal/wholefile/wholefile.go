// Package wholefile writes a file whole or not at all: the bytes go to a
// temporary file beside it, which takes its place only once it is on disk.
//
// A symbolic link is followed and kept. A device, a pipe, or the file that
// standard output or error goes to cannot be replaced, so it is written directly.
package wholefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const bufferSize = 256 << 10

// File is a file that is being written. It is not safe for concurrent use.
type File struct {
	path   string // as it was given, for errors
	target string // what Commit replaces; "" if out is written directly
	out    *os.File
	buffer *bufio.Writer
	done   bool
}

// Check reports whether path can be written, and leaves nothing behind.
func Check(path string) error {
	// Opening a pipe would wait for its reader, and closing it would end the reader's input.
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil
	}
	file, err := Create(path)
	if err == nil {
		file.Abort()
	}
	return err
}

// Write makes path hold what fill writes. If anything fails, an earlier file stays as it was.
func Write(path string, fill func(io.Writer) error) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := fill(file); err != nil {
		return err
	}
	return file.Commit()
}

// Create starts a file, which appears at path when it is committed.
func Create(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, f.wrap(err)
	}
	f.buffer = bufio.NewWriterSize(f.out, bufferSize)
	return f, nil
}

func (f *File) open() (err error) {
	if _, name := filepath.Split(f.path); name == "" {
		return errors.New("it has no file name; add one")
	}
	earlier, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.openTemporary()
	case err != nil:
		return err
	case earlier.IsDir():
		return errors.New("it is a folder; name a file in it")
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(info, earlier) {
			f.out = stream
			return nil
		}
	}
	// A rename would replace even a file that the user may not write, so check that it can be opened first.
	f.out, err = os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil || !earlier.Mode().IsRegular() {
		return err
	}
	f.out.Close()
	if err := f.openTemporary(); err != nil {
		return err
	}
	_ = f.out.Chmod(earlier.Mode().Perm()) // some file systems have no permissions
	return nil
}

func (f *File) openTemporary() (err error) {
	f.target = followLinks(f.path)
	folder, _ := filepath.Split(f.target)
	// os.CreateTemp would make a file that only its owner can read.
	f.out, err = os.OpenFile(folder+".drover-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; create it first", folder)
	}
	return err
}

// followLinks also follows a link to a file that does not exist yet, which filepath.EvalSymlinks refuses.
func followLinks(path string) string {
	const mostLinks = 255
	for range mostLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = folder + next // not cleaned, since ".." after a linked folder is not its lexical parent
		}
		path = next
	}
	return path
}

// Restrict takes from the group and from others any permission that perm does not give them.
func (f *File) Restrict(perm fs.FileMode) {
	if info, err := f.out.Stat(); err == nil && f.target != "" {
		_ = f.out.Chmod(info.Mode().Perm() & (perm | 0o700)) // some file systems have no permissions
	}
}

// Write implements io.Writer. After a failure, every later Write and Commit fails too.
func (f *File) Write(data []byte) (int, error) {
	n, err := f.buffer.Write(data)
	return n, f.wrap(err)
}

// Commit puts the file in place.
func (f *File) Commit() error {
	if f.done {
		return f.wrap(fs.ErrClosed)
	}
	defer f.Abort()
	if err := f.buffer.Flush(); err != nil || f.target == "" {
		return f.wrap(err)
	}
	if err := f.out.Sync(); err != nil {
		return f.wrap(err)
	}
	if err := f.out.Close(); err != nil {
		return f.wrap(err)
	}
	err := os.Rename(f.out.Name(), f.target)
	f.done = err == nil
	return f.wrap(err)
}

// Abort drops what was written. After Commit it does nothing.
func (f *File) Abort() {
	if f.done {
		return
	}
	f.done = true
	if f.out != os.Stdout && f.out != os.Stderr {
		f.out.Close()
	}
	if f.target != "" {
		_ = os.Remove(f.out.Name()) // a leftover is harmless, and the error that led here matters more
	}
}

// wrap names the user's path in place of the temporary one. It returns nil for nil.
func (f *File) wrap(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}

// Same reports whether two paths name one regular file, which need not exist yet.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absoluteA == absoluteB
}

// IsFolder reports whether there is a folder at path.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

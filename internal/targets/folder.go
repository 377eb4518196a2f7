package targets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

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

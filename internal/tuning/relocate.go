package tuning

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/splice"
)

// fileKeys are the keys of a scenario that name a file from the scenario's folder.
var fileKeys = []struct {
	path []string
	// confined is true if the file must lie under that folder.
	confined bool
}{
	{path: []string{"replay", "file"}},
	{path: []string{"load", "targets"}, confined: true},
}

// relocate returns the text of the scenario at from, changed so that it names the same files once it is saved at to.
func relocate(text []byte, from, to string) ([]byte, error) {
	root, err := conf.Parse(from, text)
	oldFolder, oldErr := filepath.Abs(filepath.Dir(from))
	newFolder, newErr := filepath.Abs(filepath.Dir(to))
	if err = cmp.Or(err, oldErr, newErr); err != nil || oldFolder == newFolder {
		return text, err
	}
	if info, err := os.Stat(to); err == nil && !info.Mode().IsRegular() {
		return text, nil // a pipe or a device has no folder to name files from
	}
	for _, key := range fileKeys {
		node := root.Child(key.path[0]).Child(key.path[1])
		if node == nil {
			continue
		}
		file := filepath.FromSlash(node.Text)
		if !filepath.IsAbs(file) {
			file = filepath.Join(oldFolder, file)
		} else if !key.confined {
			continue
		}
		name, err := filepath.Rel(newFolder, file)
		if err != nil || key.confined && !filepath.IsLocal(name) {
			return nil, node.Errorf("could not be read by a scenario in %s; save the scenario beside %s", filepath.Dir(to), from)
		}
		quoted, _ := json.Marshal(filepath.ToSlash(name)) // a string cannot fail
		if text, err = splice.Put(text, key.path, quoted); err != nil {
			return nil, fmt.Errorf("%s cannot be changed, so save the scenario beside %s: %w", strings.Join(key.path, "."), from, err)
		}
	}
	return text, nil
}

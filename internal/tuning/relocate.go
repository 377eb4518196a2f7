package tuning

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/splice"
)

// fileName is a value that names a file from the folder of the file that it is written in.
type fileName struct {
	node *conf.Node
	path []splice.Step
	// confined is true if the file must lie under that folder.
	confined bool
}

func fileNames(root *conf.Node) (all []fileName) {
	for _, keys := range [][2]string{{"replay", "file"}, {"load", "targets"}} {
		if node := root.Child(keys[0]).Child(keys[1]); node != nil {
			all = append(all, fileName{node, []splice.Step{{Key: root.Child(keys[0]).Key}, {Key: node.Key}}, keys[1] == "targets"})
		}
	}
	if policies := root.Child("policies"); policies != nil {
		all = append(all, configFileNames(policies, []splice.Step{{Key: policies.Key}}, false)...)
	}
	return all
}

// configFileNames finds the files of the config layers under a node. named is true inside such a layer's list of files.
func configFileNames(node *conf.Node, path []splice.Step, named bool) (all []fileName) {
	if named && node.Kind == conf.Scalar {
		return []fileName{{node: node, path: path}}
	}
	// A layer is an item of a list, which tells it from a policy or an upstream of the same name.
	isItem := path[len(path)-1].Item > 0
	for i, child := range node.Children {
		step, names := splice.Step{Item: i + 1}, named
		if node.Kind == conf.Map {
			key := conf.Fold(child.Key)
			step, names = splice.Step{Key: child.Key}, isItem && key == "config" || named && key == "file"
		}
		all = append(all, configFileNames(child, append(slices.Clip(path), step), names)...)
	}
	return all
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
	for i, key := range fileNames(root) {
		node := key.node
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
		text, err = rename(text, i, filepath.ToSlash(name))
		if err != nil {
			return nil, node.Errorf("cannot be changed, so save the scenario beside %s: %w", from, err)
		}
	}
	return text, nil
}

// rename changes the file name with the given index, and reads it back. An alias may have changed it already.
func rename(text []byte, index int, name string) ([]byte, error) {
	read := func(text []byte) fileName {
		if root, err := conf.Parse("", text); err == nil && index < len(fileNames(root)) {
			return fileNames(root)[index]
		}
		return fileName{node: &conf.Node{}}
	}
	old := read(text)
	if old.node.Text == name {
		return text, nil
	}
	quoted, _ := json.Marshal(name) // a string cannot fail
	changed, err := splice.Set(text, 0, old.path, quoted)
	if err == nil && read(changed).node.Text != name {
		err = errors.New("the new path would not read back")
	}
	return changed, err
}

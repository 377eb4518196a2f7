package imported

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/splice"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/wholefile"
)

// Write saves the files of a policy's config layer with the layer's changes. path is a file, or a folder
// in which each changed file keeps its name. Nothing is written unless all of it reads back as it should.
func Write(policy system.Policy, path string) error {
	texts, err := outputs(policy, path)
	if err != nil {
		return err
	}
	for _, target := range slices.Sorted(maps.Keys(texts)) {
		if err := texts[target].write(target); err != nil {
			return err
		}
	}
	return nil
}

// output is the new text of a file that was read.
type output struct {
	source string
	text   []byte
}

// write lets nobody read a copy who could not read its source, which may hold secrets.
func (o output) write(target string) error {
	var perm fs.FileMode // a source that has gone may have been private
	if source, err := os.Stat(o.source); err == nil {
		perm = source.Mode().Perm()
	}
	file, err := wholefile.Create(target)
	if err != nil {
		return err
	}
	defer file.Abort()
	file.Restrict(perm)
	if _, err := file.Write(o.text); err != nil {
		return err
	}
	return file.Commit()
}

// CheckWrite finds what would stop [Write], and writes nothing.
func CheckWrite(policy system.Policy, path string) error {
	_, err := outputs(policy, path)
	return err
}

// outputs returns each file to write, by its path.
func outputs(policy system.Policy, path string) (map[string]output, error) {
	layers := InSystem(policy)
	if len(layers) != 1 {
		return nil, fmt.Errorf("the policy has %d config layers, and only one can be written; tune each in a policy of its own", len(layers))
	}
	l := layers[0]
	changed, err := l.Rewritten()
	if err != nil {
		return nil, err
	}
	texts, sources := map[string]output{}, l.loaded.paths
	if len(sources) == 1 && len(changed) == 0 {
		changed[sources[0]] = l.loaded.texts[sources[0]]
	}
	for _, source := range slices.Sorted(maps.Keys(changed)) {
		target := path
		if wholefile.IsFolder(path) {
			target = filepath.Join(path, filepath.Base(source))
		}
		if err := l.checkTarget(source, target, texts[target].text != nil); err != nil {
			return nil, err
		}
		texts[target] = output{source, changed[source]}
	}
	return texts, nil
}

func (l *Layer) checkTarget(source, target string, taken bool) error {
	isOtherSource := slices.ContainsFunc(l.loaded.paths, func(path string) bool { return path != source && wholefile.Same(path, target) })
	switch {
	case taken || isOtherSource:
		return fmt.Errorf("%s cannot hold the changes to %s; name a folder, and each changed file is written there", target, source)
	case strings.EqualFold(filepath.Ext(target), ".json") && !conf.IsJSON(l.loaded.texts[source]):
		return fmt.Errorf("%s is YAML, and is saved as it is written; end the name of %s in .yaml", source, target)
	case wholefile.Same(source, target):
		now, err := os.ReadFile(source)
		if err == nil && !bytes.Equal(now, l.loaded.texts[source]) {
			err = fmt.Errorf("%s has changed since it was read; run the command again", source)
		}
		return cmp.Or(err, wholefile.Check(target))
	}
	return wholefile.Check(target)
}

// Rewritten returns the new text of each file that the layer's changes touch, by its path.
func (l *Layer) Rewritten() (map[string][]byte, error) {
	changed := map[string][]byte{}
	for _, edit := range l.edits {
		i, path := edit.At.Place()
		document := l.loaded.documents[i]
		source := document.Root.Source
		if changed[source] == nil {
			changed[source] = l.loaded.texts[source]
		}
		text, err := splice.Set(changed[source], document.Index, path, edit.Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %s cannot be written, so set it to %s by hand: %w", source, edit.At.Key(), edit.Value, err)
		}
		changed[source] = text
	}
	if err := l.verify(changed); err != nil {
		return nil, fmt.Errorf("%s cannot be written, so make the changes by hand: %w", strings.Join(slices.Sorted(maps.Keys(changed)), ", "), err)
	}
	return changed, nil
}

// verify reads the new texts back. They must hold the edits and all else as before, and give the layers that were run.
func (l *Layer) verify(changed map[string][]byte) error {
	again, texts := &Files{}, maps.Clone(l.loaded.texts)
	maps.Copy(texts, changed)
	for _, path := range l.loaded.paths {
		if again.add(path, texts[path]) != nil {
			return errors.New("it would not read back")
		}
	}
	if !slices.EqualFunc(again.documents, edited(l.loaded.documents, l.edits), func(a, b config.Document) bool { return a.Root.Equal(b.Root) }) {
		return errors.New("that would change something else in the file, as when an anchor shares a value")
	}
	policy, err := l.find(again.documents)
	if err != nil {
		return err
	}
	read, readErr := json.Marshal(policy.Layers)
	ran, ranErr := json.Marshal(l.policy.Layers)
	if err := cmp.Or(readErr, ranErr); err != nil || !bytes.Equal(read, ran) {
		return cmp.Or(err, errors.New("it would not read back the same"))
	}
	return l.newRejection()
}

// CheckChanges reports changes to a policy's config layers that no written file may hold.
func CheckChanges(policy system.Policy) error {
	for _, layer := range InSystem(policy) {
		if err := layer.newRejection(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layer) newRejection() error {
	for _, hazard := range l.policy.Rejections() {
		if !slices.Contains(l.written.Rejections(), hazard) {
			return errors.New(hazard)
		}
	}
	return nil
}

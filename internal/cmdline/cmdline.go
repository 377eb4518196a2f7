// Package cmdline prepares the arguments of a command that is saved with results, so that
// the command works from the folder where it first ran and holds no secret.
package cmdline

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/mockupstream"
)

// Path returns a file's name as an argument. A file under the working folder is named from
// there, so that checkouts in different places give the same results.
func Path(name string) string {
	if folder, err := os.Getwd(); err == nil && filepath.IsAbs(name) {
		if relative, err := filepath.Rel(folder, name); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	return filepath.ToSlash(name)
}

// Setting returns a valid PATH=VALUE of --set with its credentials redacted.
func Setting(change string) string {
	path, text, _ := strings.Cut(change, "=")
	keys := strings.Split(conf.Fold(path), ".")
	if key := conf.Fold(path); key == "load.targets" || key == "replay.file" {
		return path + "=" + Path(text)
	}
	value, err := conf.ParseValue("", text)
	if err != nil || !redact(value, keys) {
		return change
	}
	if value.Kind == conf.Scalar {
		return path + "=" + value.Text
	}
	redacted, _ := json.Marshal(value) // a tree of strings cannot fail
	return path + "=" + string(redacted)
}

// redact replaces the credentials in the value at keys, and reports whether there were any.
func redact(value *conf.Node, keys []string) (found bool) {
	if value.Kind == conf.Scalar && isCredential(keys) {
		value.Text = mockupstream.Redacted
		return true
	}
	for _, child := range value.Children {
		found = redact(child, append(keys, conf.Fold(child.Key))) || found
	}
	return found
}

// isCredential goes by the format's own keys, since users may give any name to a policy or an upstream.
func isCredential(keys []string) bool {
	last := len(keys) - 1
	return keys[last] == "api_key" || last > 0 && keys[last-1] == "headers" && conf.LooksSecret(keys[last])
}

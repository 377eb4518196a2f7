package layerpath

import (
	"strings"

	"github.com/drover/drover/internal/conf"
)

// The keys of a policy that has layers for services too.
const (
	Client   = "client"
	Services = "services"
)

// InService returns what the paths of a service's layers start with.
func InService(name string) string { return Services + "." + name + "." }

// CutList takes "services." or "client." off the start of a path. A path with neither is the client's.
func CutList(path string) (rest string, inService bool) {
	first, rest, _ := strings.Cut(path, ".")
	if key := conf.Fold(first); key == Client || key == Services {
		return rest, key == Services
	}
	return path, false
}

// CutName returns the index of the longest name that starts a path, or -1, and the rest of the path. Names may hold dots.
func CutName(names []string, path string) (index int, rest string) {
	index = -1
	for i, name := range names {
		n := len(name)
		starts := len(path) >= n && strings.EqualFold(path[:n], name) && (len(path) == n || path[n] == '.')
		if starts && (index < 0 || n > len(names[index])) {
			index, rest = i, strings.TrimPrefix(path[n:], ".")
		}
	}
	return index, rest
}

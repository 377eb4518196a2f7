package conf

import "sync"

// Cache holds what was read from the files that a document names. It is the Loaded of the document's root,
// so that all the clones of the document share it.
type Cache struct{ reads sync.Map }

// Cached calls read once for each key in the document that node is in, or every time if that has no [Cache].
func Cached[Value any](node *Node, key string, read func() (Value, error)) (Value, error) {
	cache, ok := node.Root().Loaded.(*Cache)
	if !ok {
		return read()
	}
	once, _ := cache.reads.LoadOrStore(key, sync.OnceValues(read))
	return once.(func() (Value, error))()
}

package conf

import "reflect"

// A public type cannot have a method that takes a [Node], which its users could
// not name. It registers its form here instead, from an init function.
var (
	readers = map[reflect.Type]func(target any, node *Node) error{}
	writers = map[reflect.Type]func(value any) any{}
)

// ReadWith makes [Bind] read a T with the given function, as if T were a [Binder].
func ReadWith[T any](read func(*T, *Node) error) {
	readers[reflect.TypeFor[*T]()] = func(target any, node *Node) error { return read(target.(*T), node) }
}

// WriteAs makes [Encode] write, in place of a T, the plainer value that the given function returns.
func WriteAs[T any](plain func(T) any) {
	writers[reflect.TypeFor[T]()] = func(value any) any { return plain(value.(T)) }
}

// HasForm reports whether a type has been given to [ReadWith].
func HasForm(t reflect.Type) bool { return readers[reflect.PointerTo(t)] != nil }

package policies

import (
	"cmp"

	"github.com/drover/drover/internal/conf"
)

// valueOr reads a setting that may be left out.
func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func atLeastIfSet[T cmp.Ordered](key string, value *T, least T) error {
	if value == nil {
		return nil
	}
	return conf.AtLeast(key, *value, least)
}

package standin

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// without returns a copy that lacks an item.
func without[T comparable](items []T, item T) []T {
	return slicesx.Filter(items, func(other T) bool { return other != item })
}

// adding returns a copy that has an item once, at its end.
func adding(names []string, name string) []string { return append(without(names, name), name) }

// find returns the first item that is wanted, or the zero value.
func find[T any](items []T, wanted func(T) bool) (found T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i]
	}
	return found
}

// copies is for handing the model's items to callers that do not hold the lock.
func copies[T any](items []*T) []T {
	return slicesx.Map(items, func(item *T) T { return *item })
}

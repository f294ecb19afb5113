// Package slicesx has what package slices lacks.
package slicesx

import (
	"cmp"
	"slices"
)

// Map converts each item. It returns nil if there is none.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Group returns the items that share a key, in the order in which each key first occurs.
func Group[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if i, known := index[key]; known {
			groups[i] = append(groups[i], item)
		} else {
			index[key], groups = len(groups), append(groups, []T{item})
		}
	}
	return groups
}

// Filter returns a copy with only the items that are wanted.
func Filter[S ~[]T, T any](items S, wanted func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// UniqueBy returns a copy with only the first item of each key. It is never nil.
func UniqueBy[T any, K comparable](items []T, keyOf func(T) K) []T {
	unique, seen := make([]T, 0, len(items)), make(map[K]bool, len(items))
	for _, item := range items {
		if key := keyOf(item); !seen[key] {
			unique, seen[key] = append(unique, item), true
		}
	}
	return unique
}

// Find returns the first item that is wanted, or the zero value.
func Find[T any](items []T, wanted func(T) bool) (found T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i]
	}
	return found
}

// Union lists each item of the lists once, in order. It returns nil if there is none.
func Union[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// AppendNew appends each of items that list does not have yet.
func AppendNew[S ~[]T, T comparable](list S, items ...T) S {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

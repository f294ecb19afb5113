// Package slicesx has what package slices lacks.
package slicesx

import "slices"

// Map converts each item. It returns nil if there is none.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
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

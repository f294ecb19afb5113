// Package group sorts items into groups.
package group

// By returns the items that share a key, in the order in which each key first occurs.
func By[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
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

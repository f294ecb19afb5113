package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

// PageSize is how many items are asked for at a time.
const PageSize = 100

const maxPages = 1000

// Pages fetches one page of a list, counting from 1.
type Pages[T any] func(page int) (items []T, more bool, err error)

// More reports whether a page of that many items may have another after it.
func More(header http.Header, items int) bool {
	// An ETag covers only the body: a full page that was the last may be so no longer.
	unsure := header.Get(revalidatedHeader) != "" && items >= PageSize
	return unsure || header.Get("X-Next-Page") != "" || strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`)
}

// All reads the whole list.
func (p Pages[T]) All() ([]T, error) {
	return p.While(func(T) bool { return true })
}

// While reads the list up to the first item that is not wanted.
func (p Pages[T]) While(wanted func(T) bool) ([]T, error) {
	items, _, err := p.read(wanted)
	return items, err
}

// AllByID reads a list that items may leave meanwhile, and sorts it by id. When
// one leaves, another slips onto a page that was read already, so the pages
// before the last are read once more, backwards.
func (p Pages[T]) AllByID(id func(T) int) ([]T, error) {
	items, pages, err := p.read(func(T) bool { return true })
	if err != nil {
		return nil, err
	}
	for page := pages - 1; page > 0; page-- {
		newer, _, err := p(page)
		if err != nil {
			return nil, err
		}
		items = append(newer, items...)
	}
	return Distinct(items, id), nil
}

func (p Pages[T]) read(wanted func(T) bool) (all []T, pages int, err error) {
	for page := 1; page <= maxPages; page++ {
		items, more, err := p(page)
		if err != nil {
			return nil, 0, err
		}
		for _, item := range items {
			if !wanted(item) {
				return all, page, nil
			}
			all = append(all, item)
		}
		if !more {
			return all, page, nil
		}
	}
	return nil, 0, fmt.Errorf("the list has more than %d pages", maxPages)
}

// Distinct sorts items by id and keeps the first of each: a list that grows
// while it is read shows some twice.
func Distinct[T any, K cmp.Ordered](items []T, id func(T) K) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(id(a), id(b)) })
	return slices.CompactFunc(items, func(a, b T) bool { return id(a) == id(b) })
}

// RetryNotFound calls get, and again for a second or two while it finds nothing: a
// webhook can announce what the API's replicas do not have yet.
func RetryNotFound[T any](ctx context.Context, get func() (T, error)) (T, error) {
	for wait := 100 * time.Millisecond; ; wait *= 3 {
		found, err := get()
		if !errors.Is(err, forge.ErrNotFound) || wait > time.Second {
			return found, err
		}
		if !pause.For(ctx, wait) {
			return found, ctx.Err()
		}
	}
}

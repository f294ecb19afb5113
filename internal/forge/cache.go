package forge

import (
	"context"
	"sync"
)

// ParallelReads stays far below any forge's limit on concurrent requests.
const ParallelReads = 8

type decisionKey struct{}

// OneDecision lets clients read a repository's settings once for all calls with the context, which
// should serve one decision and no wait. What is said of a pull request or a commit is always read anew.
func OneDecision(ctx context.Context) context.Context {
	return context.WithValue(ctx, decisionKey{}, new(sync.Map))
}

// Cached returns what read has given under a name within OneDecision, or else calls it. The caller must not change the answer.
func Cached[T any](ctx context.Context, name string, read func() (T, error)) (T, error) {
	settings, within := ctx.Value(decisionKey{}).(*sync.Map)
	if !within {
		return read()
	}
	known, _ := settings.Load(name)
	if answer, isKnown := known.(T); isKnown {
		return answer, nil
	}
	answer, err := read()
	if err == nil {
		settings.Store(name, answer)
	}
	return answer, err
}

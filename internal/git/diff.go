package git

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Span is the change from one commit to another.
type Span struct{ From, To string }

// ChangedPaths lists the paths that differ between two commits. A rename counts as both its names.
func (r *Repo) ChangedPaths(ctx context.Context, span Span) ([]string, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options", span.From, span.To)
	return splitNUL(out), err
}

// TouchedPaths lists the paths that any of the commits changes, with repeats.
func (r *Repo) TouchedPaths(ctx context.Context, commits []string) (paths []string, err error) {
	changed, err := r.PathsByCommit(ctx, commits)
	for _, id := range commits {
		paths = append(paths, changed[id]...)
	}
	return paths, err
}

// PathsByCommit maps the id of each commit to the paths that it changes.
// A merge counts for what it brings into its first parent.
func (r *Repo) PathsByCommit(ctx context.Context, commits []string) (map[string][]string, error) {
	changed := map[string][]string{}
	if len(commits) == 0 {
		return changed, nil
	}
	var requests []string
	for _, id := range slicesx.Union(commits) {
		c, err := r.ReadCommit(ctx, id)
		if err != nil {
			return nil, err
		}
		requests = append(requests, strings.TrimSpace(id+" "+c.FirstParent()))
	}
	out, err := r.feed(ctx, joinLines(requests), "diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-renames")
	// After a commit's id come pairs of fields: one that starts with a colon, and a path.
	commit, isPath := "", false
	for _, field := range splitNUL(out) {
		switch {
		case isPath:
			changed[commit], isPath = append(changed[commit], field), false
		case field[0] == ':':
			isPath = true
		default:
			commit = field
		}
	}
	return changed, err
}

// Patch returns up to limit bytes of a change to paths, in a form that git apply takes.
func (r *Repo) Patch(ctx context.Context, span Span, paths []string, limit int) (patch string, whole bool, err error) {
	return r.headOf(ctx, limit, append([]string{"diff-tree", "-p", "--binary", "--no-renames", "--end-of-options", span.From, span.To, "--"}, paths...))
}

// headOf returns up to limit bytes of what a command prints. Its paths are no patterns.
func (r *Repo) headOf(ctx context.Context, limit int, args []string) (text string, whole bool, err error) {
	head := &headWriter{room: limit}
	err = r.withEnv("GIT_LITERAL_PATHSPECS=1").stream(ctx, nil, head, args...)
	return head.text.String(), head.room >= 0, err
}

type headWriter struct {
	text strings.Builder
	room int
}

func (w *headWriter) Write(p []byte) (int, error) {
	w.text.Write(p[:min(len(p), max(w.room, 0))])
	w.room -= len(p)
	return len(p), nil
}

// PatchIDs fingerprints each span, by its To; an empty From means To's parent.
// A span that changes nothing has no entry. Whitespace counts, because a fix of
// indentation is someone's work too.
func (r *Repo) PatchIDs(ctx context.Context, spans []Span, contextLines int) (map[string]string, error) {
	ids := map[string]string{}
	if len(spans) == 0 {
		return ids, nil
	}
	requests := slicesx.Map(spans, func(span Span) string { return strings.TrimSpace(span.To + " " + span.From) })
	patches, sink := io.Pipe()
	diffed := make(chan error, 1)
	go func() {
		defer sink.Close()
		diffed <- r.stream(ctx, strings.NewReader(joinLines(requests)), sink,
			"diff-tree", "--stdin", "--root", "-p", "--full-index", "--unified="+strconv.Itoa(contextLines))
	}()
	out, err := r.output(ctx, patches, "patch-id", "--verbatim")
	_ = patches.Close()
	for patchID, commit := range pairs(out, "\n", " ") {
		ids[commit] = patchID
	}
	return ids, errors.Join(err, <-diffed)
}

// FileStat counts the lines that a change adds to a file, and removes from it.
type FileStat struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Stat lists the files that differ between two commits. A rename counts as both its names.
func (r *Repo) Stat(ctx context.Context, span Span) ([]FileStat, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--end-of-options", span.From, span.To)
	var files []FileStat
	for _, entry := range splitNUL(out) {
		added, rest, _ := strings.Cut(entry, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		file := FileStat{Path: path, Binary: added == "-"}
		file.Added, _ = strconv.Atoi(added)
		file.Removed, _ = strconv.Atoi(removed)
		files = append(files, file)
	}
	return files, err
}

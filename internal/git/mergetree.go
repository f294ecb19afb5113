package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var mergeTreeArgs = []string{"merge-tree", "--stdin", "--name-only", "--messages", "--allow-unrelated-histories"}

// mergeTree merges two commits as a checkout of ours would. A bare repository
// ignores .gitattributes, so where one could matter, the merge is done again
// in a folder that holds only those files.
func (r *Repo) mergeTree(ctx context.Context, ours, theirs string) (merge, error) {
	request := ours + " " + theirs
	merged, err := r.bareMerge(ctx, request)
	if err != nil {
		return merged, err
	}
	attributes, err := r.mergeAttributes(ctx, ours, merged.both)
	if err != nil || len(attributes) == 0 {
		return merged, err
	}
	dir, err := folderOf(attributes)
	defer os.RemoveAll(dir)
	if err != nil {
		return merged, err
	}
	inFolder := r.withEnv("GIT_WORK_TREE=" + dir)
	inFolder.Dir = dir
	return inFolder.mergeOnce(ctx, request)
}

func (r *Repo) bareMerge(ctx context.Context, request string) (merged merge, err error) {
	version, err := Installed()
	if err != nil {
		return merged, err
	}
	if !version.atLeast(mergeTreeFlushes) {
		return r.mergeOnce(ctx, request)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.merger, err = r.ensure(ctx, r.merger, mergeTreeArgs...)
	if err != nil {
		return merged, err
	}
	err = r.merger.ask(ctx, request, func(answer *bufio.Reader) error {
		merged, err = readMerge(answer)
		return err
	})
	return merged, err
}

func (r *Repo) mergeOnce(ctx context.Context, request string) (merge, error) {
	var out bytes.Buffer
	if err := r.stream(ctx, strings.NewReader(request+"\n"), &out, mergeTreeArgs...); err != nil {
		return merge{}, err
	}
	return readMerge(bufio.NewReader(&out))
}

// readMerge reads one answer: status, tree, files in conflict, then messages.
func readMerge(answer *bufio.Reader) (merge, error) {
	var err error
	next := func() (field string) {
		if err == nil {
			field, err = answer.ReadString(0)
		}
		return strings.TrimSuffix(field, "\x00")
	}
	clean := next() == "1"
	merged := merge{tree: next()}
	for file := next(); file != ""; file = next() {
		merged.conflicts = append(merged.conflicts, file)
	}
	var blamed []string
	for {
		// Not a number: the end, where old versions also print advice on submodules.
		count, notNumber := strconv.Atoi(next())
		if notNumber != nil {
			break
		}
		paths := make([]string, count)
		for i := range paths {
			paths[i] = next()
		}
		switch kind, text := next(), next(); {
		case kind == "Auto-merging":
			merged.both = append(merged.both, paths...)
		case strings.HasPrefix(kind, "CONFLICT"):
			blamed = append(blamed, paths...)
			merged.notes = append(merged.notes, ConflictNote{Paths: paths, Text: text})
		}
	}
	if !clean && merged.conflicts == nil { // some conflicts of folder renames leave no file unmerged
		merged.conflicts = blamed
	}
	if err == nil && (!IsID(merged.tree) || !clean && merged.conflicts == nil) {
		err = errors.New("unexpected answer")
	}
	if err != nil {
		return merge{}, fmt.Errorf("git merge-tree: %w", err)
	}
	return merged, nil
}

// mergeAttributes returns the .gitattributes files of a commit that govern
// paths, or none if they say nothing about merging.
func (r *Repo) mergeAttributes(ctx context.Context, commit string, paths []string) (map[string][]byte, error) {
	var names []string
	for _, file := range paths {
		for dir := file; dir != "." && dir != "/"; {
			dir = path.Dir(dir)
			names = append(names, path.Join(dir, ".gitattributes"))
		}
	}
	files := map[string][]byte{}
	relevant := false
	for _, name := range slicesx.Union(names) {
		data, err := r.readFile(ctx, commit, name)
		if err != nil {
			return nil, err
		}
		if data != nil {
			files[name] = data
			relevant = relevant || bytes.Contains(data, []byte("merge")) || bytes.Contains(data, []byte("binary"))
		}
	}
	if !relevant {
		return nil, nil
	}
	return files, nil
}

// folderOf writes files into a new temporary folder, which the caller removes even on an error.
func folderOf(files map[string][]byte) (string, error) {
	dir, err := os.MkdirTemp("", "harness-merge-")
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return dir, err
	}
	defer root.Close()
	for name, data := range files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, data, 0o600)); err != nil {
			return dir, err
		}
	}
	return dir, nil
}

// MergeText merges lines as git does. If they are not clean, the result has conflict markers.
func MergeText(ctx context.Context, base, ours, theirs []byte) (merged []byte, clean bool, err error) {
	dir, err := folderOf(map[string][]byte{"base": base, "ours": ours, "theirs": theirs})
	defer os.RemoveAll(dir)
	if err != nil {
		return nil, false, err
	}
	scratch := &Repo{Dir: dir, env: isolatedEnv()}
	var out bytes.Buffer
	err = scratch.stream(ctx, nil, &out, "merge-file", "--stdout", "ours", "base", "theirs")
	if failed, ok := errors.AsType[*Error](err); ok && failed.ExitCode > 0 && failed.ExitCode < 128 { // the count of conflicts
		return out.Bytes(), false, nil
	}
	return out.Bytes(), err == nil, err
}

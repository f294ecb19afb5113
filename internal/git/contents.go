package git

import (
	"context"
	"strings"
)

// visibleByte is any but white space, and the bytes of a byte order mark or a no-break space.
const visibleByte = "[^[:space:]\xef\xbb\xbf\xfe\xff\xc2\xa0]"

// Contents lists a commit's regular files at or below some paths, and tells of each whether it has more than white space.
func (r *Repo) Contents(ctx context.Context, commit string, paths []string) (map[string]bool, error) {
	return contents(ctx, r.feed, commit, paths)
}

// Contents is that of a Repo, for Head.
func (w *Workspace) Contents(ctx context.Context, paths []string) (map[string]bool, error) {
	return contents(ctx, w.feed, w.head, paths)
}

func contents(ctx context.Context, git feedFunc, commit string, paths []string) (map[string]bool, error) {
	where := append([]string{commit, "--"}, literally(paths)...)
	listing, err := git(ctx, "", append([]string{"ls-tree", "-r", "-z", "--full-tree"}, where...)...)
	files := map[string]bool{}
	for about, name := range pairs(listing, "\x00", "\t") {
		if strings.HasPrefix(about, "100") {
			files[name] = false
		}
	}
	if err != nil || len(files) == 0 {
		return files, err
	}
	filled, err := git(ctx, visibleByte+"\n", append([]string{"grep", "--threads=1", "--no-color", "--no-recurse-submodules", "--files-with-matches", "-z", "--text", "--basic-regexp", "-f", "-"}, where...)...)
	for _, name := range splitNUL(filled) {
		files[strings.TrimPrefix(name, commit+":")] = true
	}
	if answeredNo(err) {
		err = nil
	}
	return files, err
}

package git

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"strings"
)

// IsBranchName reports whether git takes name for a branch, and for nothing else.
func (r *Repo) IsBranchName(ctx context.Context, name string) (bool, error) {
	if name == "HEAD" || name == "@" || IsID(name) || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") || strings.Contains(name, "\x00") {
		return false, nil
	}
	return r.succeeds(ctx, "check-ref-format", "refs/heads/"+name)
}

// Nested reports whether the name of one branch or file is a folder of the other's, so that both cannot exist.
func Nested(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }

// Branches maps each branch's name to its head.
func (r *Repo) Branches(ctx context.Context) (map[string]string, error) {
	return r.refFields(ctx, "%(refname:lstrip=2) %(objectname)", "refs/heads/")
}

// Refs maps the full name of each ref at or under the prefixes to its object.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) (map[string]string, error) {
	return r.refFields(ctx, "%(refname) %(objectname)", prefixes...)
}

// refFields maps the first field of a format to the second.
func (r *Repo) refFields(ctx context.Context, format string, prefixes ...string) (map[string]string, error) {
	out, err := r.run(ctx, append([]string{"for-each-ref", "--format=" + format, "--"}, prefixes...)...)
	return maps.Collect(pairs(out, "\n", " ")), err
}

// MirrorHas reports whether there is a mirror at dir with ref at commit. It changes nothing.
func MirrorHas(ctx context.Context, dir, ref, commit string) bool {
	if loose, _ := fs.ReadFile(os.DirFS(dir), ref); string(loose) == commit+"\n" {
		return true
	}
	refs, err := (&Repo{Dir: dir, env: append(isolatedEnv(), "GIT_DIR="+dir)}).Refs(ctx, ref)
	return err == nil && refs[ref] == commit
}

// SetRefs points each ref at its commit, or deletes it if that is empty.
func (r *Repo) SetRefs(ctx context.Context, refs map[string]string) error {
	if len(refs) == 0 {
		return nil
	}
	var lines []string
	for ref, id := range refs {
		if id == "" {
			lines = append(lines, "delete "+ref)
		} else {
			lines = append(lines, "update "+ref+" "+id)
		}
	}
	_, err := r.feed(ctx, joinLines(lines), "update-ref", "--stdin")
	return err
}

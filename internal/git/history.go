package git

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Log lists the commits that tips hold and none of exclude does, parents first.
func (r *Repo) Log(ctx context.Context, tips []string, exclude ...string) ([]Commit, error) {
	if len(tips) != 1 {
		return r.LogUnknown(ctx, nil, tips, exclude...)
	}
	commits, found := r.shortLine(ctx, tips[0], r.highest(exclude))
	var err error
	if !found {
		commits, err = r.LogUnknown(ctx, nil, tips, exclude...)
	}
	if len(commits) > 0 {
		r.noteBeyond(commits[len(commits)-1].ID, exclude)
	}
	return commits, err
}

// highest returns one of some commits that is known to be held by none of the others, or "". Nothing above it
// is held by them either. So git is asked about the bottom of a chain, and the rest follows from that.
func (r *Repo) highest(commits []string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range commits {
		if !slices.ContainsFunc(commits, func(other string) bool { return other != c && !r.beyond[Span{other, c}] }) {
			return c
		}
	}
	return ""
}

func (r *Repo) noteBeyond(commit string, others []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.beyond == nil {
		r.beyond = map[Span]bool{}
	}
	for _, other := range others {
		r.beyond[Span{other, commit}] = IsID(other) // a name may come to mean another
	}
}

// LogUnknown is Log without the commits whose ids are known, which it does not read.
func (r *Repo) LogUnknown(ctx context.Context, known map[string]bool, tips []string, exclude ...string) ([]Commit, error) {
	out, err := r.feed(ctx, joinLines(revisions(tips, exclude)), "rev-list", "--topo-order", "--reverse", "--stdin")
	if err != nil {
		return nil, err
	}
	return r.readCommits(ctx, slices.DeleteFunc(strings.Fields(out), func(id string) bool { return known[id] }))
}

// maxShortLine is about how many commits can be read in the time that git takes to start.
const maxShortLine = 32

// shortLine answers the usual question without a new process. It finds the
// commits above base, parents first, if they are few and lead straight to tip.
func (r *Repo) shortLine(ctx context.Context, tip, base string) (line []Commit, found bool) {
	if !IsID(tip) || !IsID(base) {
		return nil, false
	}
	for at := tip; len(line) <= maxShortLine; {
		c, err := r.ReadCommit(ctx, at)
		if err == nil && at == base {
			slices.Reverse(line)
			return line, true
		} else if err != nil || len(c.Parents) != 1 {
			break // git finds the answer, or names the fault
		}
		line, at = append(line, c), c.Parents[0]
	}
	return nil, false
}

// Recent lists the last n commits up to tip, newest first.
func (r *Repo) Recent(ctx context.Context, tip string, n int) ([]Commit, error) {
	out, err := r.feed(ctx, tip+"\n", "rev-list", "--max-count="+strconv.Itoa(n), "--stdin")
	if err != nil {
		return nil, err
	}
	return r.readCommits(ctx, strings.Fields(out))
}

func (r *Repo) readCommits(ctx context.Context, ids []string) ([]Commit, error) {
	var commits []Commit
	for _, id := range ids {
		c, err := r.ReadCommit(ctx, id)
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
	}
	return commits, nil
}

// Holds reports whether commit is tip or one of its ancestors.
func (r *Repo) Holds(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit {
		return true, nil
	}
	if _, found := r.shortLine(ctx, tip, commit); found {
		return true, nil
	}
	return r.succeeds(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, tip)
}

// MergeBases lists the best common ancestors of one commit and a merge of the others.
func (r *Repo) MergeBases(ctx context.Context, one string, others ...string) ([]string, error) {
	out, err := r.optional(ctx, append([]string{"merge-base", "--all", "--end-of-options", one}, others...)...)
	return strings.Fields(out), err
}

// MergeBase is the first of MergeBases, or "" if there is no common commit.
func (r *Repo) MergeBase(ctx context.Context, one string, others ...string) (string, error) {
	bases, err := r.MergeBases(ctx, one, others...)
	return cmp.Or(bases...), err
}

// Graph draws the history of all branches.
func (r *Repo) Graph(ctx context.Context) (string, error) {
	return r.run(ctx, "log", "--graph", "--oneline", "--decorate", "--decorate-refs=refs/heads/", "--branches")
}

// CommittedAt is a commit's committer date, by its maker's clock. It is zero if that is unreadable.
func (r *Repo) CommittedAt(ctx context.Context, id string) (time.Time, error) {
	obj, err := r.catFile(ctx, true, id)
	headers, _, _ := strings.Cut(string(obj.data), "\n\n")
	_, committer, _ := strings.Cut(headers, "\ncommitter ")
	committer, _, _ = strings.Cut(committer, "\n")
	return dateOf(committer), err
}

// MadeBy returns a commit's author and committer, each as "name <address>".
func (r *Repo) MadeBy(ctx context.Context, id string) (author, committer string, err error) {
	out, err := r.run(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%an <%ae>%n%cn <%ce>", "--end-of-options", id)
	author, committer, _ = strings.Cut(strings.TrimSpace(out), "\n")
	return author, committer, err
}

// revisions selects the commits that tips hold and none of exclude does.
func revisions(tips, exclude []string) []string {
	revs := slices.Clone(tips)
	for _, rev := range exclude {
		revs = append(revs, "^"+rev)
	}
	return revs
}

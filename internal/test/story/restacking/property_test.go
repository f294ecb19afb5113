package restacking

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// TestRestackAgreesWithGitRebase grows random trees of pull requests, changes
// and merges them, and holds each restack against git rebase --onto in a checkout.
func TestRestackAgreesWithGitRebase(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := &world{Story: story.New(t, rapid.SampledFrom([]standin.Options{story.AsApp, story.AsGitLab}).Draw(t, "forge")), draw: t,
			own: map[string][]string{}, parent: map[string]string{}, clock: rapid.IntRange(0, 1).Draw(t, "seconds between commits")}
		w.Repo.SetRules(standin.Rules{AutoDelete: rapid.Bool().Draw(t, "auto-delete")})
		w.OnMain("shared", "shared", strings.Join(w.sharedLines(), "\n")+"\n")
		for i := range rapid.IntRange(3, 5).Draw(t, "pull requests") {
			w.openRandom(fmt.Sprint("P", i))
		}
		for goOn := true; goOn && len(w.unmerged) > 1; {
			w.Settle()
			w.Forge.Hooks.Hold()
			for range rapid.IntRange(0, 2).Draw(t, "changes") {
				w.change()
			}
			goOn = w.mergeAndCheck()
		}
	})
}

// world is a story with a model of whose each commit is.
type world struct {
	*story.Story
	draw     *rapid.T
	unmerged []string // parents first
	parent   map[string]string
	own      map[string][]string // subjects, oldest first
	commits  int
	clock    int
	// removed is set once a commit was taken off a branch. Only then may the bot be in doubt.
	removed bool
}

func (w *world) sharedLines() (text []string) {
	for i := range 40 {
		text = append(text, fmt.Sprint("line ", i))
	}
	return text
}

// edit writes a file of its own and, often, a line of one that all share.
func (w *world) edit() (subject string) {
	w.commits++
	subject = fmt.Sprint("change ", w.commits)
	w.AuthorDate = fmt.Sprint(1700000000+w.commits*w.clock, " +0000")
	if rapid.Bool().Draw(w.draw, "edits the shared file") {
		text, err := os.ReadFile(filepath.Join(w.Path, "shared"))
		w.Must(err)
		shared := story.Lines(string(text))
		shared[rapid.IntRange(0, len(shared)-1).Draw(w.draw, "line")] = subject
		w.Write("shared", strings.Join(shared, "\n")+"\n")
	}
	w.Write(fmt.Sprint("file", w.commits), subject+"\n")
	return subject
}

func (w *world) add(branch string) {
	subject := w.edit()
	w.Commit(subject)
	w.own[branch] = append(w.own[branch], subject)
}

func (w *world) openRandom(branch string) {
	bases := slices.Clone(w.unmerged)
	slices.Reverse(bases) // small draws make deep chains
	w.parent[branch] = rapid.SampledFrom(append(bases, "main")).Draw(w.draw, "base")
	w.Branch(branch, w.parent[branch])
	for range rapid.IntRange(1, 2).Draw(w.draw, "commits") {
		w.add(branch)
	}
	w.Open(branch, w.parent[branch])
	w.unmerged = append(w.unmerged, branch)
}

func (w *world) change() {
	branch := rapid.SampledFrom(append(slices.Clone(w.unmerged), "main")).Draw(w.draw, "changed branch")
	w.CatchUp(branch)
	kinds := []string{"add", "amend", "replace", "remove"}
	if branch == "main" {
		kinds = kinds[:1]
	} else if len(w.own[branch]) < 2 {
		kinds = kinds[:3]
	}
	switch kind := rapid.SampledFrom(kinds).Draw(w.draw, "change"); kind {
	case "add":
		w.add(branch)
	case "remove":
		w.Git("reset", "--quiet", "--hard", "HEAD~")
		w.own[branch], w.removed = w.own[branch][:len(w.own[branch])-1], true
	default:
		if kind == "replace" {
			w.Git("read-tree", "-u", "--reset", "HEAD~")
		}
		w.edit()
		w.Amend()
	}
	w.Push(branch)
}

func (w *world) subjects(base, branch string) []string {
	return story.Lines(w.OnForge("log", "--reverse", "--format=%s", base+".."+branch, "--"))
}

// mergeAndCheck reports whether the bot got through, so that the story can go on.
func (w *world) mergeAndCheck() bool {
	ready := slices.DeleteFunc(slices.Clone(w.unmerged), func(b string) bool { return !slices.Equal(w.subjects(w.parent[b], b), w.own[b]) })
	if len(ready) == 0 {
		return false
	}
	merged := rapid.SampledFrom(ready).Draw(w.draw, "merged")
	base, methods := w.parent[merged], []standin.Method{standin.Squash, standin.Rebase}
	if base == "main" {
		methods = append(methods, standin.MergeCommit)
	}
	oldBase := w.Repo.Head(base)
	if w.Repo.Merge(w.Writer, w.Pulls[merged], rapid.SampledFrom(methods).Draw(w.draw, "method")) != nil {
		return false // it conflicts with its base
	}
	w.own[base] = append(w.own[base], w.subjects(oldBase, base)...)
	w.unmerged = slices.DeleteFunc(w.unmerged, func(b string) bool { return b == merged })

	before, above := map[string]string{}, []string{}
	for _, branch := range w.unmerged {
		before[branch] = w.Repo.Head(branch)
		if w.parent[branch] == merged || slices.Contains(above, w.parent[branch]) {
			above = append(above, branch)
		}
		if w.parent[branch] == merged {
			w.parent[branch] = base
		}
	}
	w.deliver(above, before)

	stopped := map[string]bool{}
	for _, branch := range w.unmerged {
		require.Equal(w.T, forge.Open, w.Pull(branch).State)
		require.Equal(w.T, w.parent[branch], w.Pull(branch).Base)
		if !slices.Contains(above, branch) {
			require.Equal(w.T, before[branch], w.Repo.Head(branch), "%s is not built on %s", branch, merged)
		} else if stopped[w.parent[branch]] || w.doubts(branch) || !w.agrees(branch, before[branch]) {
			stopped[branch] = true
			require.Equal(w.T, before[branch], w.Repo.Head(branch))
			require.Regexp(w.T, "conflicts with|are in doubt|It follows once", w.ChainComment(branch))
		}
	}
	return len(stopped) == 0
}

// deliver sends the webhooks in some order, and may let someone push while the bot does.
func (w *world) deliver(above []string, before map[string]string) {
	raced, racer := make(chan string, 1), ""
	subject := fmt.Sprint("racing ", w.commits, len(w.unmerged))
	if len(above) > 0 && rapid.Bool().Draw(w.draw, "race") {
		racer = rapid.SampledFrom(above).Draw(w.draw, "racer")
		defer w.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", Before: func() {
			head, _ := w.Repo.Commit(w.Writer, standin.Commit{Branch: racer, Message: subject, Files: map[string]string{subject: "work\n"}})
			raced <- head
		}})()
	}
	orders := []standin.Order{standin.AsIs, standin.Reversed, standin.Doubled, standin.Shuffled(rapid.Uint64().Draw(w.draw, "shuffle"))}
	w.Forge.Hooks.Release(orders[rapid.IntRange(0, len(orders)-1).Draw(w.draw, "order")])
	w.Settle()
	if len(raced) > 0 {
		before[racer], w.own[racer] = <-raced, append(w.own[racer], subject)
	}
}

func (w *world) doubts(branch string) bool {
	return w.removed && strings.Contains(w.ChainComment(branch), "are in doubt")
}

// agrees checks one branch against git, and reports false if git meets a conflict.
func (w *world) agrees(branch, before string) bool {
	base := w.parent[branch]
	if w.Repo.Head(branch) == before && slices.Equal(w.subjects(base, branch), w.own[branch]) && !strings.Contains(w.ChainComment(branch), "conflicts with") {
		return true // it has only its own commits, and needed no rewriting
	}
	w.Git("fetch", "--quiet", "origin", before, base)
	if _, conflict := w.Try("", "git", "rebase", "--onto", w.Repo.Head(base), fmt.Sprint(before, "~", len(w.own[branch])), before); conflict != nil {
		w.Git("rebase", "--abort")
		return false
	}
	require.Equal(w.T, w.Git("rev-parse", "HEAD^{tree}"), w.OnForge("rev-parse", branch+"^{tree}"), "the tree of %s", branch)
	require.Equal(w.T, w.own[branch], w.subjects(base, branch), "the commits of %s", branch)
	return true
}

package split

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
)

// maxProposed is the longest chain that is proposed. A person may ask for a longer one.
const maxProposed = 20

// Original is the pull request to cut. Its commits are oldest first.
type Original struct {
	Branch, Title, Head string
	Commits             []Commit
}

// Order says whether a proposal may move commits.
type Order int

const (
	// AsCommitted only cuts, which can never conflict.
	AsCommitted Order = iota
	// Gathered moves a commit down to others of its topic, past commits with which it shares no file.
	Gathered
)

type group struct {
	topic
	commits []Commit
	files   map[string]bool
}

// Propose cuts by phase where commits name several, else by task, and by
// folder where they name neither. It may find only one part.
func Propose(original Original, order Order) Grouping {
	var groups []*group
	for i, about := range topics(original) {
		c := original.Commits[i]
		home := findHome(groups, about, c, order)
		if home == nil {
			home = &group{topic: about, files: map[string]bool{}}
			groups = append(groups, home)
		}
		home.commits = append(home.commits, c)
		for _, file := range c.work() {
			home.files[file] = true
		}
	}
	return Grouping{Head: original.Head, Parts: name(original.Branch, joinSmallest(groups))}
}

// work lists a commit's files without those of progress, which all tasks share and which merge by meaning.
func (c Commit) work() []string {
	return slices.DeleteFunc(slices.Clone(c.Paths), spec.ProgressAmong(c.Paths))
}

func findHome(groups []*group, about topic, c Commit, order Order) *group {
	work := c.work()
	for _, g := range slices.Backward(groups) {
		if g.key == about.key {
			return g
		}
		if order == AsCommitted || slices.ContainsFunc(work, func(file string) bool { return g.files[file] }) {
			break
		}
	}
	return nil
}

// topics gives each commit one. A commit that names none follows the last named one with which it shares a file.
func topics(original Original) []topic {
	found := namedTopics(original.Commits)
	folders := changedFolders(original.Commits)
	owners := map[string]int{}
	for i, c := range original.Commits {
		work := c.work()
		owner := -1
		for _, file := range work {
			if at, owned := owners[file]; owned {
				owner = max(owner, at)
			}
		}
		switch {
		case found[i].key != "":
		case owner >= 0:
			found[i] = found[owner]
		case len(work) == 0 && i > 0:
			found[i] = found[i-1]
		default:
			found[i] = folderTopic(original.Title, mainFolder(work, folders))
			continue
		}
		for _, file := range work {
			owners[file] = i
		}
	}
	return found
}

// namedTopics goes by the coarsest thing that tells commits apart.
func namedTopics(commits []Commit) []topic {
	tasks, phases := make([]topic, len(commits)), make([]topic, len(commits))
	for i, c := range commits {
		tasks[i], phases[i] = c.named()
	}
	coarse, fine := phases, tasks
	if !several(phases) {
		coarse, fine = tasks, phases
	}
	for i := range coarse {
		coarse[i] = cmp.Or(coarse[i], fine[i])
	}
	if !several(coarse) && !slices.Contains(coarse, topic{}) {
		clear(coarse) // all are of one task
	}
	return coarse
}

func several(topics []topic) bool {
	named := slicesx.Filter(topics, func(t topic) bool { return t.key != "" })
	return slices.ContainsFunc(named, func(t topic) bool { return t.key != named[0].key })
}

func changedFolders(commits []Commit) map[string]bool {
	folders := map[string]bool{}
	for _, c := range commits {
		for _, file := range c.work() {
			folders[path.Dir(file)] = true
		}
	}
	return folders
}

// mainFolder is where most of the files are, or "" if all are at the top. A file
// counts for the highest folder above it that has changes of its own, which
// passes over mere containers such as src/ or internal/.
func mainFolder(files []string, changed map[string]bool) string {
	best, counts := "", map[string]int{}
	for _, file := range files {
		for i, c := range file {
			if folder := file[:i]; c == '/' && changed[folder] {
				counts[folder]++
				if counts[folder] > counts[best] {
					best = folder
				}
				break
			}
		}
	}
	return best
}

func folderTopic(title, folder string) topic {
	name := cmp.Or(folder, "top-level files")
	return topic{key: "/" + folder, slug: spec.Slugify(path.Base(name)), title: fmt.Sprintf("%s (%s)", clip(title, maxSubjectBytes), name)}
}

// joinSmallest joins neighbours until the chain is short enough to review.
func joinSmallest(groups []*group) []*group {
	size := func(i int) int { return len(groups[i].commits) + len(groups[i+1].commits) }
	for len(groups) > maxProposed {
		at := 0
		for i := range len(groups) - 1 {
			if size(i) < size(at) {
				at = i
			}
		}
		groups[at].commits = append(groups[at].commits, groups[at+1].commits...)
		groups[at].title = strings.TrimSuffix(groups[at].title, andMore) + andMore
		groups = slices.Delete(groups, at+1, at+2)
	}
	return groups
}

const andMore = ", and more"

// name spells branches with "--", since git cannot have both x and x/part.
func name(original string, groups []*group) []Part {
	var parts []Part
	for _, g := range groups {
		stem := original + "--" + cmp.Or(g.slug, "part")
		part := Part{Branch: stem, Title: g.title, Commits: g.commits}
		if strings.HasPrefix(g.key, "/") && len(g.commits) == 1 {
			part.Title = cmp.Or(g.commits[0].Subject, g.title)
		}
		for n := 2; slices.ContainsFunc(parts, func(other Part) bool { return other.Branch == part.Branch }); n++ {
			part.Branch = fmt.Sprintf("%s-%d", stem, n)
		}
		part.Title = clip(part.Title, maxTitleBytes)
		parts = append(parts, part)
	}
	return parts
}

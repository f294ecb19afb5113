package summary

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

const (
	// maxSources bounds the branches that specs are read from, and maxVersions the folders that are loaded.
	maxSources  = 50
	maxVersions = 500
	maxStates   = 20_000
	maxTasks    = 1000
	maxTitle    = 300
	// reading rises when the same files give another Spec, so that the stored ones are read again.
	reading = 2
)

// Spec is a spec with the progress of all branches, since that is made on pull requests before it is merged.
type Spec struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// Branch has the version that has come furthest, and Others each add some progress to it.
	Branch string          `json:"branch"`
	Others []string        `json:"others,omitempty"`
	Counts spec.TaskCounts `json:"counts"`
	// Fault says why its files cannot be read.
	Fault string `json:"fault,omitempty"`
	// Phases are stored apart, since a page lists more specs than it shows the tasks of.
	Phases []Phase `json:"-"`
}

// Phase is the tasks under one heading.
type Phase struct {
	Title string `json:"title,omitempty"`
	Tasks []Task `json:"tasks"`
}

// Task is one entry of a spec's list.
type Task struct {
	ID     string          `json:"id"`
	Title  string          `json:"title"`
	Status tasklist.Status `json:"status"`
}

// Sources are the branches that hold a repository's specs, one for each state of the specs.
type Sources struct {
	// Version changes when any spec does.
	Version string

	mirror   *git.Repo
	layout   config.Branches
	branches []source
}

type source struct{ branch, head string }

// FindSources looks at the default branch, and at the newest open pull requests.
func FindSources(ctx context.Context, mirror *git.Repo, snapshot *repository.Snapshot, prs graph.Graph) (*Sources, error) {
	branches := []string{snapshot.Default}
	for _, p := range slices.Backward(prs.All()) {
		if p.IsOpen() && !p.Fork && len(branches) < maxSources {
			branches = append(branches, p.Branch)
		}
	}
	slices.Reverse(branches[1:]) // of equal versions, the oldest pull request's is shown
	s := &Sources{mirror: mirror, layout: snapshot.Config.Branches}
	seen, digest := map[string]bool{"": true}, sha256.New()
	fmt.Fprintln(digest, reading)
	for _, branch := range branches {
		head := snapshot.Heads[branch]
		if head == "" {
			continue
		}
		state, err := s.stateAt(ctx, head)
		if err != nil {
			return nil, err
		}
		if !seen[state] {
			seen[state], s.branches = true, append(s.branches, source{branch, head})
			fmt.Fprintln(digest, branch, state)
		}
	}
	s.Version = fmt.Sprintf("%x", digest.Sum(nil))
	return s, nil
}

// states remembers stateAt, which lists a commit's folders. It goes by head, since each pass meets
// the same ones again, and by tree, since a merge or a restack often leaves the files as they were.
var states, _ = lru.New[[2]string, string](maxStates) // it fails only for a size below one

// stateAt is the same for two commits whose specs are.
func (s *Sources) stateAt(ctx context.Context, head string) (string, error) {
	byHead := [2]string{head, s.layout.SpecPrefix}
	if state, known := states.Get(byHead); known {
		return state, nil
	}
	commit, err := s.mirror.ReadCommit(ctx, head)
	if err != nil {
		return "", err
	}
	byTree := [2]string{commit.Tree, s.layout.SpecPrefix}
	state, known := states.Get(byTree)
	if !known {
		places, err := spec.Places(s.mirror.FS(ctx, head), s.layout)
		if err != nil {
			return "", err
		}
		state, err = s.contentOf(ctx, head, places)
		if err != nil {
			return "", err
		}
	}
	states.Add(byHead, state)
	states.Add(byTree, state)
	return state, nil
}

// contentOf names what some files and folders hold. It is empty if there is none of them.
func (s *Sources) contentOf(ctx context.Context, head string, paths []string) (content string, err error) {
	for _, name := range paths {
		id, err := s.mirror.PathID(ctx, head, name)
		if err != nil {
			return "", err
		} else if id != "" {
			content = fmt.Sprintf("%x", sha256.Sum256([]byte(content+name+id)))
		}
	}
	return content, nil
}

// Specs reads them, in order of path.
func (s *Sources) Specs(ctx context.Context) ([]Spec, error) {
	versions, seen := map[string][]version{}, map[string]bool{}
	for _, from := range s.branches {
		files := s.mirror.FS(ctx, from.head)
		folders, err := spec.Find(files, s.layout)
		if err != nil {
			return nil, err
		}
		for _, folder := range slices.Backward(folders) {
			id, err := s.contentOf(ctx, from.head, folder.Paths())
			if err != nil {
				return nil, err
			}
			if seen[folder.Path+id] || len(seen) >= maxVersions {
				continue
			}
			seen[folder.Path+id] = true
			found, err := read(files, folder, from.branch)
			if err != nil {
				return nil, err
			}
			versions[folder.Path] = append(versions[folder.Path], found)
		}
	}
	var specs []Spec
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		specs = append(specs, combine(versions[path]))
	}
	return specs, nil
}

func read(files fs.FS, folder spec.Folder, branch string) (version, error) {
	found := version{Spec: Spec{Path: strings.ToValidUTF8(folder.Path, "?"), Name: folder.Name, Branch: branch}}
	loaded, err := spec.Load(files, folder)
	if refusal.Is(err) {
		found.Fault = excerpt.Line(err.Error(), 3*maxTitle)
		return found, nil
	} else if err != nil {
		return found, err
	}
	found.Counts, found.tasks = loaded.Summary(nil).Tasks, loaded.Tasks()
	return found, nil
}

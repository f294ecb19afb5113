package spec

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

// TrackPulls records pull requests as they are now, and works out dependsOn: a
// pull request depends on the recorded one whose branch is its base, and still
// does after that one has merged. A merge is final, so a stale copy changes nothing.
func (s *Spec) TrackPulls(pulls ...forge.Pull) {
	s.state.PullRequests = trackPulls(s.state.PullRequests, pulls)
	for _, pull := range pulls {
		s.Touch(cmp.Or(pull.MergedAt, pull.CreatedAt))
	}
}

// Unknown is the status of a pull request that may have ended since it was recorded.
const Unknown forge.PullState = "unknown"

// MarkPullsUnknown stops taking pull requests for open on the word of state.yaml alone, until TrackPulls has news of them.
func (s *Spec) MarkPullsUnknown(mayHaveEnded func(number int) bool) {
	for i, pull := range s.state.PullRequests {
		if pull.presumed && mayHaveEnded(pull.Number) {
			s.state.PullRequests[i].Status = Unknown
		}
	}
}

// RecordedPulls lists the numbers in a spec's state. One that cannot be read has none.
func RecordedPulls(fsys fs.FS, folder Folder) []int {
	s := Spec{Folder: folder, fsys: fsys}
	_ = s.loadState()
	return slicesx.Map(s.loaded.PullRequests, func(pull PullRequest) int { return pull.Number })
}

func trackPulls(recorded []PullRequest, onForge []forge.Pull) []PullRequest {
	pulls := slices.Clone(recorded)
	for _, pull := range onForge {
		if pull.Number <= 0 || !weburl.Valid(pull.URL) || pull.Branch == "" || pull.Base == "" {
			continue // the file would not be valid with it
		}
		i := slices.IndexFunc(pulls, func(p PullRequest) bool { return p.Number == pull.Number })
		if i < 0 {
			i, pulls = len(pulls), append(pulls, PullRequest{Number: pull.Number})
		}
		entry := &pulls[i]
		if entry.Status == forge.Merged && pull.State != forge.Merged {
			continue
		}
		if entry.BaseBranch != pull.Base {
			entry.DependsOn = slices.DeleteFunc(slices.Clone(entry.DependsOn), func(number int) bool {
				return slices.ContainsFunc(pulls, func(p PullRequest) bool {
					return p.Number == number && p.Branch == entry.BaseBranch && !hasMerged(p, onForge)
				})
			})
		}
		entry.URL, entry.Title, entry.Branch, entry.BaseBranch, entry.Status = pull.URL, pull.Title, pull.Branch, pull.Base, pull.State
		entry.presumed = false
		if pull.Fork { // its branch is not this repository's of the same name
			entry.Branch = pull.Author.Login + ":" + pull.Branch
		}
	}
	linkToParents(pulls)
	return withoutBadLinks(pulls)
}

func hasMerged(pull PullRequest, onForge []forge.Pull) bool {
	return pull.Status == forge.Merged ||
		slices.ContainsFunc(onForge, func(p forge.Pull) bool { return p.Number == pull.Number && p.State == forge.Merged })
}

func linkToParents(pulls []PullRequest) {
	heads := map[string]PullRequest{}
	for _, pull := range pulls {
		if pull.Status != forge.Closed && heads[pull.Branch].Status != forge.Open {
			heads[pull.Branch] = pull
		}
	}
	for i := range pulls {
		pull := &pulls[i]
		if parent, ok := heads[pull.BaseBranch]; ok && pull.Status == forge.Open && !slices.Contains(pull.DependsOn, parent.Number) {
			pull.DependsOn = append(slices.Clone(pull.DependsOn), parent.Number)
		}
	}
}

// badLink is an entry of a dependsOn that closes a cycle, or names no recorded pull request.
type badLink struct {
	pull, index int
	cycle       bool
}

func badLinks(pulls []PullRequest) []badLink {
	indexes := make(map[int]int, len(pulls))
	for i, pull := range pulls {
		indexes[pull.Number] = i
	}
	var bad []badLink
	seen, onPath := make([]bool, len(pulls)), make([]bool, len(pulls))
	var visit func(int)
	visit = func(i int) {
		if seen[i] {
			return
		}
		seen[i], onPath[i] = true, true
		for n, number := range pulls[i].DependsOn {
			if j, known := indexes[number]; !known || onPath[j] {
				bad = append(bad, badLink{pull: i, index: n, cycle: known})
			} else {
				visit(j)
			}
		}
		onPath[i] = false
	}
	for i := range pulls {
		visit(i)
	}
	return bad
}

func withoutBadLinks(pulls []PullRequest) []PullRequest {
	for _, link := range slices.Backward(badLinks(pulls)) {
		pull := &pulls[link.pull]
		pull.DependsOn = slices.Delete(slices.Clone(pull.DependsOn), link.index, link.index+1)
	}
	return pulls
}

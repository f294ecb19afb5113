package standin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Move is a change of a branch. From is empty if it was created, and To if it was deleted.
type Move struct {
	Branch   string
	From, To string
}

var noCommit = strings.Repeat("0", 40)

// Notice reacts to whatever was pushed straight into Path, as to one push. No rule applies to it.
func (r *Repo) Notice(by *User) error {
	defer r.forge.lock()()
	return r.notice(by)
}

func (r *Repo) notice(by *User) error {
	moves, err := r.movedBranches()
	if err != nil {
		return err
	}
	return r.applyMoves(by, moves)
}

func (r *Repo) movedBranches() ([]Move, error) {
	out, err := r.git("", "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return nil, err
	}
	var moves []Move
	gone := maps.Clone(r.branches)
	for line := range strings.Lines(out) {
		tip, branch, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if tip != r.branches[branch] {
			moves = append(moves, Move{branch, r.branches[branch], tip})
		}
		delete(gone, branch)
	}
	for _, branch := range slices.Sorted(maps.Keys(gone)) {
		moves = append(moves, Move{Branch: branch, From: gone[branch]})
	}
	return moves, nil
}

// setBranch moves or, given no commit, deletes a branch on the forge's own behalf.
func (r *Repo) setBranch(by *User, branch, to string) error {
	move := Move{branch, r.branches[branch], to}
	if err := r.write(move); err != nil {
		return err
	}
	return r.applyMoves(by, []Move{move})
}

func (r *Repo) write(move Move) error {
	_, err := r.git("", "update-ref", "refs/heads/"+move.Branch, cmp.Or(move.To, noCommit), cmp.Or(move.From, noCommit))
	return err
}

// applyMoves takes in one push and all that follows from it.
func (r *Repo) applyMoves(by *User, moves []Move) error {
	if len(moves) == 0 {
		return nil
	}
	tips := slicesx.Map(moves, func(move Move) string { return move.To })
	if err := r.readHistory(tips...); err != nil {
		return err
	}
	moved := map[string]bool{}
	for _, move := range moves {
		moved[move.Branch] = true
		r.branches[move.Branch] = move.To
		if move.To == "" {
			delete(r.branches, move.Branch)
		}
		r.emit(change{what: pushed, by: by, move: move, pushSize: len(moves)})
	}
	if r.parent != nil {
		if err := r.parent.refresh(by, r, moved); err != nil {
			return err
		}
	}
	return r.refresh(by, r, moved)
}

// refresh brings open pull requests up to date with the moved branches of source.
func (r *Repo) refresh(by *User, source *Repo, moved map[string]bool) error {
	var followed []*pull
	for _, p := range r.pulls {
		headMoved, baseMoved := p.source == source && moved[p.Branch], r == source && moved[p.Base]
		if p.State != forge.Open || !headMoved && !baseMoved {
			continue
		}
		if headMoved && source.branches[p.Branch] != "" {
			p.follow(by)
			followed = append(followed, p)
		}
		p.endIfObsolete(by, baseMoved)
	}
	return r.writeHeadRefs(followed...)
}

// follow moves a pull request's head to the tip of its branch.
func (p *pull) follow(by *User) {
	former := p.Head
	p.Head = p.source.branches[p.Branch]
	if p.Head == former {
		return
	}
	f := p.repo.forge
	p.versions = append(p.versions, version{f.nextID(), p.Head, time.Now()})
	if p.repo.gateOf(p.Base).DismissStale {
		p.dismissApprovals()
	}
	if p.queueBranch == "" { // a push takes it off a merge train
		p.repo.queue = without(p.repo.queue, p)
	}
	for id := p.Head; f.quirks.draftsFixups && len(f.history[id].parents) > 0; id = f.history[id].parents[0] {
		if f.history.contains(former, id) || f.history.contains(p.repo.branches[p.Base], id) {
			break
		}
		subject := f.history[id].subject
		p.Draft = p.Draft || strings.HasPrefix(subject, "fixup!") || strings.HasPrefix(subject, "Draft:")
	}
	p.changed(change{what: synchronized, by: by, former: former})
}

func (p *pull) dismissApprovals() {
	p.Reviews = slicesx.Filter(p.Reviews, func(review Review) bool { return review.Verdict != forge.Approved })
}

// endIfObsolete ends a pull request that lost a branch, or has no commit left to offer.
func (p *pull) endIfObsolete(by *User, baseMoved bool) {
	f := p.repo.forge
	base := p.repo.branches[p.Base]
	switch {
	case p.source.branches[p.Branch] == "":
		p.record("head_ref_deleted", by)
		p.close(by)
	case base == "":
		if f.quirks.closesOrphans {
			p.record("base_ref_deleted", by)
			p.close(by)
		}
	case !f.history.contains(base, p.Head):
	case baseMoved || !f.quirks.strict:
		p.markMerged(by, FastForward, p.Head)
	default:
		p.close(by)
	}
}

func (p *pull) headRef() string {
	return fmt.Sprintf("%s/%d/head", p.repo.forge.quirks.headRefs, p.Number)
}

// writeHeadRefs writes the read-only refs of pull requests, which outlive their branches.
func (r *Repo) writeHeadRefs(pulls ...*pull) error {
	var script strings.Builder
	for _, p := range pulls {
		if p.source != r {
			if _, err := r.git("", "fetch", "--quiet", "--no-write-fetch-head", p.source.Path, p.Head); err != nil {
				return err
			}
		}
		fmt.Fprintf(&script, "update %s %s\n", p.headRef(), p.Head)
	}
	if len(pulls) == 0 {
		return nil
	}
	_, err := r.git(script.String(), "update-ref", "--stdin")
	return err
}

// DeleteBranch deletes a branch as the API or "git push --delete" does.
func (r *Repo) DeleteBranch(by *User, branch string) error {
	defer r.forge.lock()()
	if r.branches[branch] == "" {
		return fmt.Errorf("there is no branch %s", branch)
	}
	return r.setBranch(by, branch, "")
}

// Commit is a change that someone makes without a checkout.
type Commit struct {
	Branch string
	// From is the branch or commit to build on, and replaces what Branch had.
	// By default it is Branch itself, or nothing if that is new.
	From    string
	Message string
	Files   map[string]string
}

// Commit makes and pushes a commit, to which no rule applies, and returns its id.
func (r *Repo) Commit(by *User, c Commit) (string, error) {
	defer r.forge.lock()()
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter %s <%s> %d +0000\ndata %d\n%s\n",
		c.Branch, by.Login, by.email(), time.Now().Unix(), len(c.Message)+1, c.Message)
	if from := cmp.Or(r.branches[c.From], c.From, r.branches[c.Branch]); from != "" {
		fmt.Fprintf(&script, "from %s\n", from)
	}
	for name, content := range c.Files {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	id, err := r.git(script.String()+"get-mark :1\n", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force")
	if err != nil {
		return "", err
	}
	return id, r.applyMoves(by, []Move{{c.Branch, r.branches[c.Branch], id}})
}

func (u *User) email() string { return u.Login + "@forge.invalid" }

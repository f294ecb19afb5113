// Package graph is the stored graph of pull requests, and the plan of a restack. It does no I/O.
// It is a part of the program, and no API.
package graph

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/internal/forge"
)

// SkipLabel makes the bot leave a pull request alone.
const SkipLabel = "harness:skip"

// maxHad bounds the commits that are remembered of one pull request.
const maxHad = 2000

// PR is a pull request with all that is remembered of it. It is stored as JSON.
type PR struct {
	forge.Pull

	// Observed is false while the PR is known from deliveries alone.
	Observed bool `json:"observed,omitempty"`
	// Missing counts the times in a row that the forge did not know it.
	Missing int `json:"missing,omitempty"`
	// Recheck means that something happened which its chain has not yet been through.
	Recheck bool `json:"recheck,omitempty"`

	// Parent is the PR, open or not, whose branch is its base.
	Parent int `json:"parent,omitempty"`
	// DeadBase is a PR that was merged from its base before it was opened, if that branch has not moved since.
	DeadBase int `json:"dead,omitempty"`
	// BaseHidden means that it would have a parent, if the bot could tell that its base is no trunk.
	BaseHidden bool `json:"baseHidden,omitempty"`
	// Former lists its earlier parents, latest first.
	Former []int `json:"former,omitempty"`
	// PastBases are branches that it was aimed at, until they are turned into links.
	PastBases []string `json:"pastBases,omitempty"`

	// Had lists each commit that it has been seen with.
	Had []chain.Commit `json:"had,omitempty"`
	// PastHeads are heads whose commits are not yet in Had.
	PastHeads []string `json:"pastHeads,omitempty"`
	// HeadSince is when its head was first seen.
	HeadSince time.Time `json:"headSince,omitzero"`
	// PushedAt is when someone last pushed to it, by the forge's clock, if a delivery said so.
	PushedAt time.Time `json:"pushedAt,omitzero"`
	// RetargetedHead is the head that it had when a change of its base was last seen.
	RetargetedHead string `json:"retargetedHead,omitempty"`
	// ReadiedAt is when it was last seen to stop being a draft.
	ReadiedAt time.Time `json:"readiedAt,omitzero"`
	// AgentWork is set once a run has pushed to it.
	AgentWork bool `json:"agentWork,omitempty"`
	// Askers had the bot open it, or wrote what it was split from.
	Askers []forge.User `json:"askers,omitempty"`
	// Parts are the PRs that it was split into.
	Parts []int `json:"parts,omitempty"`
	// Superseded lists commits that it still holds, but that a merge by the bot has accounted for.
	Superseded []string `json:"shed,omitempty"`
	// Kept lists commits that were in doubt, and that a person said are its own.
	Kept []chain.Commit `json:"kept,omitempty"`

	Due    Due     `json:"due,omitempty"`
	Answer *Answer `json:"answer,omitempty"`
	// Trusted means that its author can write, or that a writer asked for its restack.
	Trusted bool `json:"trusted,omitempty"`
	Paused  bool `json:"paused,omitempty"`
	// Deferred puts its restack off while its chain is being landed. If it is
	// ToLand itself, that is only until it is at the bottom.
	Deferred bool `json:"deferred,omitempty"`
	ToLand   bool `json:"toLand,omitempty"`
	// Reopen is set while it is closed only because its base was deleted.
	Reopen bool `json:"reopen,omitempty"`
	// Restored is set while its deleted branch is back, so that a child can be reopened.
	Restored bool `json:"restored,omitempty"`
	// Stranded means that it was merged into a branch that had itself been merged already.
	Stranded  bool       `json:"stranded,omitempty"`
	Rejection *Rejection `json:"refusal,omitempty"`

	// Intent is a push that may or may not have happened, and Moved the last that did.
	Intent *Move `json:"intent,omitempty"`
	Moved  *Move `json:"moved,omitempty"`
	// Undos are the keys of the undo commands that have moved it.
	Undos     []string   `json:"undos,omitempty"`
	Retargets []Retarget `json:"retargets,omitempty"`

	// Verdict and Status are what people were last told.
	Verdict Verdict      `json:"verdict,omitempty"`
	Status  forge.Status `json:"status,omitzero"`
	// Doubts has the time at which each commit in doubt was first shown.
	Doubts map[string]time.Time `json:"doubts,omitempty"`
	// Conflicts are some of the files in conflict, if that is its verdict.
	Conflicts []string `json:"conflicts,omitempty"`
	// TrunkHead is the last head of its base that it was checked against for conflicts, and TrunkMoved a hint of a newer one.
	TrunkHead  string `json:"trunkHead,omitempty"`
	TrunkMoved bool   `json:"trunkMoved,omitempty"`
	// Since is when it got that verdict.
	Since time.Time `json:"since,omitzero"`
	// Watch is set while it is watched.
	Watch *WatchNote `json:"watch,omitempty"`
}

// WatchNote is what people are told of a PR's watch.
type WatchNote struct {
	Asker string `json:"asker"`
	Lands bool   `json:"lands,omitempty"`
	// Label is a few words, Text one line, and Detail any more. All are Markdown.
	Label  string `json:"label"`
	Text   string `json:"text"`
	Detail string `json:"detail,omitempty"`
	// Stopped is set if the watch needs a person for more than a review.
	Stopped bool `json:"stopped,omitempty"`
	// Unverified and ChangedTests say that the PR holds an agent's work which is not verified, or only with changed tests.
	Unverified   bool `json:"unverified,omitempty"`
	ChangedTests bool `json:"changedTests,omitempty"`
	// InstalledOnTop says that some such work is verified only on top of the default branch's dependencies.
	InstalledOnTop bool `json:"installedOnTop,omitempty"`
}

// Due says how much of a restack a PR is owed. Each level includes those before it.
type Due int

const (
	// NotDue leaves the PR as it is.
	NotDue Due = iota
	// DropParent removes its parents' commits, if it has any that its base lacks.
	DropParent
	// FollowParent also brings it onto the head of an open parent.
	FollowParent
	// FollowTrunk also brings it onto the head of a trunk.
	FollowTrunk
)

// Answer settles commits that are in doubt.
type Answer struct {
	Keep bool `json:"keep"`
	// Commits are those that the person was shown. An answer in advance has none, and holds for one plan of Head.
	Commits []string `json:"commits,omitempty"`
	Head    string   `json:"head,omitempty"`
}

// Answers returns the answer that a person gave at a time. It covers only what they could have seen by then.
func (p *PR) Answers(keep bool, at time.Time) *Answer {
	answer := &Answer{Keep: keep}
	for id, shown := range p.Doubts {
		if shown.Before(at) {
			answer.Commits = append(answer.Commits, id)
		}
	}
	slices.Sort(answer.Commits)
	if len(p.Doubts) == 0 && p.HeadSince.Before(at) {
		answer.Head = p.Head
	}
	return answer
}

// Answered reports whether a person has settled a commit that is in doubt.
func (p *PR) Answered(commit string) bool {
	return p.Answer != nil && (p.Answer.Head == p.Head || slices.Contains(p.Answer.Commits, commit))
}

// Rejection is a write that the forge would not take. It is not tried again until something changes.
type Rejection struct {
	Rule   forge.Rule `json:"rule"`
	Output string     `json:"output"`
}

// Move is a push of the bot to a PR's branch.
type Move struct {
	// Batch is shared by the moves that one undo takes back.
	Batch       string    `json:"batch"`
	From        string    `json:"from"`
	To          string    `json:"to"`
	Onto        string    `json:"onto,omitempty"`
	At          time.Time `json:"at,omitzero"`
	Merged      bool      `json:"merged,omitempty"` // by a merge commit, with no force
	Empty       bool      `json:"empty,omitempty"`  // by an empty commit, which is Merged too
	Undo        bool      `json:"undo,omitempty"`
	DiffChanged bool      `json:"diffChanged,omitempty"`
	// Changes show how.
	Changes *Changes `json:"changes,omitempty"`
	// Absorbed is set if its last commit is a part of an agent's repair. It is then more than a restack.
	Absorbed bool `json:"absorbed,omitempty"`
	// Superseded are the commits that a merge accounts for.
	Superseded []string `json:"shed,omitempty"`
	// Kept and Dropped were in doubt, until a person answered.
	Kept    []chain.Commit `json:"kept,omitempty"`
	Dropped []chain.Commit `json:"dropped,omitempty"`
	// Emptied had nothing left to add.
	Emptied []chain.Commit `json:"emptied,omitempty"`
	// PipelineOwed is set until the bot has started the pipeline that the forge skips in a large push.
	PipelineOwed bool `json:"pipelineOwed,omitempty"`
	// PipelineFault says why To got no working pipeline, and the remedy.
	PipelineFault string `json:"pipelineFault,omitempty"`
}

// Retarget is a change of a PR's base that followed a merge.
type Retarget struct {
	Base string    `json:"base"`
	At   time.Time `json:"at"`
}

// IsOpen reports whether the PR is open, or is to be reopened.
func (p *PR) IsOpen() bool { return p.State == forge.Open || p.Reopen }

// Owe raises what the PR is owed.
func (p *PR) Owe(due Due) {
	if due > p.Due {
		p.Due, p.Recheck = due, true
	}
}

// Update takes in what the forge says now.
func (p *PR) Update(now forge.Pull, at time.Time) {
	if p.Base != now.Base {
		// A plan for another base is void. Linking sets it again if a merge was the cause.
		p.SawBase(p.Base)
		p.Due, p.Answer = NotDue, nil
	}
	if p.Base != now.Base || p.State != now.State {
		p.Rejection, p.Reopen = nil, false
	}
	if p.Head != now.Head || !p.Observed {
		p.Rejection, p.HeadSince = nil, at
	}
	if p.Draft && !now.Draft {
		p.ReadiedAt = at
	}
	p.Recheck = p.Recheck || !p.Observed || p.Head != now.Head || p.Differs(now)
	p.Pull = now
}

// Differs reports whether other differs in something that matters to a chain, its head aside.
func (p *PR) Differs(other forge.Pull) bool {
	return p.State != other.State || p.Base != other.Base || p.Branch != other.Branch || p.Draft != other.Draft ||
		p.NativeStack != other.NativeStack || slices.Contains(p.Labels, SkipLabel) != slices.Contains(other.Labels, SkipLabel)
}

// SawBase notes a branch that the PR was aimed at.
func (p *PR) SawBase(branch string) {
	if branch != "" && !slices.Contains(p.PastBases, branch) {
		p.PastBases = append(p.PastBases, branch)
	}
}

// SawHead notes a commit that the forge reported as the PR's head. A branch's
// head will not do: it may have been pushed after the PR was merged.
func (p *PR) SawHead(id string) {
	if id != "" && !p.Fork && !p.OnceHad(id) && !slices.Contains(p.PastHeads, id) {
		p.PastHeads = append(p.PastHeads, id)
	}
}

// SawPush notes the time of a push, unless that is the bot's own restack.
func (p *PR) SawPush(head string, at time.Time) {
	own := p.Moved != nil && p.Moved.To == head || p.Intent != nil && p.Intent.To == head
	if !own && at.After(p.PushedAt) {
		p.PushedAt = at
	}
}

// HadSinceRetarget reports whether it is known to have got a commit only after its last change of base.
func (p *PR) HadSinceRetarget(id string) bool {
	index := func(id string) int { return slices.IndexFunc(p.Had, func(c chain.Commit) bool { return c.ID == id }) }
	retargeted := index(p.RetargetedHead)
	return retargeted >= 0 && index(id) > retargeted
}

// OnceHad reports whether the PR has been seen with a commit.
func (p *PR) OnceHad(id string) bool {
	return slices.ContainsFunc(p.Had, func(c chain.Commit) bool { return c.ID == id })
}

// endedAt is when the PR was merged or closed, or far ahead while it is open.
func (p *PR) endedAt() time.Time {
	switch {
	case p.IsOpen():
		return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	case p.State == forge.Merged:
		return p.MergedAt
	}
	return p.UpdatedAt
}

// overlaps reports whether both PRs were open at some moment.
func (p *PR) overlaps(other *PR) bool {
	return !p.CreatedAt.After(other.endedAt()) && !other.CreatedAt.After(p.endedAt())
}

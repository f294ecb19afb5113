package restack_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

// memory is a forge and a database without a server. A call that it lacks panics.
type memory struct {
	forge.Client

	dir      string
	pulls    []*forge.Pull // by number, from 1
	rules    map[string]forge.BranchRules
	statuses map[string]forge.StatusState // by commit
	comments map[int]string               // by pull request
	graph    []byte
	// revoked takes write access from everyone.
	revoked bool
}

func (m *memory) Info(context.Context) (forge.RepoInfo, error) {
	return forge.RepoInfo{DefaultBranch: "main", CloneURL: m.dir}, nil
}

func (m *memory) Credentials(context.Context, forge.Purpose) (forge.Credentials, error) {
	return forge.Credentials{}, nil
}

func (m *memory) Identity(context.Context) (forge.Identity, error) {
	return forge.Identity{Name: "bot", Email: "bot@example.com"}, nil
}

func (m *memory) Rules(context.Context, string, ...string) (forge.Rules, error) {
	return forge.Rules{Of: func(branch string) forge.BranchRules { return m.rules[branch] }}, nil
}

func (m *memory) CanWrite(context.Context, forge.User) (bool, error) { return !m.revoked, nil }

func (m *memory) Self(context.Context) (forge.User, error) { return forge.User{Login: "bot"}, nil }

func (m *memory) QueuedPull(string) (int, bool) { return 0, false }

func (m *memory) Pull(_ context.Context, number int) (forge.Pull, error) {
	return *m.pulls[number-1], nil
}

func (m *memory) where(match func(*forge.Pull) bool) (pulls []forge.Pull) {
	for _, pull := range m.pulls {
		if match(pull) {
			pulls = append(pulls, *pull)
		}
	}
	return pulls
}

func (m *memory) OpenPulls(context.Context) ([]forge.Pull, error) {
	return m.where(func(p *forge.Pull) bool { return p.State == forge.Open }), nil
}

func (m *memory) PullsFrom(_ context.Context, branch string) ([]forge.Pull, error) {
	return m.where(func(p *forge.Pull) bool { return p.Branch == branch }), nil
}

// pull is the first from a branch.
func (m *memory) pull(branch string) *forge.Pull {
	return m.pulls[slices.IndexFunc(m.pulls, func(p *forge.Pull) bool { return p.Branch == branch })]
}

func (m *memory) Retarget(_ context.Context, number int, base string) error {
	m.pulls[number-1].Base = base
	return nil
}

func (m *memory) SetStatus(_ context.Context, status forge.Status) error {
	m.statuses[status.Commit] = status.State
	return nil
}

// Posted has each chain comment there from the start, so that all writes are edits.
func (m *memory) Posted(context.Context, forge.Conversation, string) (comment.Posted, bool, error) {
	return comment.Posted{ID: 1}, true, nil
}

func (m *memory) SavePosted(context.Context, comment.Posted) error { return nil }

func (m *memory) EditComment(_ context.Context, in forge.Conversation, _ int64, body string) error {
	_, m.comments[in.Pull], _ = strings.Cut(body, "\n")
	return nil
}

func (m *memory) LoadGraph(context.Context) (prs graph.Graph, err error) {
	err = json.Unmarshal(m.graph, &prs)
	return prs, err
}

func (m *memory) SaveGraph(_ context.Context, prs graph.Graph) (err error) {
	m.graph, err = json.Marshal(prs)
	return err
}

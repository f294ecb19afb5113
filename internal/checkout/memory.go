package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

const memoryVersion = 1

// memory is a file under .git that stands in for the server's database. Change it only under the lock.
type memory struct {
	path string

	Version  int              `json:"version"`
	Pulls    json.RawMessage  `json:"pulls,omitempty"`
	Comments []comment.Posted `json:"comments,omitempty"`
	// Stopped has each branch's last run, if that stopped short.
	Stopped map[string]*run.Run `json:"stopped,omitempty"`
	// Gates has each mission's, by its folder.
	Gates map[string]mission.Gate `json:"gates,omitempty"`
	// Texts has what submit last wrote in each pull request, by its address.
	Texts map[string]writtenText `json:"texts,omitempty"`
}

func (c *Checkout) memory() (*memory, error) {
	dir, err := c.stateDir()
	if err != nil {
		return nil, err
	}
	m := &memory{path: filepath.Join(dir, "memory.json"), Version: memoryVersion,
		Stopped: map[string]*run.Run{}, Gates: map[string]mission.Gate{}, Texts: map[string]writtenText{}}
	data, err := os.ReadFile(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, m); m.Version > memoryVersion {
		return nil, fmt.Errorf("%s was written by a newer harness; use that one", m.path)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged; deleting it loses the approvals of plans, and what undo and retry need: %w", m.path, err)
	}
	return m, nil
}

// withMemory holds the lock while it reads the memory and change works on that.
func (c *Checkout) withMemory(ctx context.Context, change func(*memory) error) error {
	unlock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	m, err := c.memory()
	if err != nil {
		return err
	}
	return change(m)
}

func (m *memory) save() error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return renameio.WriteFile(m.path, data, 0o600)
}

func (m *memory) LoadGraph(context.Context) (graph.Graph, error) {
	prs := graph.Graph{}
	if m.Pulls == nil {
		return prs, nil
	}
	return prs, json.Unmarshal(m.Pulls, &prs)
}

func (m *memory) SaveGraph(_ context.Context, prs graph.Graph) (err error) {
	m.Pulls, err = json.Marshal(prs)
	if err != nil {
		return err
	}
	return m.save()
}

func (m *memory) find(in forge.Conversation, key string) int {
	return slices.IndexFunc(m.Comments, func(p comment.Posted) bool { return p.Conversation == in && p.Key == key })
}

// Posted never rules a comment out, since another checkout may have posted it.
func (m *memory) Posted(_ context.Context, in forge.Conversation, key string) (comment.Posted, bool, error) {
	if i := m.find(in, key); i >= 0 {
		return m.Comments[i], true, nil
	}
	return comment.Posted{}, true, nil
}

func (m *memory) SavePosted(_ context.Context, posted comment.Posted) error {
	if i := m.find(posted.Conversation, posted.Key); i >= 0 {
		m.Comments = slices.Delete(m.Comments, i, i+1)
	}
	m.Comments = append(m.Comments, posted)
	return m.save()
}

// addWaiting gives a spec the journal lines of the restacks that were made from here.
func (c *Checkout) addWaiting(ctx context.Context, s *spec.Spec) error {
	m, err := c.memory()
	if err != nil {
		return err
	}
	prs, err := m.LoadGraph(ctx)
	for _, recorded := range s.State().PullRequests {
		if p := prs[recorded.Number]; p != nil {
			err = errors.Join(err, restack.Journal(s, p))
		}
	}
	return err
}

func (c *Checkout) updateGate(ctx context.Context, specPath string, change func(*mission.Gate)) error {
	return c.withMemory(ctx, func(m *memory) error { return m.updateGate(ctx, specPath, change) })
}

func (m *memory) updateGate(_ context.Context, specPath string, change func(*mission.Gate)) error {
	gate := m.Gates[specPath]
	change(&gate)
	m.Gates[specPath] = gate
	return m.save()
}

// admit ties a request for a mission's features to the plan that was approved here, or refuses it.
func (c *Checkout) admit(request *run.Request, s *spec.Spec) error {
	m, err := c.memory()
	if err != nil {
		return err
	}
	return kinds.Admit(request, s, m.Gates[s.Path])
}

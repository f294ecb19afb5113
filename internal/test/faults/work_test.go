//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const twoPhases = "# Tasks\n\n## Phase 1: One\n\n- [ ] T001 First\n\n## Phase 2: Two\n\n- [ ] T002 Second\n"

// team works in one repository, one episode after another, and writes down what must come of it.
type team struct {
	t       *testing.T
	cluster *cluster
	random  *rand.Rand
	ledger
	episodes, merges int
	waitingSince     atomic.Pointer[time.Time]
}

func (m *team) starves() bool {
	since := m.waitingSince.Load()
	return since != nil && time.Since(*since) > time.Minute
}

func (m *team) wait(check func() error) {
	m.waitingSince.Store(new(time.Now()))
	defer m.waitingSince.Store(nil)
	eventually(m.t, check)
}

// newTeam returns once the bot knows the repository, since it ignores commands from before that.
func (c *cluster) newTeam(t *testing.T, number int) *team {
	repo, err := c.forge.CreateRepo(fmt.Sprint("team/shelf", number))
	require.NoError(t, err)
	repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: number%2 == 1})
	m := &team{t: t, cluster: c, random: rand.New(rand.NewPCG(*seed, uint64(number))), ledger: ledger{repo: repo, bot: c.forge.Bot}}
	_, err = repo.Commit(c.writer, standin.Commit{Branch: "main", Message: "start", Files: map[string]string{".agent-harness.yml": "version: 1\n"}})
	require.NoError(t, err)
	repo.Install(c.writer)
	eventually(t, func() error {
		var known int
		return c.database.QueryRowContext(t.Context(), `SELECT 1 FROM repos WHERE name = $1 AND sweep_cursor <> '{}'`, repo.Name()).Scan(&known)
	})
	return m
}

// episode takes the kinds in turn. Teams begin at different ones.
func (m *team) episode(first int) {
	kinds := []func(string){m.mergeAChain, m.runATask, m.landAChain, m.runAStack}
	kinds[(first+m.episodes)%len(kinds)](fmt.Sprintf("%03d-job", m.episodes+1))
	m.episodes++
}

func (m *team) mergeAChain(name string) {
	a, b, c := m.chain(name)
	m.merge(a, b)
	m.dawdle()
	m.commit(c, "", nil) // races with the restack
	// No fault excuses another outcome. The next merge waits for it, since that ends the chain.
	reply := m.answer(m.command(c, "/harness restack"), "**Restack done.**")
	require.Regexp(m.t, "(?s)`"+b.branch+"`: .*`"+c.branch+"`: ", reply)
	m.await(b, c)
	m.merge(b, c)
	m.await(c)
}

func (m *team) landAChain(name string) {
	a, b, c := m.chain(name)
	above := m.open(name+"-d", c, nil)
	m.dawdle()
	m.land(above, a, b, c)
}

func (m *team) runATask(name string) {
	own := m.open(name, nil, specFiles(name))
	child := m.open(name+"-child", own, nil)
	m.run(own, "/harness run T001 --spec "+name)
	own.subjects, own.tasks = append(own.subjects, "T001: First", "Record T001 as completed"), 1
	m.await(own)
	m.merge(own, child)
	m.await(child)
}

func (m *team) runAStack(name string) {
	own := m.open(name, nil, specFiles(name))
	m.run(own, "/harness run all --stack --spec "+name)
	stack := []*pull{own}
	for n, phase := range []struct{ branch, task string }{{"one", "T001: First"}, {"two", "T002: Second"}} {
		p := &pull{branch: fmt.Sprintf("%s--phase-%d-%s", name, n+1, phase.branch), base: stack[n].branch, tasks: 1,
			subjects: []string{phase.task, fmt.Sprintf("Record T00%d as completed", n+1)}}
		all := m.repo.Pulls()
		at := slices.IndexFunc(all, func(found standin.Pull) bool { return found.Branch == p.branch })
		require.NotEqual(m.t, -1, at, "%s has no pull request", p.branch)
		p.number = all[at].Number
		stack, m.pulls = append(stack, p), append(m.pulls, p)
	}
	m.await(stack...)
	m.land(nil, stack...)
}

func specFiles(name string) map[string]string {
	return map[string]string{"specs/" + name + "/tasks.md": twoPhases, "specs/" + name + "/spec.md": "A shelf.\n", "specs/" + name + "/plan.md": "Of pine.\n"}
}

// chain has each branch rewrite one file, so that replaying a commit too many conflicts.
func (m *team) chain(name string) (a, b, c *pull) {
	a = m.open(name+"-a", nil, map[string]string{name: "a\n"})
	m.commit(a, "", map[string]string{name: "a, again\n"})
	b = m.open(name+"-b", a, map[string]string{name: "b\n"})
	return a, b, m.open(name+"-c", b, map[string]string{name: "c\n"})
}

func (m *team) open(branch string, parent *pull, files map[string]string) *pull {
	p := &pull{branch: branch, base: "main"}
	if parent != nil {
		p.base = parent.branch
	}
	m.commit(p, p.base, files)
	var err error
	p.number, err = m.repo.Open(m.cluster.writer, standin.NewPull{Branch: branch, Base: p.base})
	require.NoError(m.t, err)
	m.pulls = append(m.pulls, p)
	return p
}

// commit also adds a file that is named after the commit, by which it is found after any rewrite.
func (m *team) commit(p *pull, from string, files map[string]string) {
	subject := fmt.Sprint(p.branch, ".", len(p.subjects)+1)
	if files == nil {
		files = map[string]string{}
	}
	files[subject] = subject + "\n"
	_, err := m.repo.Commit(m.cluster.writer, standin.Commit{Branch: p.branch, From: from, Message: subject, Files: files})
	require.NoError(m.t, err)
	p.subjects, p.files = append(p.subjects, subject), append(p.files, subject)
}

func (m *team) dawdle() { time.Sleep(upTo(m.random, time.Second)) }

func (m *team) merge(p, child *pull) {
	methods := []standin.Method{standin.Squash, standin.Squash, standin.Rebase, standin.MergeCommit}
	m.dawdle()
	require.NoError(m.t, m.repo.Merge(m.cluster.writer, p.number, methods[m.random.IntN(len(methods))]))
	p.merged, child.base = true, "main"
	m.merges++
}

// land takes a chain from the bottom up, and what stays open above it, if anything does.
func (m *team) land(above *pull, chain ...*pull) {
	m.answer(m.command(chain[len(chain)-1], "/harness land"), "Landed")
	for _, p := range chain {
		p.merged, p.base = true, "main"
	}
	m.merges += len(chain)
	if above != nil {
		above.base = "main"
		m.await(above)
	}
}

// run does as the bot advises when a job has lost two runners, which is the one stop that faults excuse.
func (m *team) run(p *pull, text string) {
	const lostTwice = "two runners in a row stopped answering"
	for !strings.Contains(m.answer(m.command(p, text), "Done", lostTwice), "Done") {
		text = "/harness retry"
	}
}

func (m *team) command(p *pull, text string) command {
	id, err := m.repo.Comment(m.cluster.writer, p.number, text)
	require.NoError(m.t, err)
	m.commands = append(m.commands, command{p.number, id, text})
	return m.commands[len(m.commands)-1]
}

// answer waits until the reply to a command has one of the endings.
func (m *team) answer(c command, endings ...string) (reply string) {
	m.wait(func() error {
		reply = strings.Join(m.replies(c), "\n")
		ended := slices.ContainsFunc(endings, func(ending string) bool { return strings.Contains(reply, ending) })
		return unless(ended, "%s: the reply to %q on #%d is %q", m.repo.Name(), c.text, c.pull, reply)
	})
	return reply
}

// await waits until open pull requests are as they should be. It runs git only when one has changed.
func (m *team) await(pulls ...*pull) {
	type position struct {
		head, base string
		state      forge.PullState
	}
	var seen []position
	var verdict error
	m.wait(func() error {
		var now []position
		for _, p := range pulls {
			found := m.repo.Pull(p.number)
			now = append(now, position{found.Head, found.Base, found.State})
		}
		if !slices.Equal(now, seen) {
			seen, verdict = now, each(pulls, m.rightInChain)
		}
		return verdict
	})
}

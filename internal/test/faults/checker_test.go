//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// These tests do by hand what a faulty bot would, to show that each check can fail.

func TestTheChecksOfARepositoryCanFail(t *testing.T) {
	reply := func(m *team, c command, text string) error {
		_, err := m.repo.Comment(m.bot, c.pull, fmt.Sprintf("<!-- harness:reply-%d-%d -->\n%s", c.pull, c.id, text))
		return err
	}
	commit := func(m *team, c standin.Commit) error {
		_, err := m.repo.Commit(m.cluster.writer, c)
		return err
	}
	for want, damage := range map[string]func(m *team, child *pull) error{
		"has not one final reply, but []": func(m *team, child *pull) error { return m.repo.DeleteComment(m.repo.Comments(child.number)[1].ID) },
		"is delayed": func(m *team, child *pull) error {
			return reply(m, m.command(child, "/harness help"), "This is delayed")
		},
		"twice":                  func(m *team, _ *pull) error { return reply(m, m.commands[0], "Done") },
		"on main, and should be": func(m *team, child *pull) error { return m.repo.Retarget(m.bot, child.number, "main") },
		"shows the commits": func(m *team, child *pull) error {
			return commit(m, standin.Commit{Branch: child.branch, Message: "child.1", Files: map[string]string{"again": "x"}})
		},
		"the commit child.1 is gone": func(m *team, child *pull) error {
			return commit(m, standin.Commit{Branch: child.branch, From: child.base, Message: "child.1", Files: map[string]string{"other": "x"}})
		},
		"the work of 1 tasks": func(m *team, _ *pull) error {
			return commit(m, standin.Commit{Branch: "main", Message: "again", Files: map[string]string{"work-1": "x"}})
		},
		"a pull request too many": func(m *team, child *pull) error {
			_, err := m.repo.Open(m.bot, standin.NewPull{Branch: child.branch})
			return err
		},
	} {
		t.Run(want, func(t *testing.T) {
			f, err := standin.Start(standin.Options{Kind: standin.GitHub, Dir: t.TempDir()})
			require.NoError(t, err)
			defer f.Close()
			m := &team{t: t, cluster: &cluster{writer: f.AddUser("writer", standin.Writer)}, ledger: ledger{bot: f.Bot}}
			m.repo, err = f.CreateRepo("team/shelf")
			require.NoError(t, err)
			m.commit(&pull{branch: "main"}, "", nil)
			child := m.open("child", m.open("parent", nil, nil), nil)
			require.NoError(t, reply(m, m.command(child, "/harness restack"), "Done"))
			require.NoError(t, m.check())

			require.NoError(t, damage(m, child))
			require.ErrorContains(t, m.check(), want)
		})
	}
}

func TestTheCheckForLeftoversCanFail(t *testing.T) {
	c := &cluster{t: t, dir: t.TempDir()}
	c.runners = []*process{c.newProcess("runner1", "runner", nil)}
	require.NoError(t, c.nothingIsLeft())

	sleep := exec.CommandContext(t.Context(), "sleep", "3600")
	sleep.Dir = filepath.Join(c.runners[0].data, "runner", "jobs", "one")
	require.NoError(t, os.MkdirAll(sleep.Dir, 0o700))
	require.NoError(t, sleep.Start())
	t.Cleanup(func() { _ = sleep.Wait() })
	require.ErrorContains(t, c.nothingIsLeft(), "jobs/one")
	require.ErrorContains(t, c.nothingIsLeft(), fmt.Sprint("processes are left: map[", sleep.Process.Pid))
}

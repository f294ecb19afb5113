//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// ledger is what must be true of a repository in the end.
type ledger struct {
	repo     *standin.Repo
	bot      *standin.User
	pulls    []*pull
	commands []command
}

type pull struct {
	number       int
	branch, base string
	merged       bool
	subjects     []string // of its own commits, oldest first
	files        []string // one for each commit of a person
	tasks        int      // each leaves one file
}

type command struct {
	pull int
	id   int64
	text string
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func each[T any](items []T, check func(T) error) (err error) {
	for _, item := range items {
		err = errors.Join(err, check(item))
	}
	return err
}

func (l *ledger) check() error {
	return errors.Join(each(l.commands, l.answeredOnce), each(l.pulls, l.rightInChain), l.workIsKept(), l.nothingIsDoubled())
}

func (l *ledger) git(args ...string) ([]string, error) {
	cmd := exec.CommandContext(context.Background(), "git", append([]string{"--git-dir", l.repo.Path}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), err
}

func (l *ledger) replies(c command) (bodies []string) {
	for _, comment := range l.repo.Comments(c.pull) {
		if comment.Author == l.bot && strings.HasPrefix(comment.Body, fmt.Sprintf("<!-- harness:reply-%d-%d -->", c.pull, c.id)) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func (l *ledger) answeredOnce(c command) error {
	replies := l.replies(c)
	return unless(len(replies) == 1 && !strings.Contains(replies[0], "is delayed"), "%s: %q on #%d has not one final reply, but %q", l.repo.Name(), c.text, c.pull, replies)
}

// rightInChain looks at a pull request as a reviewer does.
func (l *ledger) rightInChain(p *pull) error {
	found, state := l.repo.Pull(p.number), forge.Open
	if p.merged {
		state = forge.Merged
	}
	if found.State != state || found.Base != p.base {
		return fmt.Errorf("%s: %s is %v on %s, and should be %v on %s", l.repo.Name(), p.branch, found.State, found.Base, state, p.base)
	}
	if p.merged {
		return nil
	}
	subjects, err := l.git("log", "--reverse", "--topo-order", "--format=%s", p.base+".."+p.branch, "--")
	return errors.Join(err, unless(slices.Equal(subjects, p.subjects), "%s: %s shows the commits %q, and should show %q", l.repo.Name(), p.branch, subjects, p.subjects))
}

// workIsKept finds each person's commit where it belongs, and the work of each task once.
func (l *ledger) workIsKept() error {
	trunk, err := l.git("ls-tree", "--name-only", "main")
	tasks := 0
	err = errors.Join(err, each(l.pulls, func(p *pull) (err error) {
		files := trunk
		if p.merged {
			tasks += p.tasks
		} else {
			files, err = l.git("ls-tree", "--name-only", p.branch)
		}
		if err != nil {
			return err
		}
		return each(p.files, func(file string) error {
			return unless(slices.Contains(files, file), "%s: the commit %s is gone", l.repo.Name(), file)
		})
	}))
	done := slices.DeleteFunc(trunk, func(file string) bool { return !strings.HasPrefix(file, "work-") })
	return errors.Join(err, unless(len(done) == tasks, "%s: main has the work of %d tasks, and should have that of %d", l.repo.Name(), len(done), tasks))
}

func (l *ledger) nothingIsDoubled() error {
	return each(l.repo.Pulls(), func(found standin.Pull) error {
		expected := slices.ContainsFunc(l.pulls, func(p *pull) bool { return p.number == found.Number })
		seen := map[string]bool{}
		return errors.Join(unless(expected, "%s: #%d, of %s, is a pull request too many", l.repo.Name(), found.Number, found.Branch),
			each(l.repo.Comments(found.Number), func(c standin.Comment) error {
				marker, _, _ := strings.Cut(c.Body, "\n")
				doubled := c.Author == l.bot && seen[marker]
				seen[marker] = true
				return unless(!doubled, "%s: #%d has the comment %s twice", l.repo.Name(), found.Number, marker)
			}))
	})
}

// nothingIsLeft looks while the servers and runners still run, so that their exit tidies nothing.
func (c *cluster) nothingIsLeft() error {
	var files []string
	for _, pattern := range []string{"runner/jobs/*", "runner/outgoing/*", "runner/trash/*", "bundles/*", "mirrors/*/worktrees/*", "runner/mirrors/*/worktrees/*"} {
		found, _ := filepath.Glob(filepath.Join(c.dir, "*", pattern))
		files = append(files, found...)
	}
	strays := c.strays()
	return errors.Join(unless(files == nil, "files are left: %q", files), unless(len(strays) == 0, "processes are left: %v", strays))
}

// strays are the processes that work in the cluster's folder, other than its servers and runners.
func (c *cluster) strays() map[int]string {
	strays := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || slices.ContainsFunc(c.processes(), func(p *process) bool { return p.pid() == pid }) {
			continue
		}
		folder, _ := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd"))
		if slices.ContainsFunc(c.processes(), func(p *process) bool { return strings.HasPrefix(folder+"/", p.data+"/") }) {
			line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
			strays[pid] = strings.ReplaceAll(string(line), "\x00", " ")
		}
	}
	return strays
}

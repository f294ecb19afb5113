package demo

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const pantryTasks = "specs/001-pantry/tasks.md"

var pantryTrunk = standin.Commit{Branch: standin.DefaultBranch, Message: "Plan the pantry", Files: map[string]string{
	".agent-harness.yml":       "version: 1\nrun:\n  verify: grep -q jam stock.txt\n",
	"specs/001-pantry/spec.md": "# Pantry\n\nA pantry knows what it has, and what to buy.\n",
	"specs/001-pantry/plan.md": "# Plan\n\nOne small shell script for each feature.\n",
	pantryTasks: `# Tasks: Pantry

## Phase 1: Stock

- [ ] T001 Record the stock
- [ ] T002 Look an item up

## Phase 2: Shopping

- [ ] T003 List what has run out
`,
}}

var pantryRules = []scripted.Rule{
	scripted.On("# Task T001: Record the stock", scripted.Write("stock.txt", "jam 2\ntea 0\n")),
	scripted.On("# Task T002: Look an item up", scripted.Write("find.sh", "grep \"^$1 \" stock.txt\n")),
	scripted.On("# Task T003: List what has run out", scripted.Write("buy.sh", "sed -n 's/ 0$//p' stock.txt\n")),
}

func (s *show) makeStack(ctx context.Context) error {
	s.say("\n== 7. On an issue of a new repository, the writer comments '/harness run all --stack'")
	issue, err := s.startStack(ctx, "team/pantry", pantryTrunk, "Build the pantry", "/harness run all --stack")
	if err != nil {
		return err
	}
	s.say("\nThe bot's comment on the issue:\n")
	s.indent(s.lastComment(issue).Body)
	pulls := s.repo.Pulls()
	if len(pulls) != 2 || !pulls[1].Draft {
		return errors.New("the run did not open a pull request and a draft on top of it")
	}
	s.say("\nPull request %d is a draft, with this description:\n", pulls[1].Number)
	s.indent(pulls[1].Body)
	return nil
}

func (s *show) landStack(ctx context.Context) error {
	top := s.repo.Pulls()[1].Number
	s.say("\n== 8. The writer comments '/harness land' on pull request %d", top)
	if err := s.comment(top, "/harness land"); err != nil {
		return err
	}
	for s.repo.Pull(top).State != forge.Merged && ctx.Err() == nil { // a landing that waits leaves the server idle
		time.Sleep(10 * time.Millisecond)
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	s.quoteLast(top)
	list, err := s.readFile(ctx, s.repo.Head(standin.DefaultBranch), pantryTasks)
	if err == nil && strings.Contains(list, "[ ]") {
		err = errors.New("the trunk has a task that is not ticked")
	}
	s.say("\nThe task list on %s:\n", standin.DefaultBranch)
	s.indent(list)
	return errors.Join(err, s.graph(ctx, "at the end"))
}

// startStack gives a command on an issue of a new repository that squashes and deletes what it merges.
func (s *show) startStack(ctx context.Context, repo string, trunk standin.Commit, title, command string) (forge.Conversation, error) {
	if err := s.createRepo(ctx, repo, trunk); err != nil {
		return forge.Conversation{}, err
	}
	s.repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true})
	issue := forge.Conversation{Issue: s.repo.OpenIssue(s.writer, title, "")}
	_, err := s.repo.CommentIn(s.writer, issue, command)
	return issue, s.settle(ctx, err)
}

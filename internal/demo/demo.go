// Package demo shows the real server at work, against a stand-in forge and a scripted agent.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// timeout ends a demo that is stuck.
const timeout = 2 * time.Minute

type show struct {
	out   io.Writer
	forge *standin.Forge
	repo  *standin.Repo
	// git reads repo.
	git    *git.Repo
	writer *standin.User
	server *app.Server
	pulls  []int
}

// Run plays the demo. agent is the command that becomes the scripted agent when given a script's path.
// With an address in serveAt, the server listens there and stays up until ctx ends.
func Run(ctx context.Context, out io.Writer, kind forge.Kind, agent []string, serveAt string) (err error) {
	dir, err := os.MkdirTemp("", "harness-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	s := &show{out: out}
	s.forge, err = standin.Start(standin.Options{Kind: kind, Dir: filepath.Join(dir, "forge"), App: kind == standin.GitHub})
	if err != nil {
		return err
	}
	defer s.forge.Close()
	s.writer = s.forge.AddUser("writer", standin.Writer)
	script := filepath.Join(dir, "script.json")
	if err := scripted.New(slices.Concat(greeterRules, pantryRules, kettleRules, agentScript.Rules)...).Save(script); err != nil {
		return err
	}
	settings := Settings(s.forge, filepath.Join(dir, "data"))
	settings.Runner.AgentCommand = map[string]string{"claude": shellquote.Join(append(agent, script)...)}
	settings.Listen, settings.AdminToken = cmp.Or(serveAt, settings.Listen), rand.Text()
	serving, stop := context.WithCancel(zerolog.New(os.Stderr).Level(zerolog.ErrorLevel).WithContext(ctx))
	defer stop()
	ctx, cancel := context.WithTimeout(serving, timeout)
	defer cancel()
	s.server, err = app.Start(serving, settings)
	if err != nil {
		return err
	}
	defer func() { stop(); err = errors.Join(err, s.server.Wait()) }()
	s.forge.Hooks.SendTo(s.server.URL + "/webhooks/" + string(kind))

	s.say("This is the real harness server. The forge (%s) is a stand-in, and so is the agent,\nwhich follows a script. All of it runs on this machine, in a folder that is then removed.", kind)
	for _, act := range []func(context.Context) error{s.handOverIssue, s.talkInThread, s.openChain, s.runTask, s.mergeFirst, s.makeStack, s.landStack, s.watchStack} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	if serveAt == "" {
		s.say("\nTo click through its pages, run 'harness demo --serve'. To put the bot on a real repository, run 'harness serve'.")
		return nil
	}
	err = s.fillPages(serving, settings.AdminToken)
	if err == nil {
		<-serving.Done()
	}
	return err
}

func (s *show) openChain(ctx context.Context) error {
	s.say("\n== 4. In another repository, the writer opens a chain of three pull requests\n")
	if err := s.createRepo(ctx, "team/shelf", trunk); err != nil {
		return err
	}
	pulls, err := s.openPulls(chain)
	if err != nil {
		return err
	}
	for _, commit := range chain {
		s.pulls = append(s.pulls, pulls[commit.Branch])
		s.say("  %d: %s, aimed at %s", pulls[commit.Branch], commit.Branch, commit.From)
	}
	return s.settle(ctx)
}

func (s *show) runTask(ctx context.Context) error {
	pull := s.pulls[1]
	s.say("\n== 5. The writer comments '/harness run T003' on pull request %d", pull)
	if err := s.settle(ctx, s.comment(pull, "/harness run T003")); err != nil {
		return err
	}
	s.quoteLast(pull)
	list, err := s.readFile(ctx, s.repo.Pull(pull).Head, specFolder+"/tasks.md")
	if err == nil && !strings.Contains(list, "[x] T003") {
		err = errors.New("the run did not tick T003")
	}
	return err
}

func (s *show) mergeFirst(ctx context.Context) error {
	s.say("\n== 6. Pull request %d is squash-merged", s.pulls[0])
	if err := s.graph(ctx, "before"); err != nil {
		return err
	}
	if err := s.settle(ctx, s.repo.Merge(s.writer, s.pulls[0], standin.Squash)); err != nil {
		return err
	}
	if err := s.repo.PressDelete(s.writer, s.pulls[0]); err != nil {
		return err
	}
	for _, pull := range s.pulls[1:] {
		s.quote(pull, s.repo.Comments(pull)[0])
	}
	defer s.git.Close()
	restacked, err := s.git.Holds(ctx, s.repo.Pull(s.pulls[2]).Head, s.repo.Head(standin.DefaultBranch))
	if err == nil && !restacked {
		err = errors.New("the chain was not restacked")
	}
	return errors.Join(err, s.graph(ctx, "after"))
}

func (s *show) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

func (s *show) quote(pull int, c standin.Comment) {
	s.say("\nThe bot's comment on pull request %d:\n", pull)
	s.indent(c.Body)
}

func (s *show) quoteLast(pull int) { s.quote(pull, s.lastComment(forge.Conversation{Pull: pull})) }

func (s *show) lastComment(in forge.Conversation) standin.Comment {
	comments := s.repo.CommentsIn(in)
	return comments[len(comments)-1]
}

var marker = regexp.MustCompile(`<!-- harness:.*? -->`)

func (s *show) indent(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(marker.ReplaceAllString(text, "")), "\n") {
		s.say("%s", strings.TrimRight("  │ "+line, " "))
	}
}

func (s *show) graph(ctx context.Context, when string) error {
	graph, err := s.git.Graph(ctx)
	s.say("\nThe commit graph %s:\n\n  %s", when, strings.ReplaceAll(graph, "\n", "\n  "))
	return err
}

// createRepo makes the repository in which the next acts play.
func (s *show) createRepo(ctx context.Context, name string, trunk standin.Commit) (err error) {
	s.repo, err = s.forge.CreateRepo(name)
	if err == nil {
		_, err = s.repo.Commit(s.writer, trunk)
	}
	if err == nil {
		s.git, err = git.OpenMirror(ctx, s.repo.Path)
	}
	return err
}

// openPulls opens a pull request for each commit, and returns their numbers by branch.
func (s *show) openPulls(commits []standin.Commit) (numbers map[string]int, err error) {
	numbers = map[string]int{}
	for _, commit := range commits {
		if _, err := s.repo.Commit(s.writer, commit); err != nil {
			return nil, err
		}
		numbers[commit.Branch], err = s.repo.Open(s.writer, standin.NewPull{Branch: commit.Branch, Base: commit.From})
		if err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func (s *show) comment(pull int, text string) error {
	_, err := s.repo.Comment(s.writer, pull, text)
	return err
}

// settle takes the errors of what the writer has just done, and without any waits for the bot.
func (s *show) settle(ctx context.Context, acted ...error) error {
	if err := errors.Join(acted...); err != nil {
		return err
	}
	return Settle(ctx, s.forge, s.server)
}

func (s *show) readFile(ctx context.Context, commit, name string) (string, error) {
	defer s.git.Close()
	data, err := fs.ReadFile(s.git.FS(ctx, commit), name)
	return string(data), err
}

package demo

import (
	"context"
	"errors"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const (
	greeterIssue = "Greet people by name"
	// The agent's script knows each run by these words.
	wantFriend = `say "friend" here, not "world"`
	askDefault = "what happens if the name is empty?"
)

var greeterTrunk = standin.Commit{Branch: standin.DefaultBranch, Message: "Say hello", Files: map[string]string{
	".agent-harness.yml": "version: 1\nrun:\n  verify: sh greet.sh Ada | grep -q Ada\n",
	"greet.sh":           "echo \"Hello, world\"\n",
}}

// greeterRules has the latest request first, since a prompt tells of earlier ones too.
var greeterRules = []scripted.Rule{
	scripted.On(askDefault, scripted.Run("sh greet.sh ''"),
		scripted.Say("It prints `Hello, friend`. In `greet.sh:1`, the colon of `${1:-friend}` makes an empty name count as a missing one.")),
	scripted.On(wantFriend, scripted.Write("greet.sh", "echo \"Hello, ${1:-friend}\"\n"), scripted.Say("With no name, it now greets a friend.\n\nCommit: Greet a friend by default")),
	scripted.On(greeterIssue, scripted.Write("greet.sh", "echo \"Hello, ${1:-world}\"\n"),
		scripted.Say("`greet.sh` now takes a name as its first argument. With none, it greets the world as before.")),
}

func (s *show) handOverIssue(ctx context.Context) error {
	s.say("\n== 1. A writer gives the issue '%s' the label 'harness'", greeterIssue)
	if err := s.createRepo(ctx, "team/greeter", greeterTrunk); err != nil {
		return err
	}
	issue := s.repo.OpenIssue(s.writer, greeterIssue, "`sh greet.sh Ada` should greet Ada.")
	if err := s.settle(ctx, s.repo.LabelIssue(s.writer, issue, "harness")); err != nil {
		return err
	}
	pulls := s.repo.Pulls()
	if len(pulls) != 1 || !strings.Contains(pulls[0].Body, forge.CloseIssue(issue)) {
		return errors.New("the bot did not open one pull request that closes the issue")
	}
	s.say("\nThe bot opens pull request %d, '%s':\n", pulls[0].Number, pulls[0].Title)
	s.indent(pulls[0].Body)
	return nil
}

func (s *show) talkInThread(ctx context.Context) error {
	pull := s.repo.Pulls()[0]
	mention := "@" + strings.TrimSuffix(s.forge.Bot.Login, "[bot]") + " "
	showReply := func(acted error) error {
		if err := s.settle(ctx, acted); err != nil {
			return err
		}
		comments := s.repo.Threads(pull.Number)[0].Comments
		s.say("\nThe bot's reply in the thread:\n")
		s.indent(comments[len(comments)-1].Body)
		return nil
	}

	s.say("\n== 2. On line 1 of greet.sh, the writer comments '%s'", mention+wantFriend)
	thread, err := s.repo.StartThread(s.writer, pull.Number, "greet.sh", 1, mention+wantFriend)
	if err := showReply(err); err != nil {
		return err
	}
	changed := s.repo.Head(pull.Branch)

	s.say("\n== 3. The writer goes on: '%s'", mention+askDefault)
	if err := showReply(s.repo.Reply(s.writer, pull.Number, thread, mention+askDefault)); err != nil {
		return err
	}
	if changed == pull.Head || changed != s.repo.Head(pull.Branch) {
		return errors.New("the request was to be pushed, and the question only answered")
	}
	return nil
}

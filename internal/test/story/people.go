package story

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// Configure commits the repository's settings to main.
func (s *Story) Configure(settings string) {
	s.OnMain("configure", config.RepoFile, "version: 1\n"+settings)
}

// OnMain is someone else's work, which lands on main.
func (s *Story) OnMain(subject string, files ...string) {
	s.T.Helper()
	s.Git("fetch", "--quiet")
	s.Git("switch", "--quiet", "--force-create", "main", "origin/main")
	s.Commit(subject, files...)
	s.Push("main")
}

func (s *Story) Open(branch, base string) { s.T.Helper(); s.OpenAs(s.Writer, branch, base) }

func (s *Story) OpenAs(author *standin.User, branch, base string) {
	s.T.Helper()
	s.Start()
	s.Push(branch)
	s.openPushed(author, branch, base)
}

func (s *Story) openPushed(author *standin.User, branch, base string) {
	s.T.Helper()
	number, err := s.Repo.Open(author, standin.NewPull{Branch: branch, Base: base})
	s.Must(err)
	s.Pulls[branch] = number
}

// Grow makes a branch on base with two commits, and opens its pull request. For B these are b1 and b2, each with a file of its own.
func (s *Story) Grow(branch, base string) { s.T.Helper(); s.growLine(base, branch) }

// Chain is main ← A ← B ← C.
func (s *Story) Chain() {
	s.T.Helper()
	s.growLine("main", "A", "B", "C")
	s.Settle()
}

// growLine grows each branch on the one before. Most stories begin so, and it starts as few processes as it can.
func (s *Story) growLine(base string, branches ...string) {
	s.T.Helper()
	var script strings.Builder
	from := base + "^0"
	for _, branch := range branches {
		fmt.Fprintf(&script, "reset refs/heads/%s\nfrom %s\n", branch, from)
		for _, n := range []string{"1", "2"} {
			name := strings.ToLower(branch) + n
			text := fmt.Sprintf("data %d\n%s\n", len(name)+1, name)
			fmt.Fprintf(&script, "commit refs/heads/%s\nauthor writer <writer@example.com> %s\ncommitter writer <writer@example.com> %d +0000\n%sM 644 inline %s\n%[4]s",
				branch, s.AuthorDate, time.Now().Unix(), text, name)
		}
		from = "refs/heads/" + branch
	}
	s.Feed(script.String(), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
	s.On(branches[len(branches)-1])
	s.Start()
	s.Push(branches...)
	for _, branch := range branches {
		s.openPushed(s.Writer, branch, base)
		base = branch
	}
}

func (s *Story) Merge(branch string, method standin.Method) {
	s.T.Helper()
	s.Must(s.Repo.Merge(s.Writer, s.Pulls[branch], method))
}

func (s *Story) Squash(branch string) {
	s.T.Helper()
	s.Merge(branch, standin.Squash)
	s.Settle()
}

// ReportCI sets the status "ci" on the head of a branch.
func (s *Story) ReportCI(branch string, state forge.StatusState) {
	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head(branch), Name: "ci", State: state})
}

func (s *Story) Pull(branch string) standin.Pull { return s.Repo.Pull(s.Pulls[branch]) }

// conversation takes the branch of a pull request, or the name of an issue.
func (s *Story) conversation(name string) forge.Conversation {
	return forge.Conversation{Pull: s.Pulls[name], Issue: s.Issues[name]}
}

func (s *Story) Comment(branch, body string) { s.T.Helper(); s.CommentAs(s.Writer, branch, body) }

func (s *Story) CommentAs(author *standin.User, branch, body string) int64 {
	s.T.Helper()
	id, err := s.Repo.CommentIn(author, s.conversation(branch), body)
	s.Must(err)
	return id
}

// Say gives a command, and returns the one comment that answers it.
func (s *Story) Say(branch, body string) string { s.T.Helper(); return s.SayAs(s.Writer, branch, body) }

func (s *Story) SayAs(author *standin.User, branch, body string) string {
	s.T.Helper()
	before := len(s.Replies(branch))
	s.CommentAs(author, branch, body)
	s.Settle()
	require.Len(s.T, s.Replies(branch), before+1)
	return s.Replies(branch)[before]
}

var replyMarker = regexp.MustCompile(`^<!-- harness:reply-(?:issue)?\d+-[a-z]*(\d+)`)

// place puts a reply where its command is. A run's comes at the end of a pass, so
// that of a later command overtakes it whenever the bot is slow enough to get both at once.
func place(c standin.Comment) int64 {
	if marker := replyMarker.FindStringSubmatch(c.Body); marker != nil {
		command, _ := strconv.ParseInt(marker[1], 10, 64)
		return command
	}
	return c.ID
}

func (s *Story) BotComments(branch, key string) (bodies []string) {
	comments := s.Repo.CommentsIn(s.conversation(branch))
	slices.SortStableFunc(comments, func(a, b standin.Comment) int { return cmp.Compare(place(a), place(b)) })
	for _, c := range comments {
		if c.Author == s.Forge.Bot && strings.HasPrefix(c.Body, "<!-- harness:"+key) {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

// Replies are in the order of their commands.
func (s *Story) Replies(branch string) []string { return s.BotComments(branch, "reply") }

func (s *Story) ChainComment(branch string) string {
	s.T.Helper()
	comments := s.BotComments(branch, "chain")
	require.Len(s.T, comments, 1, "the chain comments of %s", branch)
	return comments[0]
}

// Status is that of the chain. GitLab gets none, so its chain comment must tell.
func (s *Story) Status(branch string) forge.StatusState {
	s.T.Helper()
	if !s.Is(standin.GitLab) {
		return s.Repo.Status(s.Repo.Head(branch), "harness/chain").State
	}
	require.Empty(s.T, s.Repo.Status(s.Repo.Head(branch), "harness/chain"))
	switch comment := s.ChainComment(branch); {
	case strings.Contains(comment, "⏳ **Not ready to merge:**"):
		return forge.Pending
	case strings.Contains(comment, "❌ **Not ready to merge:**"):
		return forge.Failure
	}
	return forge.Success
}

func (s *Story) Heads(branches ...string) []string {
	return slicesx.Map(branches, s.Repo.Head)
}

// OnForge runs git in the forge's own repository.
func (s *Story) OnForge(args ...string) string {
	s.T.Helper()
	return s.Git(append([]string{"--git-dir", s.Repo.Path}, args...)...)
}

func (s *Story) File(branch, path string) string {
	s.T.Helper()
	return s.OnForge("show", branch+":"+path)
}

func (s *Story) Files(branch string) []string {
	s.T.Helper()
	return Lines(s.OnForge("ls-tree", "-r", "--name-only", branch))
}

func Lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// Shows checks a pull request as a reviewer sees it: open, aimed at base, with just these commits.
func (s *Story) Shows(branch, base string, subjects ...string) {
	s.T.Helper()
	require.Equal(s.T, forge.Open, s.Pull(branch).State, "the state of %s", branch)
	require.Equal(s.T, base, s.Pull(branch).Base, "the base of %s", branch)
	require.Equal(s.T, subjects, Lines(s.OnForge("log", "--reverse", "--topo-order", "--format=%s", base+".."+branch, "--")), "the commits of %s", branch)
}

func (s *Story) Says(text string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		require.Contains(s.T, text, part)
	}
}

// Mention addresses the bot.
func (s *Story) Mention() string { return "@" + strings.TrimSuffix(s.Forge.Bot.Login, "[bot]") }

package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const sectionGap = "\n\n"

// Text is the whole context, for a person to hand to an agent.
func (c *AgentContext) Text() string {
	parts := slicesx.Map(c.Current, func(task Assignment) string { return task.Prompt })
	return strings.Join(append(parts, c.Shared()), sectionGap)
}

// Shared is the text that follows each task's prompt.
func (c *AgentContext) Shared() string {
	text := strings.Join(c.sections, sectionGap)
	if len(c.Omitted) == 0 {
		return text + "\n"
	}
	note := sectionGap + "# Left out\n\nThese did not fit, or are not text. Open the files that you need.\n"
	for i, name := range c.Omitted {
		more := fmt.Sprintf("\n- and %d more", len(c.Omitted)-i)
		if len(note)+len("\n- "+name)+len(more)+1 > c.reserve {
			note += more
			break
		}
		note += "\n- " + name
	}
	return text + note + "\n"
}

// prompt asks for one task, in at most limit bytes.
func (s *Spec) prompt(id string, limit int) (string, error) {
	i, err := s.find(id)
	if err != nil {
		return "", err
	}
	if s.mission != nil {
		return s.featurePrompt(i, limit), nil
	}
	task := s.list.Tasks[i]
	quote := func(text string, limit int) string {
		return excerpt.Quoted(excerpt.Start(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), limit))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Task %s: %s\n\n", task.ID, excerpt.Start(task.Title, 200))
	fmt.Fprintf(&text, "Do this task, from line %d of %s, and no other. Leave that file and the %s folder as they are: the harness records progress.\n\n",
		task.Line, s.list.File, ProgressDir)
	text.WriteString(quote(task.Text, limit/2))
	if background := strings.TrimSpace(task.PhaseTitle + "\n\n" + s.list.Background(i)); background != "" {
		text.WriteString("\n\nIt stands under:\n\n" + quote(background, limit/8))
	}
	if reason := s.entries[i].BlockedReason; reason != "" {
		text.WriteString("\n\nThe last attempt was blocked:\n\n" + quote(reason, limit/8))
	}
	return excerpt.Start(text.String(), limit), nil
}

func oneLine(text string) string {
	return excerpt.Start(excerpt.OneLine(text), 200)
}

func (b *builder) addProgress(summary Summary) {
	var text strings.Builder
	fmt.Fprintf(&text, "# Progress of %s\n\n%s.", summary.Spec.Path, summary.Headline)
	for _, task := range summary.InProgress {
		fmt.Fprintf(&text, "\n- In progress: %s %s", task.ID, oneLine(task.Title))
	}
	for _, task := range summary.Blockers {
		fmt.Fprintf(&text, "\n- Blocked: %s %s (%s)", task.ID, oneLine(task.Title), oneLine(task.BlockedReason))
	}
	for _, op := range summary.OpenOps {
		fmt.Fprintf(&text, "\n- Operation not finished: %s %s", op.Data.Type(), oneLine(op.ID))
	}
	if b.add(summary.Spec.File(StateFile), text.String()) {
		b.context.Progress.PendingOps = summary.OpenOps
	}
}

func (b *builder) addGit(git GitContext) {
	git.RecentCommits = append([]Commit{}, git.RecentCommits[:min(len(git.RecentCommits), RecentCommits)]...)
	git.Status = excerpt.Start(strings.TrimRight(git.Status, "\n"), min(maxStatusBytes, b.bytesLeft/4))
	var text strings.Builder
	fmt.Fprintf(&text, "# Git\n\nBranch: %s\n\nRecent commits, newest first:", git.Branch)
	for _, commit := range git.RecentCommits {
		fmt.Fprintf(&text, "\n- %.10s %s (%s, %s)", commit.ID, oneLine(commit.Subject), oneLine(commit.Author), commit.Date.UTC().Format(time.DateOnly))
	}
	if git.Status == "" {
		text.WriteString("\n\nThere are no uncommitted changes.")
	} else {
		text.WriteString("\n\nUncommitted changes:\n\n" + excerpt.Quoted(git.Status))
	}
	if b.add("the recent commits", text.String()) {
		b.context.Git = git
	}
}

func (b *builder) addPulls(pulls []PullSummary) {
	open := slicesx.Filter(pulls, PullSummary.isOpen)
	if len(open) == 0 {
		return
	}
	var text strings.Builder
	text.WriteString("# Open pull requests\n")
	for _, pull := range open {
		fmt.Fprintf(&text, "\n- %s %s (%s into %s)", pull.Link, oneLine(pull.Title), pull.Branch, pull.BaseBranch)
		if pull.Review != "" {
			text.WriteString(", " + string(pull.Review))
		}
	}
	if b.add("the open pull requests", text.String()) {
		b.context.VCS.OpenPRs = open
	}
}

// addComments keeps the newest that fit in an eighth of the budget.
func (b *builder) addComments(all []forge.Comment) {
	all = slices.SortedStableFunc(slices.Values(all), func(x, y forge.Comment) int { return x.CreatedAt.Compare(y.CreatedAt) })
	share := min(b.budget/8, b.bytesLeft/2)
	var kept []Comment
	text := ""
	for _, posted := range slices.Backward(all) {
		comment := Comment{posted.Pull, posted.Author.Login, posted.CreatedAt.UTC(), excerpt.Start(strings.TrimSpace(posted.Body), maxCommentBytes)}
		entry := fmt.Sprintf("\n\n%s on %s, %s:\n\n%s", comment.Author, placeOf(posted), comment.CreatedAt.Format(time.DateOnly), excerpt.Quoted(comment.Body))
		if len(kept) == maxComments || len(entry)+len(text) > share {
			b.context.Omitted = append(b.context.Omitted, fmt.Sprintf("older comments (%d)", len(all)-len(kept)))
			break
		}
		kept, text = slices.Insert(kept, 0, comment), entry+text
	}
	if kept != nil && b.add("the comments", "# Recent comments, oldest first"+text) {
		b.context.VCS.Comments = kept
	}
}

func placeOf(c forge.Comment) string {
	switch {
	case c.Lines.Last != 0:
		return fmt.Sprintf("%s, at %s:%d", c.Name(), oneLine(c.Lines.Path), c.Lines.Last)
	case c.Lines.Path != "":
		return c.Name() + ", at " + oneLine(c.Lines.Path)
	}
	return c.Name()
}

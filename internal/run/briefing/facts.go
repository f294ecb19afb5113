package briefing

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
)

const (
	// recentComments is how many of a conversation's readable comments an agent is told of.
	recentComments = 20
	// maxAuthors ends the search for them, since each author costs a request.
	maxAuthors = 100
	// maxLinks is how many of a pull request's references are followed.
	maxLinks = 3
)

// Facts are what the forge and the records tell of a run's surroundings. They hold only words that an agent may read.
type Facts struct {
	// Openings begin with those of the run's own conversations, and go on with the linked issues.
	Openings []Opening
	Comments []forge.Comment
	// Base is the branch that the first of its own pull requests is aimed at.
	Base string
	// Pulls are the spec's open pull requests.
	Pulls []spec.ForgePull
	// Runs are the runs of its own conversations, oldest first.
	Runs []*run.Run
	// Uploads is nil where there is no forge.
	Uploads func(forge.Conversation) forge.Download
}

// Opening is the title and text of a pull request or an issue.
type Opening struct {
	forge.Conversation
	Title, Text string
	// Withheld is set if a stranger wrote them, and nobody has vouched for them.
	Withheld bool
}

// Reader is what a Source asks of a forge.
type Reader interface {
	Permissions
	Self(ctx context.Context) (forge.User, error)
	Pull(ctx context.Context, number int) (forge.Pull, error)
	Issue(ctx context.Context, number int) (forge.Issue, error)
	Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error)
	ReviewComments(ctx context.Context, number int) ([]forge.Comment, error)
	OpenThreads(ctx context.Context, number int) ([]forge.Thread, error)
	Uploads(in forge.Conversation) forge.Download
}

// Source is where facts come from.
type Source struct {
	Forge Reader
	Bots  []string
	// Runs lists the runs that were asked for in a conversation or have opened it, oldest first. It is nil in a checkout.
	Runs func(context.Context, forge.Conversation) ([]*run.Run, error)
}

// Gather reads some conversations, and the issues that they link to.
func (s Source) Gather(ctx context.Context, pulls []spec.ForgePull, own ...forge.Conversation) (Facts, error) {
	self, err := s.Forge.Self(ctx)
	if err != nil && !forge.Refused(err) { // a CI job's token has no account
		return Facts{}, err
	}
	g := gatherer{Source: s, audience: Audience{Forge: s.Forge, Bots: s.Bots, Self: self.Login}, facts: Facts{Uploads: s.Forge.Uploads}}
	for _, in := range own {
		if err := g.readOwn(ctx, in); err != nil {
			return Facts{}, err
		}
	}
	for _, number := range g.linked[:min(len(g.linked), maxLinks)] {
		// The number may be a pull request's, or that of an issue which the bot may not read.
		if err := g.readLinked(ctx, forge.Conversation{Issue: number}); err != nil && !forge.Permanent(err) {
			return Facts{}, err
		}
	}
	for _, pull := range pulls {
		if trusted, err := g.trusts(ctx, pull.Author); err != nil {
			return Facts{}, err
		} else if !trusted {
			pull.Title = ""
		}
		g.facts.Pulls = append(g.facts.Pulls, pull)
	}
	return g.facts, nil
}

// Comments is the part of Gather that reads what has been said of late in one conversation.
func (s Source) Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error) {
	g := gatherer{Source: s, audience: Audience{Forge: s.Forge, Bots: s.Bots}}
	err := g.readComments(ctx, in)
	return g.facts.Comments, err
}

type gatherer struct {
	Source
	audience Audience
	facts    Facts
	linked   []int
}

// trusts takes the bot for a writer: what it opens has only words that it was given.
func (g *gatherer) trusts(ctx context.Context, author forge.User) (bool, error) {
	if author.Login != "" && author.Login == g.audience.Self {
		return true, nil
	}
	return g.audience.trusts(ctx, author)
}

func (g *gatherer) has(in forge.Conversation) bool {
	return slices.ContainsFunc(g.facts.Openings, func(o Opening) bool { return o.Conversation == in })
}

func (g *gatherer) runsOf(ctx context.Context, in forge.Conversation) ([]*run.Run, error) {
	if g.Runs == nil {
		return nil, nil
	}
	return g.Runs(ctx, in)
}

func (g *gatherer) readOwn(ctx context.Context, in forge.Conversation) error {
	if in.Number() == 0 || g.has(in) {
		return nil
	}
	runs, err := g.runsOf(ctx, in)
	if err != nil {
		return err
	}
	if in.IsIssue() {
		if confidential, err := g.readIssue(ctx, in, runs); err != nil || confidential { // so is all that was said and asked there
			return err
		}
	}
	for _, r := range runs {
		if !slices.ContainsFunc(g.facts.Runs, func(other *run.Run) bool { return other.ID == r.ID }) {
			g.facts.Runs = append(g.facts.Runs, r)
		}
		if asked := r.Conversation(); asked.IsIssue() {
			g.linked = slicesx.AppendNew(g.linked, asked.Issue)
		}
	}
	if !in.IsIssue() {
		if err := g.readPull(ctx, in); err != nil {
			return err
		}
	}
	return g.readComments(ctx, in)
}

func (g *gatherer) readLinked(ctx context.Context, in forge.Conversation) error {
	if g.has(in) {
		return nil
	}
	runs, err := g.runsOf(ctx, in)
	if err == nil {
		_, err = g.readIssue(ctx, in, runs)
	}
	if err != nil || g.facts.Openings[len(g.facts.Openings)-1].Title == "" { // what is said of a confidential issue is so too
		return err
	}
	return g.readComments(ctx, in)
}

func (g *gatherer) readPull(ctx context.Context, in forge.Conversation) error {
	pull, err := g.Forge.Pull(ctx, in.Pull)
	if err != nil {
		return err
	}
	g.facts.Base = cmp.Or(g.facts.Base, pull.Base)
	trusted, err := g.trusts(ctx, pull.Author)
	opening := Opening{Conversation: in, Withheld: !trusted}
	if trusted {
		opening.Title, opening.Text = comment.Title(pull.Title), comment.Visible(pull.Body)
		g.linked = slicesx.AppendNew(g.linked, linkedIssues(pull.URL, opening.Title+"\n"+opening.Text)...)
	}
	g.facts.Openings = append(g.facts.Openings, opening)
	return err
}

// readIssue has a stranger's as it stood at its last hand-over, whatever it says by now.
func (g *gatherer) readIssue(ctx context.Context, in forge.Conversation, runs []*run.Run) (confidential bool, err error) {
	issue, err := g.Forge.Issue(ctx, in.Issue)
	if err != nil {
		return false, err
	}
	confidential = issue.Title == ""
	trusted, err := g.audience.trusts(ctx, issue.Author)
	opening := Opening{Conversation: in, Withheld: !trusted}
	if trusted {
		opening.Title, opening.Text = comment.Title(issue.Title), comment.Visible(issue.Body)
	}
	for _, r := range runs {
		vouched := r.Request.Issue
		if !trusted && !confidential && vouched != nil && vouched.Title != "" {
			opening = Opening{Conversation: in, Title: vouched.Title, Text: vouched.Text}
		}
	}
	g.facts.Openings = append(g.facts.Openings, opening)
	return confidential, err
}

func (g *gatherer) readComments(ctx context.Context, in forge.Conversation) error {
	comments, err := g.Forge.Comments(ctx, in)
	if err == nil && !in.IsIssue() {
		comments, err = g.withReviews(ctx, in.Pull, comments)
	}
	if err != nil {
		return err
	}
	var kept []forge.Comment
	for i := len(comments); i > 0 && len(kept) < recentComments && len(g.audience.trusted) < maxAuthors; i-- {
		readable, err := g.audience.Readable(ctx, comments[i-1:i])
		if err != nil {
			return err
		}
		kept = append(readable, kept...)
	}
	g.facts.Comments = append(g.facts.Comments, kept...)
	return nil
}

// withReviews adds their summaries, and what is said on lines in the threads that are still open.
// They are only background, so what the forge will not show is left out.
func (g *gatherer) withReviews(ctx context.Context, pull int, comments []forge.Comment) ([]forge.Comment, error) {
	reviews, err := g.Forge.ReviewComments(ctx, pull)
	var open []forge.Thread
	if err == nil && slices.ContainsFunc(reviews, func(c forge.Comment) bool { return c.Thread != "" }) {
		open, err = g.Forge.OpenThreads(ctx, pull)
	}
	if forge.Permanent(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("pr", pull).Msg("The forge does not show all of the reviews, so the briefing goes without")
		err = nil
	}
	comments = append(comments, slices.DeleteFunc(reviews, func(c forge.Comment) bool {
		return c.Thread != "" && !slices.ContainsFunc(open, func(t forge.Thread) bool { return t.ID == c.Thread })
	})...)
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return comments, err
}

var (
	pullPage  = regexp.MustCompile(`(/-)?/(pulls?|merge_requests)/\d+$`)
	reference = regexp.MustCompile(`(?i)((?:clos|fix|resolv|implement)[a-z]*:?\s+)?(?:^|\B)#([1-9]\d{0,8})\b`)
)

// linkedIssues finds the references to a pull request's own repository, and puts first those that it closes.
func linkedIssues(pullURL, text string) []int {
	if repo := pullPage.ReplaceAllString(pullURL, ""); repo != pullURL {
		text = strings.NewReplacer(repo+"/issues/", "#", repo+"/-/issues/", "#", repo+"/-/work_items/", "#").Replace(text)
	}
	var closed, others []int
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[2]) // it has few digits
		if match[1] != "" {
			closed = append(closed, number)
		} else {
			others = append(others, number)
		}
	}
	return append(closed, others...)
}

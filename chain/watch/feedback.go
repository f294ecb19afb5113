package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// reviewWindow is how close in time the parts of one review are, where the forge does not say which belong to it.
const reviewWindow = 2 * time.Second

// Role is what someone's review can do.
type Role int

// A listed bot can ask for a repair. Only a writer can also approve, and release the brakes.
const (
	Stranger Role = iota
	ListedBot
	Writer
)

// Reviews is all that reviewers have said on a pull request.
type Reviews struct {
	Verdicts []forge.PullReview
	// ReviewComments has the summaries and the comments on lines, and Notes the rest of the conversation.
	ReviewComments, Notes []forge.Comment
	// Open are the threads that are not resolved.
	Open  []forge.Thread
	Roles map[int64]Role
	Self  forge.User
	// AgentCommands are as in Watches.
	AgentCommands CommandNames
}

// CommandNames are the names of comment commands, such as "do".
type CommandNames []string

// Feedback is what reviews come to.
type Feedback struct {
	// Requests are those that no repair has dealt with.
	Requests []Request `json:"requests,omitempty"`
	// Objectors are the logins of those whose request for changes stands.
	Objectors []string `json:"objectors,omitempty"`
	// Activity counts the verdicts and comments of writers. Latest is the id of the last verdict, since a forge may list only those that stand.
	Activity int   `json:"acts,omitempty"`
	Latest   int64 `json:"latest,omitempty"`
}

// Request is one review that calls for a repair.
type Request struct {
	By forge.User `json:"by"`
	At time.Time  `json:"at"`
	// Keys name its verdict and the threads that it opened.
	Keys    []string `json:"keys"`
	Threads []string `json:"threads,omitempty"`
	// Objects is set if it requests changes.
	Objects bool `json:"objects,omitempty"`
	// Summary is not stored, since a repair begins only right after a look.
	Summary string `json:"-"`
}

// review is a verdict with what was said along with it. The verdict is zero where the forge lists none for mere comments.
type review struct {
	verdict  forge.PullReview
	by       forge.User
	at       time.Time
	comments []forge.Comment
}

// verdictKey goes by the time for one that has no id.
func verdictKey(v forge.PullReview) string {
	return fmt.Sprintf("%d/%d", v.Author.ID, cmp.Or(v.ID, v.SubmittedAt.UnixMilli()))
}

// Feedback leaves out the requests whose keys are among handled.
func (r Reviews) Feedback(handled []string) (f Feedback) {
	standing := forge.CurrentVerdicts(r.Verdicts)
	for _, v := range standing {
		if v.State == forge.ChangesRequested && r.Roles[v.Author.ID] != Stranger {
			f.Objectors = append(f.Objectors, v.Author.Login)
		}
	}
	for _, one := range r.grouped() {
		if r.Roles[one.by.ID] == Writer {
			f.Activity += len(one.comments)
			if one.verdict.State == forge.Approved || one.verdict.State == forge.ChangesRequested || one.verdict.Dismissed {
				f.Activity, f.Latest = f.Activity+1, max(f.Latest, one.verdict.ID)
			}
		}
		if r.Roles[one.by.ID] == Stranger || one.isSettled(standing) || r.holdsCommand(one) {
			continue
		}
		if request := r.requestOf(one, standing, handled); request.Keys != nil {
			f.Requests = append(f.Requests, request)
		}
	}
	return f
}

// grouped leaves out the bot's own words.
func (r Reviews) grouped() (all []*review) {
	for _, v := range r.Verdicts {
		all = append(all, &review{verdict: v, by: v.Author, at: v.SubmittedAt})
	}
	for _, c := range slices.Backward(r.ReviewComments) { // the verdict comes last
		if comment.IsOurs(c.Body) {
			continue
		}
		i := slices.IndexFunc(all, func(one *review) bool { return one.has(c) })
		if i < 0 {
			i, all = len(all), append(all, &review{by: c.Author, at: c.CreatedAt})
		}
		all[i].comments = slices.Insert(all[i].comments, 0, c)
	}
	return all
}

func (one *review) has(c forge.Comment) bool {
	if c.Review != 0 {
		return c.Review == one.verdict.ID
	}
	first := one.at
	if one.comments != nil {
		first = one.comments[0].CreatedAt
	}
	return c.Author.ID == one.by.ID && !c.CreatedAt.After(one.at) && first.Sub(c.CreatedAt) <= reviewWindow
}

// isSettled reports whether it approves, was dismissed, or its author has approved since.
func (one *review) isSettled(standing []forge.PullReview) bool {
	return one.verdict.Dismissed || one.verdict.State == forge.Approved || slices.ContainsFunc(standing, func(v forge.PullReview) bool {
		if v.Author.ID != one.by.ID || v.State != forge.Approved {
			return false
		}
		if v.SubmittedAt.Equal(one.at) {
			return v.ID > one.verdict.ID
		}
		return v.SubmittedAt.After(one.at)
	})
}

// notesOf finds a summary that the forge keeps as a plain comment.
func (r Reviews) notesOf(one *review) []forge.Comment {
	if slices.ContainsFunc(one.comments, func(c forge.Comment) bool { return c.Review != 0 }) {
		return nil
	}
	return slicesx.Filter(r.Notes, func(c forge.Comment) bool {
		return c.Author.ID == one.by.ID && !comment.IsOurs(c.Body) && c.CreatedAt.Sub(one.at).Abs() <= reviewWindow
	})
}

// holdsCommand takes a plain comment for a part of the review only if it sets an agent to work.
func (r Reviews) holdsCommand(one *review) bool {
	commands := func(c forge.Comment) []command.Line {
		c.Edited = false // a forge may say so of any summary
		return command.In(c, r.Self.Login)
	}
	instructs := func(line command.Line) bool {
		return len(line.Words) > 1 && slices.Contains(r.AgentCommands, strings.ToLower(line.Words[1]))
	}
	return slices.ContainsFunc(one.comments, func(c forge.Comment) bool { return commands(c) != nil }) ||
		slices.ContainsFunc(r.notesOf(one), func(c forge.Comment) bool { return slices.ContainsFunc(commands(c), instructs) })
}

// requestOf has no keys if the review leaves nothing to do.
func (r Reviews) requestOf(one *review, standing []forge.PullReview, handled []string) Request {
	// A verdict whose id is not known yet would be taken for a new one later.
	stands := one.verdict.ID != 0 && slices.Contains(standing, one.verdict)
	request := Request{By: one.by, At: one.at, Objects: stands && !slices.Contains(handled, verdictKey(one.verdict))}
	var summaries []string
	onLines := false
	for _, c := range slices.Concat(one.comments, r.notesOf(one)) {
		if c.Thread == "" {
			if command.Find(c.Body) == nil {
				summaries = append(summaries, comment.Visible(c.Body))
			}
			continue
		}
		onLines = true
		opens, waits := r.placeOf(c)
		if waits && (opens || request.Objects) && !slices.Contains(handled, c.Ref()) {
			request.Keys, request.Threads = append(request.Keys, c.Ref()), append(request.Threads, c.Thread)
		}
	}
	if request.Objects && (request.Keys != nil || !onLines) {
		request.Keys = append(request.Keys, verdictKey(one.verdict))
	}
	request.Summary = strings.TrimSpace(strings.Join(summaries, "\n\n"))
	return request
}

// placeOf reports whether a comment opens its thread, and whether that is unresolved with no answer of the bot's after it.
func (r Reviews) placeOf(c forge.Comment) (opens, waits bool) {
	for _, thread := range r.Open {
		if i := slices.IndexFunc(thread.Comments, func(other forge.Comment) bool { return other.Ref() == c.Ref() }); i >= 0 {
			answered := slices.ContainsFunc(thread.Comments[i:], func(later forge.Comment) bool {
				return later.Author.Login == r.Self.Login && comment.IsOurs(later.Body)
			})
			return i == 0, !answered
		}
	}
	return false, false
}

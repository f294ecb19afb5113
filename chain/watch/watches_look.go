package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/briefing"
)

// look reads git first. An approval that is given meanwhile is then for a head that is known, or a later one.
func (s *Watches) look(ctx context.Context, w *Watch) error {
	settings, err := s.Branches.Observe(ctx)
	if err != nil {
		return err
	}
	n := s.Branches.Graph().Find(w.Pull)
	if n == nil {
		return s.end(ctx, w)
	}
	if allowed, err := s.checkAskers(ctx, w); !allowed {
		return err
	}
	seen := Observation{MaxRepairs: settings.Watch.MaxRepairs, MaxTokens: settings.Run.MaxTokens}
	seen.Position, err = s.Branches.Position(ctx, n, w.Seen.Position)
	if err != nil {
		return err
	}
	n.PR.Askers, err = s.Runs.Askers(ctx, n.PR)
	if err != nil {
		return err
	}
	if err := s.readChecks(ctx, n, settings, &seen); err != nil {
		return err
	}
	reviews, err := s.readReviews(ctx, w, settings)
	if err != nil {
		return err
	}
	seen.Feedback = reviews.Feedback(w.Handled)
	w.Approvals, err = s.approvals(ctx, w, n, reviews, seen, settings)
	if err != nil {
		return err
	}

	now := s.Now()
	w.See(seen, now)
	w.LookAt = slices.MaxFunc([]time.Time{w.NextLook(now, len(s.byPull)), s.Forge.QuietUntil()}, time.Time.Compare)
	if w.Land != nil && w.Trunk == "" {
		w.Trunk = n.Root().Onto
	}
	s.looked[w.Pull] = true
	return s.Ledger.SaveWatches(ctx, w)
}

// checkAskers ends a watch unless all who have asked for it can still write.
func (s *Watches) checkAskers(ctx context.Context, w *Watch) (allowed bool, err error) {
	for _, order := range w.orders() {
		if writes, err := s.canWrite(ctx, order.Comment.Author); err != nil {
			return false, err
		} else if writes {
			continue
		}
		if err := s.Board.Put(ctx, order.Comment.Conversation, "watch-"+order.ID, lostAccess(order.Comment.Author)); err != nil {
			return false, err
		}
		return false, s.end(ctx, w)
	}
	return true, nil
}

// canWrite asks once in a pass.
func (s *Watches) canWrite(ctx context.Context, user forge.User) (bool, error) {
	if writes, known := s.writes[user.ID]; known {
		return writes, nil
	}
	writes, err := s.Forge.CanWrite(ctx, user)
	if err == nil {
		s.writes[user.ID] = writes
	}
	return writes, err
}

func (s *Watches) roleOf(ctx context.Context, user forge.User, settings config.Repo) (Role, error) {
	if briefing.IsListed(user, settings.Run.TrustedBots) {
		return ListedBot, nil
	} else if user.Bot {
		return Stranger, nil
	}
	if writes, err := s.canWrite(ctx, user); !writes {
		return Stranger, err
	}
	return Writer, nil
}

func (s *Watches) readChecks(ctx context.Context, n *graph.Node, settings config.Repo, seen *Observation) error {
	ctx = forge.OneDecision(ctx)
	r, err := s.Forge.Readiness(ctx, n.PR.Number)
	seen.Lags = r.State != forge.Open || r.Head != seen.Head || r.Base != seen.Base
	if err != nil || seen.Lags {
		return err
	}
	seen.Draft, seen.Queued, seen.ChangesRequested, seen.ChecksDigest = r.Draft, r.Queued, r.ChangesRequested, land.DigestChecks(r)
	seen.MissingApprovals = r.MissingWithout(land.Discounted(n.PR, settings.Land))
	seen.SecondPerson = !settings.Land.AskerMayApprove && slices.ContainsFunc(r.Approvals, func(rule forge.ApprovalRule) bool { return rule.Required > 0 })
	for _, c := range r.Checks {
		if !forge.OwnStatus(c.Name) {
			seen.Checks = append(seen.Checks, Check{Name: c.Name, State: c.State, URL: c.URL, Source: c.Source, Idle: c.Cancelled || ignores(settings.Watch, c.Name)})
		}
	}
	if !slices.ContainsFunc(seen.Checks, Check.failed) {
		return nil
	}
	onBase, err := s.checksOfBase(ctx, n, seen.Onto)
	for i, c := range seen.Checks {
		for _, other := range onBase {
			if c.failed() && other.Name == c.Name && !other.Cancelled && other.Source != "" && seen.Checks[i].OnBase != forge.Failure {
				seen.Checks[i].OnBase = other.State
			}
		}
	}
	return err
}

// ignores takes patterns in which a star matches a slash too.
func ignores(settings config.Watch, check string) bool {
	flatten := strings.NewReplacer("/", "\x00").Replace
	return slices.ContainsFunc(settings.IgnoreChecks, func(pattern string) bool {
		return pattern == check || doublestar.MatchUnvalidated(flatten(pattern), flatten(check))
	})
}

func (s *Watches) checksOfBase(ctx context.Context, n *graph.Node, onto string) ([]forge.CheckResult, error) {
	if n.Parent != nil {
		r, err := s.Forge.Readiness(ctx, n.Parent.PR.Number)
		if r.Head != onto {
			return nil, err
		}
		return r.Checks, err
	}
	if onto == "" {
		return nil, nil
	}
	checks, err := s.Forge.ChecksOn(ctx, onto)
	if errors.Is(err, forge.ErrNotFound) {
		return nil, nil
	}
	return checks, err
}

// readReviews asks for threads and the conversation only if something may call for a repair.
func (s *Watches) readReviews(ctx context.Context, w *Watch, settings config.Repo) (r Reviews, err error) {
	r.Self, err = s.Forge.Self(ctx)
	if err != nil {
		return r, err
	}
	r.Verdicts, err = s.Forge.Reviews(ctx, w.Pull)
	if err != nil {
		return r, err
	}
	r.ReviewComments, err = s.Forge.ReviewComments(ctx, w.Pull)
	if err != nil {
		return r, err
	}
	r.Roles, r.AgentCommands = map[int64]Role{}, s.AgentCommands
	unhandled := false
	for _, one := range r.grouped() {
		r.Roles[one.by.ID], err = s.roleOf(ctx, one.by, settings)
		if err != nil {
			return r, err
		}
		objects := one.verdict.State == forge.ChangesRequested && !slices.Contains(w.Handled, verdictKey(one.verdict))
		onLines := slices.ContainsFunc(one.comments, func(c forge.Comment) bool { return c.Thread != "" && !slices.Contains(w.Handled, c.Ref()) })
		unhandled = unhandled || (objects || onLines) && r.Roles[one.by.ID] != Stranger && !one.isSettled(forge.CurrentVerdicts(r.Verdicts))
	}
	if !unhandled {
		return r, nil
	}
	r.Open, err = s.Forge.OpenThreads(ctx, w.Pull)
	if err == nil {
		r.Notes, err = s.Forge.Comments(ctx, forge.Conversation{Pull: w.Pull})
	}
	return r, err
}

// approvals returns the approvals that stand, each carried on to the present change if that is the same as the one it was given for.
func (s *Watches) approvals(ctx context.Context, w *Watch, n *graph.Node, r Reviews, seen Observation, settings config.Repo) ([]Approval, error) {
	all := slices.DeleteFunc(slices.Clone(w.Approvals), func(a Approval) bool { return !a.ByCommand })
	for _, v := range forge.CurrentVerdicts(r.Verdicts) {
		// The bot's account may be a person's too, but an approval does not show who gave it.
		if v.State != forge.Approved || v.Commit == "" || v.Author.Login == r.Self.Login {
			continue
		}
		if i := slices.IndexFunc(w.Approvals, func(a Approval) bool { return a.Key == verdictKey(v) }); i >= 0 {
			all = append(all, w.Approvals[i])
			continue
		}
		change, err := s.changeAt(ctx, w, n, v.Commit)
		if err != nil {
			return w.Approvals, err
		}
		all = append(all, Approval{Key: verdictKey(v), By: v.Author, Change: change})
	}
	for i := range all {
		role, err := s.roleOf(ctx, all[i].By, settings)
		if err == nil {
			all[i].Counts = role == Writer && (!seen.SecondPerson || isSecondPerson(all[i].By, n.PR))
			err = s.carry(ctx, &all[i], seen.Change)
		}
		if err != nil {
			return w.Approvals, err
		}
	}
	return all, nil
}

// changeAt goes by the last look before the approval, unless there was none or the base has changed since.
func (s *Watches) changeAt(ctx context.Context, w *Watch, n *graph.Node, head string) (change Change, err error) {
	change = Change{Fork: w.forkOf(head), Head: head}
	if change.Fork == "" || w.Seen.Base != n.PR.Base {
		change.Fork, err = s.Branches.ForkOf(ctx, n, head)
	}
	return change, err
}

func (s *Watches) carry(ctx context.Context, a *Approval, present Change) error {
	if !a.Counts || a.Change == present || a.Differs == present || a.Change.Fork == "" || present.Fork == "" {
		return nil
	}
	same, err := s.Branches.SameChange(ctx, a.Change, present)
	switch {
	case err != nil:
		return fmt.Errorf("compare the diff with the one that %s approved: %w", a.By.Login, err)
	case same:
		a.Change, a.Asked = present, false
	default:
		a.Differs = present
	}
	return nil
}

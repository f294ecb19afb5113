package repository

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// readRules is an answer of the forge since the last fetch.
type readRules struct {
	forge.Rules
	// only is empty if it is about all branches.
	only []string
}

// Rules is forge.Repository's, and asks once for each fetch where it can.
func (r *Repository) Rules(ctx context.Context, only ...string) (forge.Rules, error) {
	if known := r.rules; known != nil {
		unknown := slices.ContainsFunc(only, func(branch string) bool { return !slices.Contains(known.only, branch) })
		if len(known.only) == 0 || len(only) > 0 && !unknown {
			return known.Rules, nil
		}
	}
	if err := r.describe(ctx); err != nil {
		return forge.Rules{}, err
	}
	rules, err := r.Forge.Rules(ctx, r.info.DefaultBranch, only...)
	if err != nil {
		return forge.Rules{}, err
	}
	match, matched := rules.Of, map[string]forge.BranchRules{} // a plan asks about each branch many times
	rules.Of = func(branch string) forge.BranchRules {
		if _, known := matched[branch]; !known {
			matched[branch] = match(branch)
		}
		return matched[branch]
	}
	r.rules = &readRules{rules, only}
	return rules, nil
}

// CheckBranch refuses a branch that the bot may not push to for a purpose, or with isNew may not create.
func (r *Repository) CheckBranch(ctx context.Context, purpose forge.Purpose, branch string, isNew bool) error {
	all, err := r.rulesFor(ctx, purpose, branch, isNew)
	if err != nil {
		return err
	}
	rules := all.Of(branch)
	switch misnamed := rules.NameBreaches(branch); {
	case rules.Trunk || rules.Closed:
		return refusal.New(render.BranchProtected(branch, rules, all.Unread))
	case isNew && rules.NoCreation:
		return refusal.New(render.BranchForbidden(branch, forge.RuleCreation))
	case isNew && misnamed != nil && !rules.NoBypass:
		return refusal.New(render.Forbidden(graph.Cautions(branch, misnamed...)))
	case purpose != forge.ForAgentWork:
		return nil
	case rules.Secrets:
		problem, advice := render.Secrets(branch, rules, all.Unread)
		return refusal.New(problem + " " + advice)
	}
	return r.CheckCommits(ctx, branch, rules) // so that no agent works in vain
}

// rulesFor reads all rules only where less will not do: for a new branch, for secrets, and before it turns a person away.
func (r *Repository) rulesFor(ctx context.Context, purpose forge.Purpose, branch string, isNew bool) (forge.Rules, error) {
	if isNew {
		return r.Rules(ctx)
	}
	rules, err := r.Rules(ctx, branch)
	if err != nil {
		return rules, err
	}
	if of := rules.Of(branch); of.Trunk || of.Protected && purpose == forge.ForAgentWork {
		return r.Rules(ctx)
	}
	return rules, nil
}

// CheckCommits refuses commits that the bot has written and a rule forbids, if the forge might let them through all the same.
func (r *Repository) CheckCommits(ctx context.Context, branch string, rules forge.BranchRules, commits ...git.Commit) error {
	if rules.NoBypass {
		return nil
	}
	breaches, err := r.Breaches(ctx, rules, commits...)
	if breaches != nil {
		return refusal.New(render.Forbidden(graph.Cautions(branch, breaches...)))
	}
	return err
}

// Breaches lists the rules that commits break once the bot has written them. One that has no author yet gets the committer.
func (r *Repository) Breaches(ctx context.Context, rules forge.BranchRules, commits ...git.Commit) ([]forge.Breach, error) {
	if !rules.JudgesCommits() {
		return nil, nil
	}
	account, err := r.Forge.Identity(ctx)
	if err != nil {
		return nil, err
	}
	judged := make([]forge.Commit, len(commits))
	for i, c := range commits {
		_, address, _ := strings.Cut(strings.TrimSuffix(c.Author(), ">"), "<")
		judged[i] = forge.Commit{AuthorEmail: cmp.Or(address, r.By.Email), Message: c.Message, Merge: len(c.Parents) > 1}
	}
	return rules.Breaches(forge.Committer{Email: r.By.Email, Signs: r.By.Key != nil, Account: account}, judged...), nil
}

// checkUpdate holds the bot to the rules that bind a writer, since its own account may be let off them.
func (r *Repository) checkUpdate(ctx context.Context, purpose forge.Purpose, u git.Update) error {
	if err := r.describe(ctx); err != nil {
		return err
	}
	if u.Branch == r.info.DefaultBranch {
		return fmt.Errorf("refusing to push to the default branch %s", u.Branch)
	}
	if u.To == "" {
		purpose = forge.ForRestack // it brings nobody's work
	}
	if err := r.CheckBranch(ctx, purpose, u.Branch, u.From == ""); err != nil {
		return err
	}
	all, err := r.Rules(ctx, u.Branch)
	if err != nil {
		return err
	}
	rules := all.Of(u.Branch)
	switch {
	case u.To == "" && rules.NoDeletion:
		return refusal.New("A rule does not let writers delete " + render.Code(u.Branch) + ".")
	case u.To != "" && u.From != "" && rules.NoForcePush:
		if forward, err := r.Mirror.Holds(ctx, u.To, u.From); err != nil {
			return err
		} else if !forward {
			return refusal.New(render.BranchForbidden(u.Branch, forge.RuleProtection))
		}
	}
	// Other pushes can bring back people's commits, and are checked where the bot's are written.
	if purpose != forge.ForAgentWork {
		return nil
	}
	return r.checkUnpushed(ctx, u)
}

// checkUnpushed is for an update whose new commits are all the bot's.
func (r *Repository) checkUnpushed(ctx context.Context, u git.Update) error {
	all, err := r.Rules(ctx, u.Branch)
	if err != nil || !all.Of(u.Branch).JudgesCommits() {
		return err
	}
	commits, err := r.unpushed(ctx, u.To)
	if err != nil {
		return err
	}
	return r.CheckCommits(ctx, u.Branch, all.Of(u.Branch), commits...)
}

package restack

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
)

// ruledBranches lists the branches whose rules bear on prs. That spares the request where each is simply aimed at a trunk.
func ruledBranches(prs []*graph.PR, s *repository.Snapshot) (branches []string) {
	matters := slices.ContainsFunc(prs, func(p *graph.PR) bool {
		return p.Recheck && p.State == forge.Merged || p.IsOpen() && (!s.IsTrunk(p.Base) || p.Due > graph.NotDue || p.PastBases != nil || p.Former != nil)
	})
	if !matters {
		return nil
	}
	for _, p := range prs {
		branches = append(append(branches, p.Branch, p.Base), p.PastBases...)
	}
	return slices.DeleteFunc(branches, func(branch string) bool { return s.IsTrunk(branch) || s.Heads[branch] == "" })
}

// likelyRuled foresees, before a fetch, what readRules will ask after it. A wrong guess costs only a request.
func (c *Chains) likelyRuled(pulls map[int]forge.Pull, former *repository.Snapshot) []string {
	if c.asked != 0 {
		return nil
	}
	guess, after := graph.Graph{}, *former
	after.Heads = maps.Clone(former.Heads)
	for number, p := range c.Graph {
		guess[number] = new(*p)
	}
	for _, pull := range pulls {
		guess.Add(pull).Update(pull, time.Time{})
		if pull.State == forge.Open && !pull.Fork {
			after.Heads[pull.Branch] = pull.Head
		}
	}
	return ruledBranches(guess.All(), &after)
}

func (c *Chains) readRules(ctx context.Context) (err error) {
	all := c.Graph.All()
	if branches := ruledBranches(all, c.Snapshot); len(branches) > 0 && c.asked == 0 {
		c.Branches.Rules, err = c.Repo.Rules(ctx, branches...)
		if err != nil {
			return err
		}
	}
	// A person may just have changed a rule. And only all rules tell which branches get secrets.
	if c.asked != 0 || slices.ContainsFunc(all, c.mayPassSecretsOn) {
		c.Branches.Rules, err = c.Repo.Rules(ctx)
	}
	return err
}

func (c *Chains) mayPassSecretsOn(p *graph.PR) bool {
	rules := c.Branches.RulesOf(p.Branch)
	return p.IsOpen() && rules.Protected && !rules.Trunk && !c.Snapshot.IsTrunk(p.Base) &&
		slices.ContainsFunc(c.Graph.All(), func(other *graph.PR) bool { return other.IsOpen() && other.AgentWork })
}

func (p *planner) byMerge() bool {
	return p.Snapshot.Config.Chain.Strategy == config.Merge || p.Branches.RulesOf(p.step.PR.Branch).NoForcePush
}

// checkCommitRules stops a step that would push commits which a rule forbids, since the bot's account may be let off that.
func (p *planner) checkCommitRules(ctx context.Context, commits []git.Commit) (barred bool, err error) {
	branch := p.step.PR.Branch
	rules := p.Branches.RulesOf(branch)
	if rules.NoBypass {
		return false, nil
	}
	breaches, err := p.Repo.Breaches(ctx, rules, commits...)
	if breaches != nil {
		p.step.Verdict, p.step.Cautions = graph.Barred, p.markInCheckout(graph.Cautions(branch, breaches...))
	}
	return breaches != nil, err
}

// toWrite stands for the commits that a restack writes, given the pull request's own.
func (p *planner) toWrite(own []git.Commit) []git.Commit {
	if p.byMerge() {
		return []git.Commit{{Parents: []string{p.step.PR.Head, p.onto}, Message: p.mergeMessage()}}
	}
	return own
}

// addCautions gives a step the rules that its restack trips, be that owed, to come once its parent moves, or the last push to it.
func (p *planner) addCautions(ctx context.Context) (err error) {
	step, pr := p.step, p.step.PR
	moved := pr.Moved != nil && pr.Moved.To == pr.Head && !pr.Moved.Undo
	leftAlone := slices.Contains([]graph.Verdict{graph.Native, graph.Skipped, graph.Forked}, step.Hold)
	if step.Verdict != graph.Barred && !leftAlone && (step.Parent != nil || step.Move != nil || step.Verdict.Stops() || moved) {
		step.Cautions, err = p.cautions(ctx)
	}
	return err
}

// cautions has the rules of the pull request's branch, and those of its base and trunk, which its merge must meet.
func (p *planner) cautions(ctx context.Context) ([]graph.Caution, error) {
	var cautions []graph.Caution
	for i, branch := range []string{p.step.Root().Onto, p.step.Onto, p.step.PR.Branch} {
		rules := p.Branches.RulesOf(branch)
		if isBase := i < 2; isBase {
			rules.NoMergeCommits = false // it is then squashed or rebased
			cautions = append(cautions, graph.OnApprovals(branch, rules)...)
		}
		if !rules.JudgesCommits() {
			continue
		}
		own, err := p.ownCommits(ctx)
		if err != nil {
			return nil, err
		}
		breaches, err := p.Repo.Breaches(ctx, rules, p.toWrite(own)...)
		if err != nil {
			return nil, err
		}
		cautions = append(cautions, graph.Cautions(branch, breaches...)...)
	}
	return p.markInCheckout(graph.Distinct(cautions)), nil
}

// ownCommits is quicker than classify, and near enough for a warning.
func (p *planner) ownCommits(ctx context.Context) ([]git.Commit, error) {
	below := []string{p.Snapshot.Heads[p.step.Onto], p.Snapshot.Heads[p.step.Root().Onto]}
	for _, ancestor := range p.Graph.Ancestors(p.step.Node) {
		below = append(below, ancestor.Head)
	}
	below, err := p.inMirror(ctx, below...)
	if err != nil {
		return nil, err
	}
	if has, err := p.Repo.Mirror.HasCommit(ctx, p.step.PR.Head); !has {
		return nil, err
	}
	return p.Repo.Mirror.Log(ctx, []string{p.step.PR.Head}, below...)
}

// markInCheckout marks cautions for a checkout, which alone works on one chain.
func (c *Chains) markInCheckout(cautions []graph.Caution) []graph.Caution {
	for i := range cautions {
		cautions[i].InCheckout = c.Only != 0
	}
	return cautions
}

// Cautions lists the rules that the restacks of a landing will trip, up to and with top. It needs an Observe before it.
func (c *Chains) Cautions(ctx context.Context, top *graph.Node) (all []graph.Caution, err error) {
	c.Branches.Rules, err = c.Repo.Rules(ctx)
	if err != nil {
		return nil, err
	}
	for n := top; n != nil; n = n.Parent {
		cautions, err := (&planner{Chains: c, step: &graph.Step{Node: n}}).cautions(ctx)
		if err != nil {
			return nil, err
		}
		if n.Parent == nil && cautions != nil && n.PR.Due == graph.NotDue { // it moves only if a rule wants it up to date
			if readiness, err := c.Forge.Pulls.Readiness(ctx, n.PR.Number); err != nil {
				return nil, err
			} else if !readiness.Behind {
				break
			}
		}
		all = append(cautions, all...)
	}
	if missing := c.Branches.Rules.Unread; missing != "" && top.Parent != nil {
		all = append(all, graph.Unread(missing))
	}
	return graph.Distinct(all), nil
}

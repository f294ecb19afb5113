package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
)

// examples stand for the branches of pull requests, and for those of kept work.
var examples = []string{"example", "feature/example", "harness/wip/example"}

type ruleReader interface {
	Rules(ctx context.Context, defaultBranch string, only ...string) (forge.Rules, error)
	Identity(ctx context.Context) (forge.Identity, error)
}

// checkRules warns of each rule of a repository that a restack, a landing or a run will meet.
func checkRules(ctx context.Context, check string, client ruleReader, trunk string, settings config.Server) ([]Finding, error) {
	rules, err := client.Rules(ctx, trunk)
	if err != nil {
		return nil, err
	}
	account, err := client.Identity(ctx)
	if err != nil {
		return nil, err
	}
	by := forge.Committer{Email: cmp.Or(settings.CommitterEmail, account.Email), Signs: settings.SigningKey != "", Account: account}
	var findings []Finding
	warn := func(problem, fix string) { findings = append(findings, Finding{check, Warning, problem, fix}) }
	if rules.Unread != "" {
		warn("the bot cannot read all of them, so it cannot warn of them, and `land` may be refused on a protected branch", rules.Unread)
	}
	for _, caution := range cautions(rules, trunk, by) {
		warn(render.Caution(caution))
	}
	if branch, found := firstExample(rules, func(r forge.BranchRules) bool { return r.Closed }); found {
		warn("writers may not push to a branch such as "+render.Code(branch)+", so the bot neither restacks it nor runs an agent on it",
			"narrow the rule, so that it leaves out the branches of pull requests")
	} else if branch, found := firstExample(rules, func(r forge.BranchRules) bool { return r.Secrets }); found {
		warn(render.Secrets(branch, rules.Of(branch), rules.Unread))
	}
	if branch, found := firstExample(rules, func(r forge.BranchRules) bool { return r.NoCreation }); found {
		warn("writers may not create a branch such as "+render.Code(branch)+", which stacks, splits and kept work need", "narrow the rule")
	}
	if branch, found := firstExample(rules, func(r forge.BranchRules) bool { return r.NoForcePush && !r.Closed }); found {
		findings = append(findings, Finding{Check: check, Status: OK,
			Detail: "a branch such as " + render.Code(branch) + " takes no force-push, so a restack adds a merge commit to it, and cannot be undone"})
	}
	if findings == nil {
		findings = []Finding{{Check: check, Status: OK, Detail: "none stands in the way of commits by " + by.Email}}
	}
	return findings, nil
}

func firstExample(rules forge.Rules, has func(forge.BranchRules) bool) (branch string, found bool) {
	i := slices.IndexFunc(examples, func(branch string) bool { return has(rules.Of(branch)) })
	return examples[max(i, 0)], i >= 0
}

// cautions judges commits such as the bot writes itself.
func cautions(rules forge.Rules, trunk string, by forge.Committer) []graph.Caution {
	task := forge.Commit{AuthorEmail: by.Email, Message: "T001: Do a task\n"}
	found := append(graph.OnApprovals(trunk, rules.Of(trunk)), graph.Cautions(trunk, rules.Of(trunk).Breaches(by, task)...)...)
	for _, branch := range examples {
		commits := []forge.Commit{task}
		if rules.Of(branch).NoForcePush {
			commits = append(commits, forge.Commit{AuthorEmail: by.Email, Message: "Merge " + trunk + " into " + branch + "\n", Merge: true})
		}
		found = append(found, graph.Cautions(branch, rules.Of(branch).Breaches(by, commits...)...)...)
	}
	kept := examples[len(examples)-1]
	return graph.Distinct(append(found, graph.Cautions(kept, rules.Of(kept).NameBreaches(kept)...)...))
}

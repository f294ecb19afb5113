package standin

import (
	"fmt"

	"github.com/agentharness/agent-harness/internal/forge"
)

// GraphQLPath is where GitHub's GraphQL is, beside the root of the REST API and not below it.
const GraphQLPath = "/api/graphql"

func (g github) graphQL(c *call) reply {
	var asked operation
	if !c.decode(&asked) {
		return githubBadJSON
	}
	by := c.caller.user
	data, failure := asked.execute(object{"repository": g.repositoryNode(c), "node": g.commentNode(c)}, object{
		"addReaction":                   g.addReaction(c),
		"enqueuePullRequest":            g.mutation(c, "pullRequestId", func(p *pull, input object) error { return g.enqueuePull(by, p, input) }),
		"dequeuePullRequest":            g.mutation(c, "id", func(p *pull, _ object) error { return p.dequeue(by) }),
		"convertPullRequestToDraft":     g.mutation(c, "pullRequestId", func(p *pull, _ object) error { p.setDraft(by, true); return nil }),
		"markPullRequestReadyForReview": g.mutation(c, "pullRequestId", func(p *pull, _ object) error { p.setDraft(by, false); return nil }),
	})
	if failure != nil {
		return ok(object{"data": nil, "errors": []*queryFailure{failure}})
	}
	return ok(object{"data": data})
}

func (g github) repositoryNode(c *call) resolver {
	return func(args object) (any, *queryFailure) {
		name := fmt.Sprintf("%v/%v", args["owner"], args["name"])
		r := g.repoNamed(name)
		if r == nil || !c.caller.reaches(r) {
			return nil, &queryFailure{"NOT_FOUND", fmt.Sprintf("Could not resolve to a Repository with the name '%s'.", name)}
		}
		return object{
			"databaseId": r.ID, "mergeCommitAllowed": r.allows(MergeCommit), "squashMergeAllowed": r.allows(Squash), "rebaseMergeAllowed": r.allows(Rebase),
			"branchProtectionRules": g.protectionRules(c, r),
			"pullRequest": resolver(func(args object) (any, *queryFailure) {
				number, _ := args["number"].(float64)
				if p := r.pull(int(number)); p != nil {
					return g.pullNode(c.caller.user, p), nil
				}
				return nil, &queryFailure{"NOT_FOUND", fmt.Sprintf("Could not resolve to a PullRequest with the number of %v.", number)}
			}),
		}, nil
	}
}

// mutation changes the open pull request that a field of its input names.
func (g github) mutation(c *call, idField string, do func(p *pull, input object) error) resolver {
	return func(args object) (any, *queryFailure) {
		input, _ := args["input"].(object)
		p := g.pullWithNodeID(input[idField])
		switch {
		case p == nil || !c.caller.reaches(p.repo):
			return nil, noSuchNode(input[idField])
		case p.repo.roleOf(c.caller.user) < Writer || !g.permits(c.caller, "pull_requests", "write") || !g.permits(c.caller, "contents", "write"):
			return nil, &queryFailure{"FORBIDDEN", "Resource not accessible by integration"}
		case p.State != forge.Open:
			return nil, &queryFailure{"UNPROCESSABLE", "Pull request is closed"}
		}
		if err := do(p, input); err != nil {
			return nil, &queryFailure{"UNPROCESSABLE", err.Error()}
		}
		return object{"clientMutationId": nil}, nil
	}
}

func (g github) pullWithNodeID(id any) *pull {
	for _, r := range g.repos {
		if p := find(r.pulls, func(p *pull) bool { return id == nodeID(p.id) }); p != nil {
			return p
		}
	}
	return nil
}

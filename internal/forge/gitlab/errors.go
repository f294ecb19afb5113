package gitlab

import (
	"context"
	"errors"
	"net/http"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

func explain(e *rest.Error) {
	switch {
	case e.Says("insufficient_scope"):
		e.Advice = "a scope is missing; give the bot a token with the scopes api and write_repository"
	case e.Status == http.StatusForbidden:
		e.Advice = "a permission is missing; the bot needs the Developer role, and the right to merge into a protected branch that it works on"
	case e.Status == http.StatusNotFound && e.Says("project"):
		e.Advice = "the project does not exist, or the bot is not a member of it"
	case e.Status == http.StatusConflict && e.Says("in progress"), e.Status == http.StatusConflict && e.Says("resource lock"):
		e.Kind = nil
	}
}

// diagnose names the cause of a refused write: for an archived project, GitLab says only "Forbidden".
func (c *client) diagnose(ctx context.Context, err error) error {
	if e, ok := errors.AsType[*rest.Error](err); ok && rest.Answered(e, http.StatusForbidden, "forbidden") {
		if project, lookErr := c.settings(ctx); lookErr == nil && project.Archived {
			e.Advice = "the project is archived; unarchive it, or stop serving it"
		}
	}
	return err
}

var rulePhrases = []rest.RulePhrase{
	{Phrase: "commit message does not follow", Rule: forge.RuleMessage},
	{Phrase: "commit message contains the forbidden", Rule: forge.RuleMessage},
	{Phrase: "must contain a dco signoff", Rule: forge.RuleSignOff},
	{Phrase: "must be signed", Rule: forge.RuleSignatures},
	{Phrase: "committer's email '", Rule: forge.RuleCommitter},
	{Phrase: "committer email", Rule: forge.RuleCommitter},
	{Phrase: "committer '", Rule: forge.RuleCommitter},
	{Phrase: "inconsistent with gitlab account name", Rule: forge.RuleCommitter},
	{Phrase: "author's email '", Rule: forge.RuleAuthor},
	{Phrase: "author '", Rule: forge.RuleAuthor},
	{Phrase: "branch name '", Rule: forge.RuleBranchName},
	{Phrase: "file name ", Rule: forge.RuleFiles},
	{Phrase: "larger than the allowed size", Rule: forge.RuleFiles},
	{Phrase: "not allowed to force push", Rule: forge.RuleProtection},
	{Phrase: "create protected branches", Rule: forge.RuleCreation},
	{Phrase: "new protected branch", Rule: forge.RuleCreation},
	{Phrase: "not allowed to push code to protected", Rule: forge.RuleClosed},
}

package github

import (
	"errors"
	"net/http"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

const needsWriteAccess = "a permission is missing; the bot needs write access, and those that app.yml lists or a token's repo scope"

func explain(e *rest.Error) {
	needed := e.Header.Get("X-Accepted-GitHub-Permissions")
	switch {
	case e.Status == http.StatusForbidden && e.Says("archived"):
		e.Advice = "the repository is archived; unarchive it, or stop serving it"
	case e.Status == http.StatusForbidden && e.Says("issue is locked"):
		e.Kind = forge.ErrRejected
	case e.Status == http.StatusForbidden && e.Header.Get("X-GitHub-SSO") != "":
		e.Advice = "the organisation requires single sign-on; authorise the token for it"
	case e.Says("not accessible by personal access token") && strings.HasPrefix(needed, "checks="):
		e.Advice = "a fine-grained token cannot be granted checks; use a classic token with the repo scope, or an App"
	case e.Status == http.StatusForbidden && e.Says("not accessible") && needed != "":
		e.Advice = "a permission is missing; grant the App or token " + needed
	case e.Status == http.StatusForbidden:
		e.Advice = needsWriteAccess
	case e.Status == http.StatusNotFound:
		e.Advice = "it does not exist, or the bot has no access to the repository"
	}
}

// explainAsApp amends the advice for a request that the App signed with its key.
func explainAsApp(err error) error {
	e, ok := errors.AsType[*rest.Error](err)
	if !ok || e.Kind == nil {
		return err
	}
	switch {
	case e.Status == http.StatusUnauthorized:
		e.Advice = "the App's id and private key do not match, the key was deleted, or this machine's clock is wrong"
	case e.Says("suspended"):
		e.Advice = "the App's installation is suspended; unsuspend it in the owner's settings"
	case e.Says("permissions requested"):
		e.Kind, e.Advice = forge.ErrDenied, "a permission is missing; grant the App contents=write, and accept that for its installation"
	case e.Status == http.StatusNotFound:
		e.Advice = "the App is not installed on this repository, or the repository is gone; install the App on it"
	case e.Status == http.StatusUnprocessableEntity:
		e.Kind, e.Advice = forge.ErrUninstalled, "the repository was renamed, deleted or taken out of the App's installation; add it there"
	}
	return err
}

// The first match wins, since GitHub lists all rules that a push breaks.
var rulePhrases = []rest.RulePhrase{
	{Phrase: "queued for merging", Rule: forge.RuleMergeQueue},
	{Phrase: "created or updated due to timeout", Rule: forge.RuleTimeout},
	{Phrase: "to create or update workflow", Rule: forge.RuleWorkflows},
	{Phrase: "can not update more than", Rule: forge.RuleRefLimit},
	{Phrase: "through a pull request", Rule: forge.RuleClosed},
	{Phrase: "through the merge queue", Rule: forge.RuleClosed},
	{Phrase: "required status check", Rule: forge.RuleClosed},
	{Phrase: "cannot update this protected ref", Rule: forge.RuleClosed},
	{Phrase: "not authorized to push", Rule: forge.RuleClosed},
	{Phrase: "this locked branch", Rule: forge.RuleClosed},
	{Phrase: "creations being restricted", Rule: forge.RuleCreation},
	{Phrase: "cannot force-push", Rule: forge.RuleProtection},
	{Phrase: "not contain merge commits", Rule: forge.RuleLinear},
	{Phrase: "must have verified signatures", Rule: forge.RuleSignatures},
	{Phrase: "must have valid signatures", Rule: forge.RuleSignatures},
	{Phrase: "commit message must", Rule: forge.RuleMessage},
	{Phrase: "committer email", Rule: forge.RuleCommitter},
	{Phrase: "author email", Rule: forge.RuleAuthor},
	{Phrase: "branch name must", Rule: forge.RuleBranchName},
	{Phrase: "file path is restricted", Rule: forge.RuleFiles},
	{Phrase: "file extension is restricted", Rule: forge.RuleFiles},
	{Phrase: "file size", Rule: forge.RuleFiles},
}

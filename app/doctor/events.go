package doctor

import (
	"context"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/connect"
)

// checkEvents looks at the webhook of each repository, or at an App's one.
func checkEvents(ctx context.Context, account connect.Account, repos []forge.Repo) (findings []Finding) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if account.IsApp {
		repos = []forge.Repo{{Name: "App"}}
	}
	for _, repo := range repos {
		check := "webhook of " + string(account.Kind()) + " " + repo.Name
		switch gap, err := account.MissingEvents(ctx, repo); {
		case err != nil:
			findings = append(findings, forgeFailure(check, account.Kind(), err))
		case gap.Unsure:
			findings = append(findings, Finding{Check: check, Status: OK, Detail: "the bot cannot see it; if it is from an earlier release, " + gap.SwitchOn})
		case gap.SwitchOn != "":
			findings = append(findings, Finding{check, Warning, "it lacks events, so the bot finds some requests only when it polls", gap.SwitchOn})
		default:
			findings = append(findings, Finding{Check: check, Status: OK, Detail: "it tells of line comments and hand-overs"})
		}
	}
	return findings
}

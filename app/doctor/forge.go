package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/git"
)

// sampled is how many of the repositories that globs match are checked.
const sampled = 3

func checkForges(ctx context.Context, settings config.Server) (findings []Finding) {
	accounts, err := providers.Connect(settings)
	if err != nil {
		return []Finding{badSettings(err)}
	}
	if len(accounts) == 0 {
		return []Finding{{"forge", Warning, "none is set up, so a server would serve no repository",
			"open the set-up link that `harness serve` prints, or set HARNESS_GITHUB_APP_ID and HARNESS_GITHUB_PRIVATE_KEY_FILE, or a forge's token and HARNESS_REPOS"}}
	}
	for _, account := range accounts {
		// With several forges, a name may be meant for another.
		found, repos := checkAccount(ctx, account, settings, len(accounts) > 1)
		findings = append(findings, found...)
		if kind := string(account.Kind()); account.WebhookSecret == "" {
			findings = append(findings, Finding{kind + " webhooks", Warning, "they are off, so the bot reacts only when it polls",
				"set " + account.Kind().Setting("WEBHOOK_SECRET") + " to the webhook's secret"})
		} else {
			findings = append(findings, checkEvents(ctx, account, repos)...)
		}
	}
	return findings
}

// checkAccount also returns the repositories that it has reached.
func checkAccount(ctx context.Context, account forge.Forge, settings config.Server, shared bool) (findings []Finding, reached []forge.Repo) {
	kind, scope := string(account.Kind()), intake.Scope(settings.Repos)
	names := scope.Names()
	if len(names) < len(scope) {
		matched, err := sample(ctx, account, scope, names)
		if err != nil {
			return []Finding{forgeFailure(kind, account.Kind(), err)}, nil
		}
		names = append(names, matched...)
	}
	for _, name := range names {
		repo, found, err := findAndCheck(ctx, account, name, settings)
		switch {
		case err == nil:
			findings, reached = append(findings, found...), append(reached, repo)
		case !shared || !errors.Is(err, forge.ErrNotFound):
			findings = append(findings, forgeFailure(kind+" "+name, account.Kind(), err))
		}
	}
	if findings == nil {
		return []Finding{{kind, Warning, "no repository was found to try access on; an App's are known only from its webhooks",
			"name one that the bot can push to: `harness doctor --repos OWNER/NAME`"}}, nil
	}
	return findings, reached
}

func sample(ctx context.Context, account forge.Forge, scope intake.Scope, named []string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	repos, err := account.Repos(ctx)
	for _, repo := range repos {
		if len(names) < sampled && scope.Serves(repo.Name) && !slices.Contains(named, repo.Name) {
			names = append(names, repo.Name)
		}
	}
	return names, err
}

func findAndCheck(ctx context.Context, account forge.Forge, name string, settings config.Server) (forge.Repo, []Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	repo, err := account.Repo(ctx, name)
	if err != nil {
		return repo, nil, err
	}
	findings, err := checkRepo(ctx, account, repo, name, settings)
	return repo, findings, err
}

func checkRepo(ctx context.Context, account forge.Forge, repo forge.Repo, name string, settings config.Server) ([]Finding, error) {
	check, client := string(account.Kind())+" "+name, account.Client(repo)
	info, err := client.Info(ctx)
	if err != nil {
		return nil, err
	}
	self, err := tryAccess(ctx, client, info)
	if err != nil {
		return nil, err
	}
	access := Finding{Check: check, Status: OK, Detail: "the API and git answer to " + self.Login}
	if info.Empty {
		access.Detail += "; it has no commit yet"
	}
	rules, err := checkRules(ctx, "rules of "+check, client, cmp.Or(info.DefaultBranch, "main"), settings)
	if err != nil {
		return nil, err
	}
	findings := append([]Finding{access}, rules...)
	if pipelines, has := client.(forge.Pipelines); has && !info.Empty {
		fault, err := pipelines.PipelineFault(ctx, info.DefaultBranch)
		if err != nil {
			return nil, err
		}
		if fault != "" {
			findings = append(findings, Finding{"pipelines of " + check, Warning, "those that the bot starts will fail", fault})
		}
	}
	return findings, nil
}

type accessProbe interface {
	Self(ctx context.Context) (forge.User, error)
	CanWrite(ctx context.Context, user forge.User) (bool, error)
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
	Credentials(ctx context.Context, purpose forge.Purpose) (forge.Credentials, error)
}

// tryAccess does the reads that the bot depends on, and asks whether it may write.
func tryAccess(ctx context.Context, client accessProbe, info forge.RepoInfo) (forge.User, error) {
	self, err := client.Self(ctx)
	if err != nil {
		return self, err
	}
	if writes, err := client.CanWrite(ctx, self); err != nil {
		return self, err
	} else if !writes {
		return self, fmt.Errorf("%w: %s may not push", forge.ErrDenied, self.Login)
	}
	if !info.Empty { // Gitea has no pull requests to list until then
		if _, err := client.PullsFrom(ctx, info.DefaultBranch); err != nil {
			return self, err
		}
	}
	credentials, err := client.Credentials(ctx, forge.ForRestack)
	if err != nil {
		return self, err
	}
	return self, git.Reach(ctx, git.Remote{URL: info.CloneURL, Username: credentials.Username, Password: credentials.Password})
}

func forgeFailure(check string, kind forge.Kind, err error) Finding {
	variables := kind.Setting("*")
	fix := "check the address in " + variables + ", and that this host can reach it"
	_, limited := errors.AsType[*forge.RateLimitError](err)
	switch {
	case errors.Is(err, forge.ErrDenied):
		fix = "check the credentials in " + variables + ", and give the bot write access to the code and the pull requests"
	case errors.Is(err, forge.ErrNotFound):
		fix = "check the name in HARNESS_REPOS, and install the App on the repository or invite the bot's account"
	case errors.Is(err, git.ErrUnreachable):
		fix = "let git on this host reach the repository's clone address, and give the credentials access to the code"
	case limited:
		fix = "try again then"
	}
	return Finding{check, Failed, err.Error(), fix}
}

// checkEvents looks at the webhook of each repository, or at an App's one.
func checkEvents(ctx context.Context, account providers.Account, repos []forge.Repo) (findings []Finding) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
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

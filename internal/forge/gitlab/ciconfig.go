package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge/rest"
)

var (
	// noJobs matches what GitLab has said, over its versions, when rules leave nothing to run.
	noJobs = regexp.MustCompile(`(?i)would have been empty|pipeline did not run|filtered out by workflow rules|will not run for the selected trigger|no stages / jobs`)
	// deniedInclude matches what it says of an included project or component that the user may not read.
	deniedInclude = regexp.MustCompile(`(?i)not found or access denied|you don't have sufficient permissions|cannot be accessed by an external user`)
)

const includeAdvice = "The bot's account cannot read a project that the CI configuration includes.\n" +
	"Make it a Reporter there, or replace a token's bot with a service account.\n" +
	"A landing then starts CI again."

func explainInclude(fault string) string { return includeAdvice + "\nGitLab says: " + fault }

// configElsewhere reports whether the CI configuration is in another project, or at an address.
func configElsewhere(project *gl.Project) bool {
	return strings.Contains(project.CIConfigPath, "@") || strings.Contains(project.CIConfigPath, "://")
}

// configAt returns the id of the CI configuration's blob, or "" if a commit or branch has none.
func (c *client) configAt(ctx context.Context, project *gl.Project, ref string) (string, error) {
	path := "repository/files/" + url.PathEscape(cmp.Or(project.CIConfigPath, ".gitlab-ci.yml"))
	file, _, err := send[gl.File](ctx, c, http.MethodGet, path, &gl.GetFileOptions{Ref: &ref})
	if rest.Answered(err, http.StatusNotFound, "") {
		err = nil
	}
	return file.BlobID, err
}

// usesCI reports whether GitLab may have a pipeline to run for a merge request.
func (c *client) usesCI(ctx context.Context, project *gl.Project, head, base string) (bool, error) {
	switch {
	case project.BuildsAccessLevel == gl.DisabledAccessControl:
		return false, nil
	case configElsewhere(project) || project.AutoDevopsEnabled:
		return true, nil
	}
	for _, ref := range []string{head, base} {
		if config, err := c.configAt(ctx, project, ref); config != "" || err != nil {
			return config != "", err
		}
	}
	// Only a Maintainer is told of Auto DevOps, and a policy needs no file either.
	last, _, err := send[[]pipeline](ctx, c, http.MethodGet, "pipelines",
		&gl.ListProjectPipelinesOptions{ListOptions: gl.ListOptions{PerPage: 1}, Ref: &base, Source: new("push")})
	return len(last) > 0, err
}

type lintResult struct {
	Valid  bool     `json:"valid"`
	Errors []string `json:"errors"`
	Jobs   []job    `json:"jobs"`
	// Merged is the configuration with all that it includes.
	Merged string `json:"merged_yaml"`
}

// lint reads the configuration with the bot's rights. Its result is empty where GitLab does not let the bot ask.
func (c *client) lint(ctx context.Context, options gl.ProjectLintOptions) (lintResult, error) {
	result, _, err := send[lintResult](ctx, c, http.MethodGet, "ci/lint", &options)
	if rest.Hidden(err) {
		err = nil
	}
	return result, err
}

// mayAskForDraft reports whether a commit's rules may give a draft other jobs. Older ones tell it by its title.
func (c *client) mayAskForDraft(ctx context.Context, commit string) (bool, error) {
	config, err := c.lint(ctx, gl.ProjectLintOptions{ContentRef: &commit})
	return !config.Valid || strings.Contains(config.Merged, "CI_MERGE_REQUEST_DRAFT") || strings.Contains(config.Merged, "CI_MERGE_REQUEST_TITLE"), err
}

// pushPlan is what GitLab would run if a branch were pushed.
type pushPlan struct {
	// known is false if the configuration has a fault, or is not in the repository.
	known bool
	jobs  []job
}

// planOfPush counts each rule on changed paths as met, as GitLab does for all that is no real push.
func (c *client) planOfPush(ctx context.Context, branch, head string) (pushPlan, error) {
	result, err := c.lint(ctx, gl.ProjectLintOptions{ContentRef: &head, DryRun: new(true), DryRunRef: &branch, IncludeJobs: new(true)})
	return pushPlan{known: result.Valid || slices.ContainsFunc(result.Errors, noJobs.MatchString), jobs: result.Jobs}, err
}

func (p pushPlan) runsNothing() bool { return p.known && len(p.jobs) == 0 }

// exceeds reports whether it has a job that counts, and is not among these.
func (p pushPlan) exceeds(names map[string]bool) bool {
	return slices.ContainsFunc(p.jobs, func(j job) bool { return !j.AllowFailure && !names[j.Name] })
}

func (c *client) PipelineFault(ctx context.Context, ref string) (string, error) {
	result, err := c.lint(ctx, gl.ProjectLintOptions{ContentRef: &ref})
	if i := slices.IndexFunc(result.Errors, deniedInclude.MatchString); i >= 0 {
		return explainInclude(result.Errors[i]), nil
	}
	return "", err
}

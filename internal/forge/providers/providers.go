// Package providers lists the kinds of forge, and connects to those that the server's settings name.
package providers

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// All is the one list of forges. Where a host could be that of two, the first is taken.
var All = []forge.Provider{
	github.Provider,
	gitlab.Provider,
	gitea.Provider,
}

// Name is a forge's name as its makers write it, or the kind itself if that is not listed.
func Name(kind forge.Kind) string {
	if i := slices.IndexFunc(All, func(p forge.Provider) bool { return p.Kind == kind }); i >= 0 {
		return All[i].Name
	}
	return string(kind)
}

// CIGlobs match the CI definitions of all forges, since a repository may be mirrored to another.
func CIGlobs() (globs []string) {
	for _, p := range All {
		globs = append(globs, p.CIGlobs...)
	}
	return globs
}

// CIPaths are in a repository only if it uses the CI of some forge. Folders of workflows come first.
func CIPaths() []string {
	var folders, files []string
	for _, p := range All {
		folders, files = append(folders, p.WorkflowFolders...), append(files, p.PipelineFiles...)
	}
	return append(folders, files...)
}

// OutsideCIPaths are the files and folders that define the CI of a service other than the forge.
var OutsideCIPaths = []string{
	".circleci", ".buildkite", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml", ".drone.yml", ".travis.yml", ".cirrus.yml",
	".semaphore", "appveyor.yml", ".appveyor.yml", "azure-pipelines.yml", "azure-pipelines.yaml", "Jenkinsfile",
}

// BotIdents is a regular expression for the BotIdent of any forge, in any letter case.
func BotIdents() string {
	return "(?i)" + strings.Join(slicesx.Map(All, func(p forge.Provider) string { return p.BotIdent }), "|")
}

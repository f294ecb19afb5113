package story

import "github.com/agentharness/agent-harness/internal/test/standin"

// WithGitLabCI commits a CI configuration to main.
func (s *Story) WithGitLabCI(ci standin.GitLabCI) {
	s.T.Helper()
	s.OnMain("add CI", standin.GitLabCIFile, "# see SetGitLabCI\n")
	s.Repo.SetGitLabCI(ci)
}

package story

import (
	"crypto/ed25519"
	"encoding/pem"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

func UnderEachStrategy(t *testing.T, tell func(s *Story, rebases bool)) {
	t.Parallel()
	for _, strategy := range []string{"rebase", "merge"} {
		t.Run(strategy, func(t *testing.T) {
			OnEachForge(t, func(s *Story) {
				s.Configure("chain:\n  strategy: " + strategy + "\n")
				if strategy == "merge" {
					s.Repo.SetRules(standin.Rules{NoForcePush: []string{"*"}})
				}
				tell(s, strategy == "rebase")
			})
		})
	}
}

// AddChainedRepo makes another repository, with main ← X ← Y.
func (s *Story) AddChainedRepo(name string) *standin.Repo {
	s.T.Helper()
	repo, err := s.Forge.CreateRepo(name)
	s.Must(err)
	for _, c := range []standin.Commit{{Branch: "main"}, {Branch: "X", From: "main"}, {Branch: "Y", From: "X"}} {
		c.Message, c.Files = c.Branch, map[string]string{c.Branch: "work\n"}
		_, err = repo.Commit(s.Writer, c)
		s.Must(err)
		if c.From != "" {
			_, err = repo.Open(s.Writer, standin.NewPull{Branch: c.Branch, Base: c.From})
			s.Must(err)
		}
	}
	return repo
}

// AmendedParent is a chain in which A's last commit has lost a change that B still has.
func (s *Story) AmendedParent() {
	s.Branch("A", "main")
	s.Commit("a1", "a1", "a1\n")
	s.Commit("a2", "a2", "a2\n", "regret", "unwanted\n")
	s.Open("A", "main")
	s.Grow("B", "A")
	s.Grow("C", "B")
	s.Settle()
	s.On("A")
	s.Amend("regret", "")
	s.Push("A")
	s.Settle()
}

func (s *Story) Restacked() {
	s.T.Helper()
	s.Shows("B", "main", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	s.Says(s.ChainComment("B"), "Restacked onto `main`")
	s.Says(s.ChainComment("C"), "Restacked onto `B`")
}

func (s *Story) GiveSigningKey() ssh.PublicKey {
	public, private, err := ed25519.GenerateKey(nil)
	s.Must(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	s.Must(err)
	s.Settings.SigningKey = string(pem.EncodeToMemory(block))
	key, err := ssh.NewPublicKey(public)
	s.Must(err)
	return key
}

// NextSecond waits until a forge can tell the time from now.
func NextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// WithGitLabCI commits a CI configuration to main.
func (s *Story) WithGitLabCI(ci standin.GitLabCI) {
	s.T.Helper()
	s.OnMain("add CI", standin.GitLabCIFile, "# see SetGitLabCI\n")
	s.Repo.SetGitLabCI(ci)
}

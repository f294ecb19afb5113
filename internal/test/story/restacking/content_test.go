package restacking

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// These stories are about what a replay makes of commits and files.

func TestRestackKeepsTheEditsInAMergeCommit(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Branch("side", "A")
	s.Commit("side", "side", "side\n")
	s.Branch("B", "A")
	s.Commit("b1", "b1", "b1\n")
	s.Git("merge", "--quiet", "--no-commit", "side")
	s.Commit("merge side", "b1", "edited in the merge\n")
	s.Open("B", "A")
	s.Grow("C", "B")
	s.Squash("A")
	s.Shows("B", "main", "b1", "side", "merge side")
	s.Shows("C", "B", "c1", "c2")
	require.Equal(t, "edited in the merge", s.File("C", "b1"))
}

func TestRestackLetsARevertOnTheTrunkStand(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.OnMain("a mistake", "mistake", "wrong\n")
	s.On("B")
	s.Git("merge", "--quiet", "main")
	s.Push("B")
	s.OnMain("revert the mistake", "mistake", "")
	s.Squash("A")
	require.Equal(t, "b1\nb2", s.OnForge("diff", "--name-only", "main", "B"))
}

func TestRestackHeedsMergeAttributes(t *testing.T) {
	const ten = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
	begin := func(s *story.Story, attributes, inB, onMain string) {
		s.OnMain("attributes", "docs/.gitattributes", attributes, "docs/log", ten)
		s.Grow("A", "main")
		s.Branch("B", "A")
		s.Commit("b1", "docs/log", inB)
		s.Open("B", "A")
		s.OnMain("other", "docs/log", onMain)
		s.Squash("A")
	}
	t.Run("union", func(t *testing.T) {
		s := story.OnGitHub(t)
		begin(s, "log merge=union\n", ten+"B\n", ten+"main\n")
		require.Equal(t, ten+"main\nB", s.File("B", "docs/log"))
	})
	t.Run("binary", func(t *testing.T) {
		s := story.OnGitHub(t)
		begin(s, "log merge=binary\n", ten+"B\n", "main\n"+ten)
		s.Says(s.ChainComment("B"), "conflicts with `main`", "`docs/log`")
	})
	t.Run("custom driver", func(t *testing.T) {
		home := t.TempDir()
		ran := filepath.Join(home, "ran")
		require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[merge \"custom\"]\n\tdriver = touch "+ran+"\n"), 0o600))
		t.Setenv("HOME", home)
		s := story.New(t, story.AsApp)
		begin(s, "log merge=custom\n", ten+"B\n", "main\n"+ten)
		require.Equal(t, "main\n"+ten+"B", s.File("B", "docs/log"))
		require.NoFileExists(t, ran)
	})
}

func TestRestackKeepsEmptyCommitsAndDropsEmptiedOnes(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Commit("becomes empty", "fix", "fix\n")
	s.Commit("was empty")
	s.Commit("b1", "b1", "b1\n")
	s.Open("B", "A")
	s.OnMain("the same fix", "fix", "fix\n")
	s.Squash("A")
	s.Shows("B", "main", "was empty", "b1")
	s.Says(s.ChainComment("B"), "Left out", "`becomes empty`", "Its diff changed")
}

const (
	oddAuthor  = "author Jo Jr. <jo@example.com> 1234567890 -0330\n"
	oddHeaders = "encoding ISO-8859-1\nchange-id kxyzqrst\n"
	oddMessage = "\ncaf\xe9\n\n\n  trailing  \n# not a comment"
)

// oddCommit is a chain whose B has a commit that porcelain would tidy up.
func oddCommit(s *story.Story) {
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Write("b1", "b1\n")
	raw := "tree " + s.Git("write-tree") + "\nparent " + s.Git("rev-parse", "A") + "\n" + oddAuthor + "committer writer <writer@example.com> 1700000000 +0000\n" +
		oddHeaders + "gpgsig -----BEGIN PGP SIGNATURE-----\n \n stale\n -----END PGP SIGNATURE-----\n" + oddMessage
	s.Git("reset", "--quiet", "--hard", s.Feed(raw, "hash-object", "-w", "-t", "commit", "--stdin"))
	s.Open("B", "A")
	s.Squash("A")
}

func TestRestackKeepsBytesAndDropsAStaleSignature(t *testing.T) {
	s := story.OnGitHub(t)
	oddCommit(s)
	raw := s.OnForge("cat-file", "commit", "B")
	s.Says(raw, "parent "+s.Repo.Head("main")+"\n"+oddAuthor+"committer "+s.Forge.Bot.Login+" <")
	require.True(t, strings.HasSuffix(raw, "+0000\n"+oddHeaders+oddMessage), raw)
}

func TestRestackSignsAgainWithTheServersKey(t *testing.T) {
	testenv.Program(t, "ssh-keygen")
	story.OnEachForge(t, func(s *story.Story) {
		signers := filepath.Join(s.Dir, "signers")
		s.Must(os.WriteFile(signers, append([]byte("* "), ssh.MarshalAuthorizedKey(s.GiveSigningKey())...), 0o600))
		s.Repo.SetRules(standin.Rules{Signed: []string{"B"}})
		oddCommit(s)
		s.Says(s.OnForge("-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", "B"), `Good "git" signature`)
		s.Says(s.OnForge("cat-file", "commit", "B"), oddAuthor, oddHeaders, oddMessage)
	})
}

func TestRestackTakesOddFilesAndBranchNames(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const branch = "B;$(touch${IFS}x)'\"&|é`#"
		text := strings.Repeat("a line of text\n", 20)
		s.OnMain("files", "old name", text, "script", "true\n", "moved/here", "here\n"+text+text)
		s.Grow("A", "main")
		s.Branch(branch, "A")
		s.Git("mv", "old name", "new name")
		s.Must(os.Chmod(filepath.Join(s.Path, "script"), 0o755))
		s.Must(os.Symlink("../outside", filepath.Join(s.Path, "link")))
		s.Commit("rename, mode, link", "moved/here", "edited\n"+text+text)
		s.Commit("odd paths", "tab\tand\nnewline", "x\n", "-dash", "x\n", "*", "x\n", ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n",
			"big.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:"+strings.Repeat("0", 64)+"\nsize 12\n")
		s.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
		s.Git("update-index", "--add", "--cacheinfo", "100644,"+s.Git("rev-parse", "HEAD:README")+",caf\xe9")
		s.Git("commit", "--quiet", "--message", "a submodule")
		s.Git("reset", "--quiet", "--hard")
		s.Open(branch, "A")
		s.On("main")
		s.Git("mv", "moved", "elsewhere")
		s.Commit("other", "old name", text+"main\n", "script", "true\nmain\n")
		s.Push("main")
		s.Squash("A")

		s.Git("fetch", "--quiet")
		s.Git("rebase", "--quiet", "--onto", "origin/main", "A", branch)
		require.Equal(s.T, s.Git("log", "--format=%T %s", "origin/main..HEAD"), s.OnForge("log", "--format=%T %s", "main.."+s.Repo.Head(branch)))
		require.Equal(s.T, "main", s.Pull(branch).Base)
	})
}

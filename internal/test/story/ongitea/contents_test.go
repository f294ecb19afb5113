package ongitea

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

var contentRulesOnGitea = []scripted.Rule{
	story.Task("T110", scripted.Run("echo more >> old.bin; cat old.bin old.bin > new.bin")),
	story.Task("T111", scripted.Sleep(time.Hour)),
	story.Task("T113", scripted.Run("cat lib/picture.bin lib/inner/README.md secret/README.md hidden/README.md > T113 2>/dev/null; true")),
	story.Task("T114", scripted.Run("cat lib/picture.bin lib/inner/README.md secret/README.md hidden/README.md > T114 2>/dev/null; true")),
}

// withLFS has a clone run the real git-lfs.
func (s *giteaStory) withLFS(c *forgetest.Checkout) *forgetest.Checkout {
	testenv.Program(s.t, "git-lfs")
	c.Git("lfs", "install", "--local")
	return c
}

func (s *giteaStory) read(c *forgetest.Checkout, files ...string) string {
	out, err := c.Run("cat", files...)
	require.NoError(s.t, err, out)
	return out
}

func lfsOnGitea(s *giteaStory) {
	s.withLFS(s.Checkout)
	s.Checkout.Commit(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	s.Checkout.Commit("old.bin", "old\n")
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: grep -qx more new.bin && git diff --exit-code\n")
	s.Checkout.Commit(story.TasksFile, "- [ ] T110 Draw\n- [ ] T111 Paint\n- [ ] T112 Frame\n")
	s.Git("push", "origin", "main")
	s.Git("switch", "--create", "A")
	s.Checkout.Commit("lost.bin", string(lfs.Pointer{OID: strings.Repeat("1", 64), Size: 5}.Text()))
	s.Git("push", "--no-verify", "origin", "A")
	s.pulls["A"] = s.Propose("A", "main", "A")

	// The judge has only what it gets from the forge.
	judge := s.withLFS(forgetest.Clone(s.t, s.CloneURL, s.gitea.Reader.Credentials()))
	judge.Git("config", "lfs.fetchexclude", "lost.bin")
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T110 T111")
	s.eventually(func(t *assert.CollectT) {
		out, _ := s.Run("grep", "-rh", "Working on", filepath.Join(s.dataDir, "runner", "logs"))
		assert.Contains(t, out, "T111")
	})
	// The job goes on from its checkpoint, at a runner that has none of its objects.
	forget := func() { require.NoError(s.t, os.RemoveAll(filepath.Join(s.dataDir, "runner", "mirrors"))) }
	s.awake.Lock()
	s.stopServer()
	forget()
	s.startServer(
		scripted.On("which are committed with your work: third.bin", scripted.Say("It is all there.")),
		story.Task("T112", scripted.Write("third.bin", "third\n")),
		scripted.On("Make it teal", scripted.Run("cat new.bin > seen")),
		story.Task("T111", scripted.NeedsPerson("Which colour?")),
	)
	s.awake.Unlock()
	s.says("A", "reply", "Which colour?", "harness/wip/", "Only the LFS pointer of `lost.bin`", "the forge does not have its object")
	judge.Git("fetch")
	judge.Git("switch", "--detach", judge.Git("for-each-ref", "--format=%(refname)", "refs/remotes/origin/harness/wip"))
	require.Equal(s.t, "old\nmore\nold\nmore\nold\nmore", s.read(judge, "old.bin", "new.bin"))
	require.Empty(s.t, judge.Git("status", "--porcelain"))
	judge.Git("lfs", "fsck", "--pointers")

	forget()
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness retry\nMake it teal")
	s.says("A", "reply", "Verified with")
	judge.Git("fetch")
	judge.Git("switch", "--detach", "origin/A")
	require.Equal(s.t, "old\nmore\nold\nmore", s.read(judge, "seen"))
	require.Contains(s.t, judge.Git("show", "HEAD:new.bin"), "oid sha256:")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { assert.Fail(s.t, ".lfsconfig was followed") }))
	defer elsewhere.Close()
	s.Git("pull", "--ff-only", "origin", "A")
	s.Checkout.Commit(".lfsconfig", "[lfs]\n\turl = "+elsewhere.URL+"/store\n")
	s.Git("push", "--no-verify", "origin", "A")
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T112")
	s.says("A", "reply", "could not be stored", "third.bin: .lfsconfig names another LFS server", "<data>/runner/unsent/")

	s.Git("rm", ".lfsconfig")
	s.Git("commit", "--message", "Keep the files on the forge")
	s.Git("push", "--no-verify", "origin", "A")
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness retry")
	s.says("A", "reply", "T112", "Verified with")
	judge.Git("fetch")
	judge.Git("switch", "--detach", "origin/A")
	require.Equal(s.t, "third", s.read(judge, "third.bin"), "the retry's agent wrote nothing")
	require.Contains(s.t, judge.Git("show", "HEAD:third.bin"), "oid sha256:")
}

// link stages a submodule.
func link(c *forgetest.Checkout, path, url, commit string) {
	c.Git("config", "--file", ".gitmodules", "submodule."+path+".path", path)
	c.Git("config", "--file", ".gitmodules", "submodule."+path+".url", url)
	c.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	c.Git("add", ".gitmodules")
}

func submodulesOnGitea(s *giteaStory) {
	admin, owner := s.gitea.Admin.API, s.Owner.UserName
	hide := func(name string) {
		_, _, err := admin.EditRepo(owner, name, sdk.EditRepoOption{Private: new(true)})
		require.NoError(s.t, err)
	}
	private := func(name string) (*giteatest.Repo, string) {
		repo := s.gitea.CreateRepo(s.t, name)
		hide(name)
		branch, _, err := admin.GetRepoBranch(owner, name, "main")
		require.NoError(s.t, err)
		return repo, branch.Commit.ID
	}
	secret, secretHead := private("secret")
	_, hiddenHead := private("hidden")
	_, err := admin.AddCollaborator(owner, "secret", s.gitea.Writer.Login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeRead)})
	require.NoError(s.t, err)
	_, err = admin.DeleteCollaborator(owner, "hidden", s.gitea.Writer.Login)
	require.NoError(s.t, err)

	lib := s.withLFS(forgetest.Clone(s.t, s.gitea.CreateRepo(s.t, "lib").CloneURL, s.gitea.Writer.Credentials()))
	link(lib, "inner", secret.CloneURL, secretHead)
	lib.Commit(".gitattributes", "*.bin filter=lfs -text\n")
	libHead := lib.Commit("picture.bin", "picture\n")
	lib.Git("push", "origin", "main")

	link(s.Checkout, "lib", "../lib.git", libHead)
	link(s.Checkout, "secret", fmt.Sprintf("git@127.0.0.1:%s/secret.git", owner), secretHead)
	link(s.Checkout, "hidden", "../hidden", hiddenHead)
	link(s.Checkout, "unpushed", "../lib", strings.Repeat("1", 40))
	link(s.Checkout, "foreign", "https://forge.invalid/team/lib.git", libHead)
	s.Checkout.Commit(config.RepoFile, "version: 1\nrun:\n  verify: grep -qx picture lib/picture.bin\n")
	s.Checkout.Commit(story.TasksFile, "- [ ] T113 Look\n- [ ] T114 Look again\n")
	s.Git("switch", "--create", "A")
	link(s.Checkout, "added", "../"+s.Name, s.Git("rev-parse", "main"))
	s.Checkout.Commit("a", "a\n")
	s.Git("push", "origin", "main", "A")
	s.pulls["A"] = s.Propose("A", "main", "A")

	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T113")
	s.says("A", "reply", "Verified with",
		"`hidden`, `lib/inner`, `secret`: `it is not public, and this repository is`",
		"`added`: `the default branch's .gitmodules does not name it`",
		"`foreign`: `it is not on this forge`",
		"`unpushed`: `team/lib lacks the commit 111111111111")
	s.fetch()
	require.Equal(s.t, "picture", s.Git("show", "origin/A:T113"))

	hide(s.Name)
	s.Comment(s.gitea.Writer, s.pulls["A"], "/harness run T114")
	s.says("A", "reply", "T114", "Verified with", "submodule `hidden`: `it does not exist, or the forge does not show")
	s.fetch()
	require.Equal(s.t, []string{"picture", "#", "secret", "#", "secret"}, strings.Fields(s.Git("show", "origin/A:T114")))
}

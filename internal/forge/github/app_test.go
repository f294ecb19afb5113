package github_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const workflow = ".github/workflows/ci.yml"

func newApp(t *testing.T) *forgetest.Scene {
	t.Helper()
	return forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, App: true})
}

func credentials(t *testing.T, s *forgetest.Scene, purpose forge.Purpose) forge.Credentials {
	t.Helper()
	credentials, err := s.Client.Credentials(t.Context(), purpose)
	require.NoError(t, err)
	return credentials
}

func mints(s *forgetest.Scene) (count int) {
	for _, request := range s.Requests() {
		if strings.HasSuffix(request.Path, "/access_tokens") {
			count++
		}
	}
	return count
}

func TestATokenOpensOneRepository(t *testing.T) {
	s := newApp(t)
	other, err := s.CreateRepo("team/other")
	require.NoError(t, err)
	for _, purpose := range []forge.Purpose{forge.ForRestack, forge.ForAgentWork} {
		out, err := forgetest.Clone(t, s.Repo.CloneURL(), credentials(t, s, purpose)).Try("ls-remote", other.CloneURL())
		require.Error(t, err)
		assert.Contains(t, out, "not found")
	}
}

func TestAnAgentsWorkCannotChangeWorkflows(t *testing.T) {
	s := newApp(t)
	checkout := forgetest.Clone(t, s.Repo.CloneURL(), credentials(t, s, forge.ForAgentWork))
	checkout.Commit(workflow, "on: push")
	out, err := checkout.Try("push", "origin", "HEAD:refs/heads/work")
	require.Error(t, err)
	assert.Equal(t, forge.RuleWorkflows, s.Client.RefusedBy(out), out)

	checkout.Credentials = credentials(t, s, forge.ForRestack)
	checkout.Git("push", "origin", "HEAD:refs/heads/work")
}

func TestManyCallersShareOneTokenAndOneReplacement(t *testing.T) {
	s := newApp(t)
	s.Open("a", "main")
	for round := 1; round <= 2; round++ {
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				_, err := s.Adapter.Client(s.Ref()).CreateComment(t.Context(), forge.Conversation{Pull: 1}, "text")
				assert.NoError(t, err)
			})
		}
		callers.Wait()
		assert.Equal(t, round, mints(s))
		assert.Len(t, s.Repo.Comments(1), 8*round)
		s.SetRevoked(s.Bot, true)
	}
}

func TestANewTokenIsGivenTimeToWork(t *testing.T) {
	s := newApp(t)
	s.Open("a", "main")
	s.SetTokenLag(400 * time.Millisecond)
	for round := 1; round <= 2; round++ {
		_, err := s.Client.CreateComment(t.Context(), forge.Conversation{Pull: 1}, "text")
		require.NoError(t, err)
		assert.Equal(t, round, mints(s))
		assert.Len(t, s.Repo.Comments(1), round)
		s.SetRevoked(s.Bot, true)
	}
}

func TestAPermissionThatANewTokenLacksIsNotWaitedFor(t *testing.T) {
	s := newApp(t)
	s.Open("a", "main")
	s.SetPermissions(standin.Permissions{"metadata": "read", "pull_requests": "read"})
	_, err := s.Client.CreateComment(t.Context(), forge.Conversation{Pull: 1}, "text")
	require.ErrorIs(t, err, forge.ErrDenied)
	assert.Len(t, s.Requests(), mints(s)+1)
}

func TestATokenNearItsEndIsReplaced(t *testing.T) {
	s := newApp(t)
	expires, err := json.Marshal(time.Now().Add(2 * time.Minute))
	require.NoError(t, err)
	s.Inject(standin.Fault{Path: "access_tokens", Status: http.StatusCreated, Body: fmt.Sprintf(`{"token": "old", "expires_at": %s}`, expires)})
	assert.Equal(t, "old", credentials(t, s, forge.ForRestack).Password)
	assert.NotEqual(t, "old", credentials(t, s, forge.ForRestack).Password)
}

func TestAMissingOrStaleInstallationIsLookedUp(t *testing.T) {
	for _, installation := range []int64{0, standin.InstallationID + 1} {
		s := newApp(t)
		repo := s.Ref()
		repo.Installation = installation
		_, err := s.Adapter.Client(repo).Info(t.Context())
		require.NoError(t, err)
	}
}

func TestARepositoryIsFollowedToAnotherOwnersInstallation(t *testing.T) {
	s := newApp(t)
	repo := s.Ref()
	repo.Installation = standin.InstallationID + 1
	s.Inject(standin.Fault{Path: fmt.Sprintf("/%d/access_tokens$", repo.Installation), Times: -1, Status: http.StatusUnprocessableEntity,
		Body: `{"message":"There is at least one repository that does not exist or is not accessible to the parent installation."}`})
	info := func() error {
		_, err := s.Adapter.Client(repo).Info(t.Context())
		return err
	}
	lift := s.Inject(standin.Fault{Path: "/installation$", Times: -1, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`})
	require.ErrorIs(t, info(), forge.ErrUninstalled)
	lift()
	require.NoError(t, info())
}

func TestAPermissionWorksAsSoonAsItIsGranted(t *testing.T) {
	s := newApp(t)
	all := s.Permissions()
	s.SetPermissions(standin.Permissions{"metadata": "read"})
	status := forge.Status{Commit: s.Repo.Head("main"), Name: "name", State: forge.Success}
	require.ErrorContains(t, s.Client.SetStatus(t.Context(), status), "grant the App or token statuses=write")
	_, err := s.Client.Credentials(t.Context(), forge.ForAgentWork)
	require.ErrorIs(t, err, forge.ErrDenied)

	s.SetPermissions(all)
	require.NoError(t, s.Client.SetStatus(t.Context(), status))
}

func TestChecksWithDifferentKeysStayApart(t *testing.T) {
	s := newApp(t)
	head := s.Repo.Head("main")
	for _, key := range []string{"1", "2", "1"} {
		require.NoError(t, s.Client.SetCheck(t.Context(), forge.Check{Status: forge.Status{Commit: head, Name: "run", State: forge.Success}, Key: key}))
	}
	assert.Len(t, s.Repo.Checks(head), 2)
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	s := newApp(t)
	for name, key := range map[string][]byte{
		"with CRLF and a BOM": append([]byte("\ufeff"), bytes.ReplaceAll(s.PrivateKey, []byte("\n"), []byte("\r\n"))...),
		"on one line":         bytes.ReplaceAll(s.PrivateKey, []byte("\n"), []byte(`\n`)),
	} {
		adapter, err := github.New(github.Options{APIURL: s.APIURL + "/", AppID: s.AppID, PrivateKey: key})
		require.NoError(t, err, name)
		_, err = adapter.Repo(t.Context(), "team/widgets")
		require.NoError(t, err, name)
	}

	for want, opts := range map[string]github.Options{
		"needs a token":            {},
		"both its id":              {AppID: 1},
		"not both":                 {AppID: 1, PrivateKey: s.PrivateKey, Token: "token"},
		"content of the .pem file": {AppID: 1, PrivateKey: []byte("/etc/key.pem")},
		"starts with https://":     {APIURL: "github.example", Token: "token"},
		"no account, password":     {APIURL: "https://bot:hunter2@github.example", Token: "token"},
		"a line break":             {Token: "hunter2\nhunter2"},
	} {
		_, err := github.New(opts)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	for want, opts := range map[string]github.Options{
		"id and private key do not match": {APIURL: s.APIURL, AppID: s.AppID + 1, PrivateKey: s.PrivateKey},
		"check the API's address":         {APIURL: s.URL, Token: s.Writer.Token + "\n"},
	} {
		adapter, err := github.New(opts)
		require.NoError(t, err)
		_, err = adapter.Repo(t.Context(), "team/widgets")
		require.ErrorContains(t, err, want)
	}
}

func TestTheManifestSufficesAndHasNothingSpare(t *testing.T) {
	text, err := os.ReadFile("../../../app.yml")
	require.NoError(t, err)
	var manifest struct {
		Permissions standin.Permissions `yaml:"default_permissions"`
		Events      []string            `yaml:"default_events"`
	}
	require.NoError(t, yaml.Unmarshal(text, &manifest))

	works, events := doEverything(t, manifest.Permissions)
	assert.True(t, works)
	assert.ElementsMatch(t, manifest.Events, events)
	for name, level := range manifest.Permissions {
		less := maps.Clone(manifest.Permissions)
		delete(less, name)
		if level == "write" {
			less[name] = "read"
		}
		works, events := doEverything(t, less)
		assert.False(t, works && len(events) == len(manifest.Events), "%s: %s is spare", name, level)
	}
}

// doEverything reports whether an App can do all the bot's kinds of work, and which events tell it something.
func doEverything(t *testing.T, permissions standin.Permissions) (works bool, events []string) {
	ctx, s := t.Context(), newApp(t)
	s.SetPermissions(permissions)
	s.Hooks.SendTo(forgetest.Listen(t, s.Adapter, s.WebhookSecret).URL)
	number := s.Open("a", "main")
	id, err := s.Repo.Comment(s.Writer, number, "/harness help")
	require.NoError(t, err)
	head := s.Repo.Head("a")
	s.Repo.Report(s.Writer, standin.Result{Commit: head, Name: "job", State: forge.Failure, Log: "It failed.\n"})
	s.Repo.Report(s.Writer, standin.Result{Commit: head, Name: "outside", State: forge.Success})
	require.NoError(t, s.Repo.SubmitReview(s.Reader, number, standin.NewReview{Lines: []standin.LineComment{{Path: "a.txt", Line: 1, Body: "Why?"}}}))
	issue := s.Repo.OpenIssue(s.Writer, "An issue", "")
	require.NoError(t, s.Repo.LabelIssue(s.Writer, issue, "harness"))
	require.NoError(t, s.Hooks.Wait(ctx))
	for _, d := range s.Hooks.Sent() {
		if _, told := deliver(t, d.Event, d.Body); len(told) > 0 {
			events = append(events, d.Event)
		}
	}

	status := forge.Status{Commit: head, Name: "name", State: forge.Success}
	s.Repo.Protect("main")
	_, errMerger := s.Client.CanMerge(ctx, s.Writer.User, "main")
	_, errIssue := s.Client.CreateComment(ctx, forge.Conversation{Issue: issue}, "An answer")
	failed, errFailed := s.Client.FailedChecks(ctx, number, head)
	_, errWrite := s.Client.CanWrite(ctx, s.Writer.User)
	_, errBranches := s.Client.Rules(ctx, "main")
	_, errEvents := s.Client.ClosedWithBase(ctx, number)
	checkout := forgetest.Clone(t, s.Repo.CloneURL(), credentials(t, s, forge.ForRestack))
	checkout.Commit(workflow, "on: push")
	_, errPush := checkout.Try("push", "origin", "HEAD:refs/heads/b")
	err = errors.Join(errMerger, errIssue, errFailed, errWrite, errBranches, errEvents, errPush,
		s.Client.Acknowledge(ctx, forge.Comment{Conversation: forge.Conversation{Pull: number}, ID: id}), s.Client.Retarget(ctx, number, "b"),
		s.Client.SetStatus(ctx, status), s.Client.SetCheck(ctx, forge.Check{Status: status}))
	return err == nil && len(s.Repo.Checks(head)) == 2 && failed[0].Log != "", events
}

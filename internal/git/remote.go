package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Remote is another repository: a URL or a path, with credentials for HTTP.
type Remote struct {
	URL      string
	Username string
	Password string
}

// ErrUnreachable marks a failure of the network, the remote or the credentials.
var ErrUnreachable = errors.New("cannot reach the repository with git")

var unreachable = regexp.MustCompile(`unable to access|Authentication failed|could not read Username|repository '.*' not found|RPC failed|Internal Server Error`)

// ErrDenied is an ErrUnreachable where the remote answered 403 or 404.
var ErrDenied = fmt.Errorf("%w", ErrUnreachable)

var denied = regexp.MustCompile(`returned error: 40[34]|repository '.*' not found`)

const credentialsRefused = "the credentials were refused; the token may be revoked or expired"

// runRemote runs git against a remote. The password travels in the environment, so
// that it is in no URL, argument list or file.
func (r *Repo) runRemote(ctx context.Context, remote Remote, args ...string) (string, error) {
	env := []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120"}
	if remote.Password != "" {
		basic := base64.StdEncoding.EncodeToString([]byte(remote.Username + ":" + remote.Password))
		env = append(env, "GIT_CONFIG_COUNT=2",
			"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic "+basic,
			"GIT_CONFIG_KEY_1=http.followRedirects", "GIT_CONFIG_VALUE_1=false")
	}
	out, err := r.withEnv(env...).run(ctx, args...)
	if failed, ok := errors.AsType[*Error](err); ok && unreachable.MatchString(failed.Stderr) {
		if strings.Contains(failed.Stderr, "could not read Username") {
			failed.Stderr = credentialsRefused
		}
		kind := ErrUnreachable
		if denied.MatchString(failed.Stderr) {
			kind = ErrDenied
		}
		err = fmt.Errorf("%w: %w", kind, err)
	}
	return out, err
}

// AllBranches is the refspec that makes a mirror's branches those of the remote.
const AllBranches = "+refs/heads/*:refs/heads/*"

// AllTags is to tags what AllBranches is to branches.
const AllTags = "+refs/tags/*:refs/tags/*"

// ErrNotOnRemote means that the remote does not have, or will not give, a ref or commit.
var ErrNotOnRemote = errors.New("the remote lacks it")

var notOnRemote = regexp.MustCompile(`couldn't find remote ref|not our ref|unadvertised object`)

var fetchArgs = []string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules"}

// Fetch gets refspecs from the remote, and deletes the refs under them that it no longer has.
func (r *Repo) Fetch(ctx context.Context, remote Remote, refspecs ...string) error {
	return r.fetch(ctx, remote, []string{"--prune"}, refspecs)
}

func (r *Repo) fetch(ctx context.Context, remote Remote, options, refspecs []string) error {
	_, err := r.runRemote(ctx, remote, slices.Concat(fetchArgs, options, []string{"--", remote.URL}, refspecs)...)
	if failed, ok := errors.AsType[*Error](err); ok && notOnRemote.MatchString(failed.Stderr) {
		return fmt.Errorf("%w: %w", ErrNotOnRemote, err)
	}
	return err
}

// FetchInto points a local ref at a ref or commit of the remote, which may be shallow.
// A path must be that of a Checkout, which the user's own git has trusted.
func (r *Repo) FetchInto(ctx context.Context, remote Remote, from, ref string) error {
	args := append(slices.Clone(fetchArgs), "--update-shallow")
	if filepath.IsAbs(remote.URL) { // its settings may name files under ~ or hide refs, and its folder may be another user's
		args = append(args, "--upload-pack="+shellquote.Join("env", "HOME="+os.Getenv("HOME"), "git",
			"-c", "safe.directory=*", "-c", "uploadpack.hideRefs=!"+from, "upload-pack"))
	}
	_, err := r.runRemote(ctx, remote, append(args, "--", remote.URL, "+"+from+":"+ref)...)
	return err
}

// Reach returns nil if git can read from the remote.
func Reach(ctx context.Context, remote Remote) error {
	// Without a GIT_DIR, git would heed the configuration of any repository that it is run in.
	nowhere := Repo{env: append(isolatedEnv(), "GIT_DIR="+os.DevNull)}
	_, err := nowhere.runRemote(ctx, remote, "ls-remote", "--", remote.URL, "HEAD")
	return err
}

var signInPage = regexp.MustCompile(`unable to update url base from redirection|is this a git repository`)

// IsPublic reports whether git can read a repository with no credentials. It fails if the forge gives no answer to that.
func IsPublic(ctx context.Context, address string) (bool, error) {
	err := Reach(ctx, Remote{URL: address})
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return err == nil, err
	}
	// A proxy that sends git to its sign-in page gives it no status to go by.
	if errors.Is(err, ErrDenied) || failed.Stderr == credentialsRefused || signInPage.MatchString(failed.Stderr) {
		return false, nil
	}
	return false, err
}

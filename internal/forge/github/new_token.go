package github

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

// tokenLag is how long a new token may take to reach all of GitHub. Until then the API
// may not find it (401) or its permissions (403), and git may not find the repository.
const tokenLag = 10 * time.Second

// issued is an installation token.
type issued struct {
	*gh.InstallationToken
	newUntil time.Time
	// accepted is set once the API has taken it. A 401 after that means that it was revoked.
	accepted atomic.Bool
}

func newIssued(minted *gh.InstallationToken) *issued {
	return &issued{InstallationToken: minted, newUntil: time.Now().Add(tokenLag)}
}

func (t *issued) isUntried() bool { return !t.accepted.Load() && time.Now().Before(t.newUntil) }

// lags reports whether a refusal may be only because the token is new.
func (t *issued) lags(err error) bool {
	refusal, isRefusal := errors.AsType[*rest.Error](err)
	if !isRefusal || refusal.Status != http.StatusUnauthorized && !isNotAccessible(err) {
		return false
	}
	// A token that has worked may have done so on a route that takes no permission.
	if accepted := refusal.Header.Get("X-Accepted-GitHub-Permissions"); accepted != "" && refusal.Status == http.StatusForbidden {
		return t.has(accepted)
	}
	return t.isUntried()
}

func isNotAccessible(err error) bool {
	return rest.Answered(err, http.StatusForbidden, "not accessible")
}

// has reads what GitHub says that a route takes, as in "issues=write; contents=read,pull_requests=write". Any one of the sets will do.
func (t *issued) has(accepted string) bool {
	var granted map[string]string
	encoded, err := json.Marshal(t.Permissions)
	if err != nil || json.Unmarshal(encoded, &granted) != nil {
		return false
	}
	isMissing := func(permission string) bool {
		name, level, _ := strings.Cut(strings.TrimSpace(permission), "=")
		return granted[name] != level && granted[name] != "write"
	}
	return slices.ContainsFunc(strings.Split(accepted, ";"), func(set string) bool {
		return !slices.ContainsFunc(strings.Split(set, ","), isMissing)
	})
}

// send repeats a request for as long as its refusal may be down to the token's age.
func (t *issued) send(wire http.RoundTripper, req *http.Request) (resp *http.Response, err error) {
	err = pause.Retry(req.Context(), t.newUntil, t.lags, func() error {
		try := authorized(req, t.GetToken())
		if req.GetBody != nil {
			try.Body, err = req.GetBody()
			if err != nil {
				return err
			}
		}
		resp, err = wire.RoundTrip(try) //nolint:bodyclose // the caller's to close
		return err
	})
	if err == nil {
		t.accepted.Store(true)
	}
	return resp, err
}

package git

import (
	"context"
	"errors"
	"regexp"
	"strings"
)

// Update moves a branch that must still be at From. An empty From means that
// it must not exist, and an empty To deletes it.
type Update struct{ Branch, From, To string }

// RefusedError means that a push moved nothing, because a lease failed or the remote said no.
type RefusedError struct {
	// Branches lists those at fault, without those that only fell with them.
	Branches []string
	// Stale is set if a branch was seen not to be at its From.
	Stale bool
	// Output is what the remote said.
	Output string
}

func (e *RefusedError) Error() string { return "the push was refused: " + e.Output }

// ErrNotAtomic means that the remote takes only one branch at a time safely.
var ErrNotAtomic = errors.New("the remote does not support atomic pushes")

// Push makes all updates or none, each under a lease.
func (r *Repo) Push(ctx context.Context, remote Remote, updates ...Update) error {
	out, err := r.runRemote(ctx, remote, pushArguments(remote.URL, updates, "--no-verify")...)
	return pushFailure(out, err, updates)
}

func pushArguments(remote string, updates []Update, options ...string) []string {
	args := append([]string{"push", "--porcelain"}, options...)
	if len(updates) > 1 {
		args = append(args, "--atomic")
	}
	var refspecs []string
	for _, u := range updates {
		args = append(args, "--force-with-lease=refs/heads/"+u.Branch+":"+u.From)
		refspecs = append(refspecs, u.To+":refs/heads/"+u.Branch)
	}
	return append(append(args, "--", remote), refspecs...)
}

func pushFailure(out string, err error, updates []Update) error {
	failed, ok := errors.AsType[*Error](err)
	switch {
	case ok && strings.Contains(failed.Stderr, "HTTP 413"):
		return &RefusedError{Branches: []string{updates[len(updates)-1].Branch}, Output: "the push is too large for the forge, or for a proxy in front of it (HTTP 413)"}
	case !ok || errors.Is(err, ErrUnreachable):
		return err
	case strings.Contains(failed.Stderr, "does not support --atomic"):
		return ErrNotAtomic
	}
	if refused := parseRefusal(out, failed.Stderr); refused != nil {
		return refused
	}
	return err
}

var (
	rejectedRef = regexp.MustCompile(`(?m)^!\t[^:\t]*:refs/heads/([^\t]+)\t\[(?:remote )?rejected\] \((.*)\)$`)
	remoteLine  = regexp.MustCompile(`(?m)^remote: (.*\S)`)
	bystander   = regexp.MustCompile(`^atomic (push|transaction) fail`)
	lostRace    = regexp.MustCompile(`stale info|fetch first|incorrect old value|is at \w+ but expected|reference already exists`)
)

func parseRefusal(porcelain, stderr string) *RefusedError {
	rejected := rejectedRef.FindAllStringSubmatch(porcelain, -1)
	if rejected == nil {
		return nil
	}
	var lines, atFault, all []string
	for _, match := range remoteLine.FindAllStringSubmatch(stderr, -1) {
		lines = append(lines, match[1])
	}
	for _, match := range rejected {
		branch, reason := match[1], match[2]
		all = append(all, branch)
		if !bystander.MatchString(reason) {
			atFault = append(atFault, branch)
			lines = append(lines, branch+": "+reason)
		}
	}
	if atFault == nil {
		atFault = all
	}
	said := strings.Join(lines, "\n")
	return &RefusedError{Branches: atFault, Stale: lostRace.MatchString(said), Output: said}
}

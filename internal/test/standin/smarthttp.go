package standin

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var gitRoute = regexp.MustCompile(`^/(.+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)$`)

const uploadPack, receivePack = "git-upload-pack", "git-receive-pack"

func (f *Forge) serveGit(w http.ResponseWriter, req *http.Request) {
	route := gitRoute.FindStringSubmatch(req.URL.Path)
	if route == nil {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "<!DOCTYPE html><title>Page not found</title>")
		return
	}
	service := strings.TrimPrefix(route[2], "/")
	if service == "info/refs" {
		service = req.URL.Query().Get("service")
	}
	r, c := f.admitGit(w, req, route[1], service == receivePack)
	w.Header().Set("Cache-Control", "no-cache")
	var err error
	switch {
	case r == nil:
	case service != receivePack && service != uploadPack:
		http.Error(w, "Please upgrade your git client.", http.StatusForbidden)
	case route[2] == "/info/refs":
		r.advertise(w, req, service)
	case service == uploadPack:
		err = r.answer(w, req, service)
	default:
		err = r.receive(w, req, c)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

func (r *Repo) advertise(w http.ResponseWriter, req *http.Request, service string) {
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	if service != uploadPack || req.Header.Get("Git-Protocol") != "version=2" {
		fmt.Fprint(w, packet("# service="+service+"\n"), "0000", r.runService(req, service, "--advertise-refs"))
		return
	}
	// Version 2 advertises only what the server can do, which is the same for each request and repository.
	f := r.forge
	f.capabilitiesOnce.Do(func() { f.capabilities = r.runService(req, service, "--advertise-refs") })
	fmt.Fprint(w, f.capabilities)
}

func (r *Repo) answer(w http.ResponseWriter, req *http.Request, service string) (err error) {
	if req.Header.Get("Content-Encoding") == "gzip" {
		req.Body, err = gzip.NewReader(req.Body)
		if err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/x-"+service+"-result")
	fmt.Fprint(w, r.runService(req, service))
	return nil
}

// runService starts git's own server. Through "git http-backend", each request would take three processes.
func (r *Repo) runService(req *http.Request, service string, options ...string) string {
	args := slices.Concat([]string{strings.TrimPrefix(service, "git-"), "--stateless-rpc"}, options, []string{r.Path})
	cmd := exec.CommandContext(context.Background(), r.forge.gitPath, args...)
	cmd.Env = append(gitEnv(), "GIT_PROTOCOL="+req.Header.Get("Git-Protocol"))
	cmd.Stdin = req.Body
	out, _ := cmd.Output() // it tells the client of a failure in its own protocol
	return string(out)
}

// admitGit answers the request itself if it returns no repository.
func (f *Forge) admitGit(w http.ResponseWriter, req *http.Request, name string, pushing bool) (*Repo, *credential) {
	defer f.lock()()
	_, token, _ := req.BasicAuth()
	r, c := f.repoNamed(name), f.authenticate(token)
	switch {
	case c == nil:
		w.Header().Set("WWW-Authenticate", `Basic realm="stand-in"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case r == nil || !c.reaches(r) || !f.permits(c, "contents", "read"):
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case pushing && r.rules.Archived:
		http.Error(w, "This repository was archived so it is read-only.", http.StatusForbidden)
	case pushing && (r.roleOf(c.user) < Writer || !f.permits(c, "contents", "write")):
		http.Error(w, fmt.Sprintf("Permission to %s.git denied to %s.", r.name, c.user.Login), http.StatusForbidden)
	default:
		return r, c
	}
	return nil, nil
}

// pushRequest is what "git push" sends.
type pushRequest struct {
	refs         []string
	moves        []Move // those of refs that are branches
	capabilities []string
	pack         []byte
}

func parsePush(body []byte) (push pushRequest) {
	for len(body) >= 4 {
		length, err := strconv.ParseUint(string(body[:4]), 16, 16)
		if err != nil || length < 4 || int(length) > len(body) {
			push.pack = body[4:]
			break
		}
		command, capabilities, _ := strings.Cut(string(body[4:length]), "\x00")
		body = body[length:]
		push.capabilities = append(push.capabilities, strings.Fields(capabilities)...)
		fields := strings.SplitN(strings.TrimSuffix(command, "\n"), " ", 3)
		if len(fields) != 3 {
			continue
		}
		push.refs = append(push.refs, fields[2])
		if branch, ok := strings.CutPrefix(fields[2], "refs/heads/"); ok {
			push.moves = append(push.moves, Move{branch, strings.TrimPrefix(fields[0], noCommit), strings.TrimPrefix(fields[1], noCommit)})
		}
	}
	return push
}

func (r *Repo) receive(w http.ResponseWriter, req *http.Request, c *credential) error {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	push := parsePush(body)
	if len(push.refs) == 0 { // git probes the server before a large push
		return r.answer(w, req, receivePack)
	}

	f := r.forge
	defer f.lock()()
	entry := Push{Repo: r, By: c.user, Atomic: slices.Contains(push.capabilities, "atomic"), Asked: push.moves}
	defer f.traffic.with(func(t *traffic) { t.pushes = append(t.pushes, entry) })
	refusal, err := r.checkPush(c, push)
	if err != nil {
		return err
	}
	if refusal != nil {
		entry.Refused = refusal.rule
		message, reason := f.protocol.refusalText(*refusal)
		if refusal.words != "" {
			message = refusal.words
		}
		push.refuse(w, message, reason)
		return nil
	}
	if err := r.answer(w, req, receivePack); err != nil {
		return err
	}
	entry.Moved, err = r.movedBranches()
	if err != nil {
		return err
	}
	asSent := func(a, b Move) int { return slices.Index(push.moves, a) - slices.Index(push.moves, b) }
	return r.applyMoves(c.user, slices.SortedStableFunc(slices.Values(entry.Moved), asSent))
}

// refuse answers as git does when a hook declines a push.
func (push pushRequest) refuse(w http.ResponseWriter, message, reason string) {
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	const report, progress = "\x01", "\x02" // the side bands
	fmt.Fprint(w, packet(progress+message+"\n"), packet(report+packet("unpack ok\n")))
	for _, ref := range push.refs {
		fmt.Fprint(w, packet(report+packet("ng "+ref+" "+reason+"\n")))
	}
	fmt.Fprint(w, packet(report+"0000"), "0000")
}

package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	branchRefs = "refs/heads/"
	// maxNamed is the most branches that are fetched by name, which keeps the command line short.
	maxNamed    = 100
	listTimeout = time.Minute
)

// FetchBranches makes a mirror's branches, which are now has, those of the remote, and returns them.
//
// A plain fetch offers the remote all its commits by date, and so takes more round trips the more branches
// are newer than the trunk. This takes one if no branch has moved, and otherwise three.
func (r *Repo) FetchBranches(ctx context.Context, remote Remote, has map[string]string, trunk string) (map[string]string, error) {
	if has[trunk] != "" {
		if heads, err := listBranches(ctx, remote); err == nil && heads[trunk] != "" {
			if err := r.fetchMoved(ctx, remote, has, heads, trunk); err == nil || errors.Is(err, ErrUnreachable) {
				return heads, err
			}
		}
	}
	// This serves any remote, outlasts a branch that has just been rewritten, and names any fault.
	if err := r.Fetch(ctx, remote, AllBranches); err != nil {
		return nil, err
	}
	return r.Branches(ctx)
}

func (r *Repo) fetchMoved(ctx context.Context, remote Remote, has, heads map[string]string, trunk string) error {
	gone := map[string]string{}
	for branch := range has {
		if heads[branch] == "" {
			gone[branchRefs+branch] = ""
		}
	}
	var refspecs []string
	offers := []string{"--negotiation-tip=" + has[trunk]}
	for branch, head := range heads {
		if head != has[branch] {
			refspecs = append(refspecs, "+"+head+":"+branchRefs+branch)
		}
		if head != has[branch] && has[branch] != "" {
			offers = append(offers, "--negotiation-tip="+has[branch])
		}
	}
	if len(refspecs) > maxNamed {
		return errors.New("too many branches have moved")
	}
	if err := r.SetRefs(ctx, gone); err != nil || refspecs == nil {
		return err
	}
	return r.fetch(ctx, remote, offers, refspecs)
}

// listRequest is the command ls-refs of git's protocol 2. Each line begins with its length.
const listRequest = "0014command=ls-refs\n" + "0001" + "001bref-prefix refs/heads/\n" + "0000"

var lister = http.Client{Timeout: listTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// listBranches is git ls-remote without its first round trip, in which git asks what the remote can do.
func listBranches(ctx context.Context, remote Remote) (map[string]string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(remote.URL, "/")+"/git-upload-pack", strings.NewReader(listRequest))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "git/agent-harness")
	req.Header.Set("Git-Protocol", "version=2")
	req.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	req.Header.Set("Accept", "application/x-git-upload-pack-result")
	if remote.Password != "" {
		req.SetBasicAuth(remote.Username, remote.Password)
	}
	resp, err := lister.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	return readBranches(bufio.NewReader(resp.Body))
}

// readBranches fails unless it reads the mark that ends the list, since a branch that is left out counts as deleted.
func readBranches(list *bufio.Reader) (map[string]string, error) {
	const lengthDigits = 4
	heads := map[string]string{}
	for {
		digits := make([]byte, lengthDigits)
		if _, err := io.ReadFull(list, digits); err != nil {
			return nil, err
		}
		if string(digits) == "0000" {
			_, _ = list.Peek(1) // a connection is used again only if its reply was read to the end
			return heads, nil
		}
		length, err := strconv.ParseUint(string(digits), 16, 16)
		if err != nil || length < lengthDigits {
			return nil, fmt.Errorf("%q is no length of a line", digits)
		}
		line := make([]byte, length-lengthDigits)
		if _, err := io.ReadFull(list, line); err != nil {
			return nil, err
		}
		id, ref, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		if !IsID(id) {
			return nil, fmt.Errorf("%q names no ref", line)
		}
		if branch, isBranch := strings.CutPrefix(ref, branchRefs); isBranch {
			heads[branch] = id
		}
	}
}

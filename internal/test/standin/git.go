package standin

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// gitEnv shuts out the configuration of whoever runs the stand-in.
func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Forge", "GIT_AUTHOR_EMAIL=noreply@forge.invalid",
		"GIT_COMMITTER_NAME=Forge", "GIT_COMMITTER_EMAIL=noreply@forge.invalid",
	}
}

// git does not go through the product's git package, whose faults it would then share.
func (r *Repo) git(input string, args ...string) (string, error) {
	return r.gitWith(nil, input, args...)
}

func (r *Repo) gitWith(env []string, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), r.forge.gitPath, args...)
	cmd.Env = slices.Concat(gitEnv(), env, []string{"GIT_DIR=" + r.Path})
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the stand-in's git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// history holds every commit that was ever on a branch, so that questions of
// ancestry cost no process.
type history map[string]commit

type commit struct {
	parents []string
	subject string
	// height is above that of each parent.
	height int
}

// readHistory reads the commits below tips that the history lacks.
func (r *Repo) readHistory(tips ...string) error {
	known := r.forge.history
	var revisions strings.Builder
	for _, tip := range tips {
		if tip != "" && known[tip].height == 0 {
			revisions.WriteString(tip + "\n")
		}
	}
	if revisions.Len() == 0 {
		return nil
	}
	for _, tip := range r.branches {
		revisions.WriteString("^" + tip + "\n")
	}
	out, err := r.git(revisions.String(), "rev-list", "--topo-order", "--reverse", "--no-commit-header", "--format=%H %P%x00%s", "--stdin")
	for line := range strings.Lines(out) {
		names, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		ids := strings.Fields(names)
		c := commit{parents: ids[1:], subject: subject, height: 1}
		for _, parent := range c.parents {
			c.height = max(c.height, known[parent].height+1)
		}
		known[ids[0]] = c
	}
	return err
}

// contains reports whether target is tip or one of its ancestors.
func (h history) contains(tip, target string) bool {
	seen := map[string]bool{}
	floor := h[target].height
	for todo := []string{tip}; len(todo) > 0 && target != ""; {
		id := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if id == target {
			return true
		}
		if !seen[id] && h[id].height > floor {
			seen[id] = true
			todo = append(todo, h[id].parents...)
		}
	}
	return false
}

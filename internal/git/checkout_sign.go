package git

import (
	"cmp"
	"context"
	"strings"
)

// SignAsUser writes some new commits again with the user's signature, if git is set to sign
// commits, and returns the id of the last. They are listed parents first, and there is at least one.
func (c *Checkout) SignAsUser(ctx context.Context, commits []Commit) (string, error) {
	head := commits[len(commits)-1].ID
	if signs, err := c.optional(ctx, "config", "--type=bool", "--get", "commit.gpgSign"); signs != "true" {
		return head, err
	}
	signed := map[string]string{}
	for _, commit := range commits {
		args := []string{"commit-tree", "--gpg-sign", commit.Tree}
		for _, parent := range commit.Parents {
			args = append(args, "-p", cmp.Or(signed[parent], parent))
		}
		name, address, _ := strings.Cut(strings.TrimSuffix(commit.Author(), ">"), "<")
		cmd := c.command(atTerminal(ctx), args...)
		cmd.Stdin = strings.NewReader(commit.Message)
		cmd.Env = append(cmd.Env, "GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+address, "GIT_AUTHOR_DATE=@"+strings.TrimSpace(commit.author[len(commit.Author()):]))
		out, err := output(ctx, cmd)
		if err != nil {
			return "", err
		}
		signed[commit.ID] = strings.TrimSpace(string(out))
	}
	return signed[head], nil
}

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
		asAuthor := c.withEnv("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+address, "GIT_AUTHOR_DATE=@"+strings.TrimSpace(commit.author[len(commit.Author()):]))
		id, err := asAuthor.feed(atTerminal(ctx), commit.Message, args...)
		if err != nil {
			return "", err
		}
		signed[commit.ID] = id
	}
	return signed[head], nil
}

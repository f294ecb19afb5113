package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Commit is a commit object. Its text is raw bytes, in whatever encoding it was made with.
type Commit struct {
	ID      string
	Tree    string
	Parents []string
	Message string

	author  string // the whole header value, with the date
	headers string // all that follow the committer, less signatures
}

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(strings.TrimLeft(c.Message, "\n"), "\n")
	return subject
}

// FirstParent is empty for a root commit.
func (c Commit) FirstParent() string {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0]
}

// Author is "Name <address>".
func (c Commit) Author() string { return c.author[:strings.LastIndexByte(c.author, '>')+1] }

// AuthorDate is zero if the commit's is unreadable.
func (c Commit) AuthorDate() time.Time { return dateOf(c.author) }

// dateOf reads the date at the end of an author's or a committer's header.
func dateOf(header string) time.Time {
	seconds, _, _ := strings.Cut(strings.TrimSpace(header[strings.LastIndexByte(header, '>')+1:]), " ")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(unix, 0).UTC()
}

func parseCommit(obj object) Commit {
	head, message, _ := strings.Cut(string(obj.data), "\n\n")
	c := Commit{ID: obj.id, Message: message}
	var name, value string
	for line := range strings.SplitSeq(strings.TrimSuffix(head, "\n"), "\n") {
		continued := strings.HasPrefix(line, " ")
		if !continued {
			name, value, _ = strings.Cut(line, " ")
		}
		switch {
		case name == "tree" && c.Tree == "":
			c.Tree = value
		case name == "parent" && c.author == "" && !continued:
			c.Parents = append(c.Parents, value)
		case name == "author" && c.author == "":
			c.author = value
		case name == "committer", name == "gpgsig", name == "gpgsig-sha256", name == "mergetag":
			// These vouch for the commit as it was, and would be false on a copy.
		default:
			c.headers += line + "\n"
		}
	}
	return c
}

// ReadCommit reads the commit that rev names.
func (r *Repo) ReadCommit(ctx context.Context, rev string) (Commit, error) {
	r.mu.Lock()
	c, ok := r.commits[rev]
	r.mu.Unlock()
	if ok {
		return c, nil
	}
	obj, err := r.catFile(ctx, true, rev)
	if err != nil {
		return Commit{}, err
	}
	if obj.kind != commitObject {
		return Commit{}, fmt.Errorf("%s is a %s, not a commit", rev, obj.kind)
	}
	return r.remember(parseCommit(obj)), nil
}

func (r *Repo) remember(c Commit) Commit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.commits == nil {
		r.commits = map[string]Commit{}
	}
	r.commits[c.ID] = c
	return c
}

// Committer is who makes commits, and signs them if it has a key.
type Committer struct {
	Name  string
	Email string
	Key   *SigningKey
}

var identityBreakers = strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "")

// String is "Name <address>".
func (by Committer) String() string {
	return identityBreakers.Replace(by.Name) + " <" + identityBreakers.Replace(by.Email) + ">"
}

func (by Committer) stamp() string {
	return fmt.Sprintf("%s %d +0000", by, time.Now().Unix())
}

// WriteCommit stores c under a new id. A commit that was read keeps its
// author, message and other headers to the byte; a new one is by the committer.
func (r *Repo) WriteCommit(ctx context.Context, c Commit, by Committer) (Commit, error) {
	if c.author == "" {
		c.author = by.stamp()
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		fmt.Fprintf(&head, "parent %s\n", parent)
	}
	fmt.Fprintf(&head, "author %s\ncommitter %s\n%s", c.author, by.stamp(), c.headers)
	if by.Key != nil {
		signature, err := by.Key.header(head.String()+"\n"+c.Message, c.Tree)
		if err != nil {
			return Commit{}, err
		}
		head.WriteString(signature)
	}
	head.WriteString("\n" + c.Message)
	var err error
	c.ID, err = r.write(ctx, commitObject, head.Bytes())
	if err != nil {
		return Commit{}, err
	}
	return r.remember(c), nil
}

// SigningKey is an SSH key that signs commits.
type SigningKey struct{ signer ssh.Signer }

// ParseSigningKey reads a private key as ssh-keygen writes it.
func ParseSigningKey(pem []byte) (*SigningKey, error) {
	signer, err := ssh.ParsePrivateKey(pem)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New("the signing key has a passphrase; make one without: ssh-keygen -t ed25519 -N ''")
	}
	if err != nil {
		return nil, fmt.Errorf("the signing key is not an SSH private key: %w", err)
	}
	return &SigningKey{signer}, nil
}

// header signs a commit. The header's name depends on the hash that made tree.
func (k *SigningKey) header(commit, tree string) (string, error) {
	signature, err := sshsig.Sign(strings.NewReader(commit), k.signer, sshsig.HashSHA512, "git")
	if err != nil {
		return "", fmt.Errorf("sign commit: %w", err)
	}
	name := "gpgsig"
	if len(tree) != 2*sha1.Size {
		name = "gpgsig-sha256"
	}
	armored := strings.TrimSpace(string(sshsig.Armor(signature)))
	return name + " " + strings.ReplaceAll(armored, "\n", "\n ") + "\n", nil
}

// Identity returns the variables under which git commits as by.
func (by Committer) Identity() []string {
	return []string{
		"GIT_AUTHOR_NAME=" + by.Name, "GIT_AUTHOR_EMAIL=" + by.Email,
		"GIT_COMMITTER_NAME=" + by.Name, "GIT_COMMITTER_EMAIL=" + by.Email,
	}
}

package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/hook"
)

// signatureWindow is how far a signed delivery's time may be from ours.
const signatureWindow = 5 * time.Minute

// Webhook implements forge.Forge. Any secret works as GitLab's secret token, and
// one of the form whsec_BASE64 also as its signing token.
func (f *Forge) Webhook(secret string, sink forge.Sink) http.Handler {
	return hook.Protocol{Verify: verify, Parse: parse}.Handler(secret, sink)
}

func signingKey(secret string) ([]byte, bool) {
	encoded, marked := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	return key, marked && err == nil && len(key) > 0
}

func verify(secret string, header http.Header, body []byte) error {
	if key, signs := signingKey(secret); signs && header.Get("Webhook-Signature") != "" {
		return verifySignature(key, header, body)
	}
	// Comparing digests hides the secret's length too.
	got, want := sha256.Sum256([]byte(header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(secret))
	if !hmac.Equal(got[:], want[:]) {
		return hook.ErrForged
	}
	return nil
}

func verifySignature(key []byte, header http.Header, body []byte) error {
	timestamp := header.Get("Webhook-Timestamp")
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + timestamp + "."))
	mac.Write(body)
	want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	for signature := range strings.FieldsSeq(header.Get("Webhook-Signature")) {
		if !hmac.Equal([]byte(signature), want) {
			continue
		}
		seconds, err := strconv.ParseInt(timestamp, 10, 64)
		if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > signatureWindow {
			return fmt.Errorf("%w: it was not signed within %v of now, so it is a replay or a clock is wrong", hook.ErrForged, signatureWindow)
		}
		return nil
	}
	return hook.ErrForged
}

// envelope is what deliveries of every kind have. Their other fields share names but not types.
type envelope struct {
	Kind    string `json:"object_kind"`
	User    user   `json:"user"`
	Project struct {
		ID   int64  `json:"id"`
		Path string `json:"path_with_namespace"`
	} `json:"project"`
	Ref   string `json:"ref"`
	After string `json:"after"`
}

func parse(header http.Header, body []byte) ([]forge.Event, error) {
	var e envelope
	err := json.Unmarshal(body, &e)
	if !slices.Contains([]string{"push", "merge_request", "note", "issue", "pipeline"}, e.Kind) && json.Valid(body) {
		return nil, nil // GitLab turns off a webhook that keeps failing
	}
	if err != nil {
		return nil, err
	}
	event := forge.Event{
		Repo:     forge.Repo{Forge: Kind, ID: e.Project.ID, Name: e.Project.Path},
		Delivery: cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key")),
	}
	switch e.Kind {
	case "push":
		event.Push = hook.Push(e.Ref, e.After)
	case "merge_request":
		event.Pull, err = parseRequest(body, e.User)
	case "note":
		event.Comment, err = parseNote(body, e.User)
	case "issue":
		event.Activity, err = parseIssue(body)
	case "pipeline":
		event.Verdict, err = parsePipeline(body)
	}
	return hook.NonEmpty(event), err
}

// parseIssue returns the issue if it was opened or changed with the label, or with any assignee.
func parseIssue(body []byte) (*forge.Conversation, error) {
	type label struct {
		Title string `json:"title"`
	}
	var d struct {
		Issue struct {
			IID    int    `json:"iid"`
			Action string `json:"action"`
		} `json:"object_attributes"`
		Labels    []label `json:"labels"`
		Assignees []user  `json:"assignees"`
		Changes   struct {
			Labels    *struct{} `json:"labels"`
			Assignees *struct{} `json:"assignees"`
		} `json:"changes"`
	}
	if err := json.Unmarshal(body, &d); err != nil || d.Issue.IID == 0 {
		return nil, err
	}
	opened, labelled := d.Issue.Action == "open", slices.ContainsFunc(d.Labels, func(l label) bool { return forge.IsHandOverLabel(l.Title) })
	if labelled && (opened || d.Changes.Labels != nil) || len(d.Assignees) > 0 && (opened || d.Changes.Assignees != nil) {
		return &forge.Conversation{Issue: d.Issue.IID}, nil
	}
	return nil, nil
}

func parsePipeline(body []byte) (*forge.Verdict, error) {
	var d struct {
		Pipeline struct {
			Commit string `json:"sha"`
			Status string `json:"status"`
		} `json:"object_attributes"`
		Request requestCore `json:"merge_request"`
	}
	if err := json.Unmarshal(body, &d); err != nil || stateOf(d.Pipeline.Status) == forge.Pending {
		return nil, err
	}
	return &forge.Verdict{Commit: d.Pipeline.Commit, Pull: d.Request.IID}, nil
}

func parseRequest(body []byte, actor user) (*forge.PullChange, error) {
	var d struct {
		Request struct {
			requestCore
			URL        string `json:"url"`
			AuthorID   int64  `json:"author_id"`
			FormerHead string `json:"oldrev"`
			LastCommit struct {
				ID string `json:"id"`
			} `json:"last_commit"`
		} `json:"object_attributes"`
		Labels []struct {
			Title string `json:"title"`
		} `json:"labels"`
		Changes struct {
			Target struct {
				Previous string `json:"previous"`
			} `json:"target_branch"`
		} `json:"changes"`
	}
	if err := json.Unmarshal(body, &d); err != nil || d.Request.IID == 0 {
		return nil, err
	}
	p := d.Request.neutral()
	p.URL, p.Head, p.Author = d.Request.URL, d.Request.LastCommit.ID, forge.User{ID: d.Request.AuthorID}
	if actor.ID == p.Author.ID { // else the delivery does not have the author's name
		p.Author = actor.neutral()
	}
	for _, label := range d.Labels {
		p.Labels = append(p.Labels, label.Title)
	}
	return &forge.PullChange{Pull: p, FormerHead: d.Request.FormerHead, FormerBase: d.Changes.Target.Previous}, nil
}

func parseNote(body []byte, author user) (*forge.Comment, error) {
	var d struct {
		Note struct {
			note
			Text     string `json:"note"`
			AuthorID int64  `json:"author_id"`
			Action   string `json:"action"`
		} `json:"object_attributes"`
		Request struct {
			IID int `json:"iid"`
		} `json:"merge_request"`
		Issue struct {
			IID int `json:"iid"`
		} `json:"issue"`
	}
	// Versions that name no action send only new notes.
	if err := json.Unmarshal(body, &d); err != nil || !d.Note.isComment() || cmp.Or(d.Note.Action, "create") != "create" {
		return nil, err
	}
	author.ID = d.Note.AuthorID
	in := forge.Conversation{Pull: d.Request.IID}
	if in.Pull == 0 {
		in.Issue = d.Issue.IID
	}
	return &forge.Comment{ID: d.Note.ID, Conversation: in, Author: author.neutral(), Body: d.Note.Text, CreatedAt: d.Note.CreatedAt.Time}, nil
}

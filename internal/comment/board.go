// Package comment keeps each of the bot's comments posted once and up to date.
package comment

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	markerStart = "<!-- harness:"
	markerEnd   = " -->"
	// maxBytes is a little under the smallest limit of any forge.
	maxBytes = 64000
)

// IsOurs reports whether a comment's text is the bot's. The author cannot tell:
// with a personal token, the bot and a person share an account.
func IsOurs(body string) bool { return strings.HasPrefix(body, markerStart) }

// Posted is what is remembered of a comment. With no ID, it may or may not have been created.
type Posted struct {
	forge.Conversation
	Key    string `json:"key"`
	ID     int64  `json:"id,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Thread is the one that it is in, or is to be created in.
	Thread string `json:"thread,omitempty"`
}

// Ledger remembers comments.
type Ledger interface {
	// Posted reports false if it has no record of the comment, and nobody else could have posted it.
	Posted(ctx context.Context, in forge.Conversation, key string) (Posted, bool, error)
	SavePosted(ctx context.Context, posted Posted) error
}

// Forge is where comments are read and written.
type Forge interface {
	Self(ctx context.Context) (forge.User, error)
	Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error)
	CreateComment(ctx context.Context, in forge.Conversation, body string) (id int64, err error)
	EditComment(ctx context.Context, in forge.Conversation, id int64, body string) error
	ReviewComments(ctx context.Context, number int) ([]forge.Comment, error)
	Reply(ctx context.Context, in forge.Conversation, thread, body string) (id int64, err error)
	EditReply(ctx context.Context, in forge.Conversation, id int64, body string) error
}

// Board writes one repository's comments. Each has a key that is unique in its conversation.
type Board struct {
	Forge  Forge
	Ledger Ledger
	// Recalled, if it is set, guards against a ledger that was restored from a backup, or is new.
	Recalled Recalled
}

// RouteToThread makes the comment with a key a reply in the thread of another, if that is in one, whoever writes it later.
func (b *Board) RouteToThread(ctx context.Context, key string, to forge.Comment) error {
	if to.Thread == "" {
		return nil
	}
	if _, begun, err := b.Ledger.Posted(ctx, to.Conversation, key); begun || err != nil {
		return err
	}
	return b.Ledger.SavePosted(ctx, Posted{Conversation: to.Conversation, Key: key, Thread: to.Thread})
}

// Put creates the comment, or edits it if its text has changed.
func (b *Board) Put(ctx context.Context, in forge.Conversation, key, text string) error {
	return b.PutAtStage(ctx, in, key, Final, text)
}

// PutAtStage is Put for a comment that has a stage.
func (b *Board) PutAtStage(ctx context.Context, in forge.Conversation, key string, stage Stage, text string) error {
	return b.write(ctx, Posted{Conversation: in, Key: key}, firstLine(key, stage)+text, true)
}

// Update is Put for a comment that is not worth creating.
func (b *Board) Update(ctx context.Context, in forge.Conversation, key, text string) error {
	return b.write(ctx, Posted{Conversation: in, Key: key}, firstLine(key, Final)+text, false)
}

func (b *Board) write(ctx context.Context, want Posted, text string, create bool) error {
	body := fit(text)
	digest := sha256.Sum256([]byte(body))
	want.Digest = hex.EncodeToString(digest[:16])

	posted, begun, err := b.Ledger.Posted(ctx, want.Conversation, want.Key)
	if err == nil && !begun && create {
		posted, err = b.recall(ctx, want)
	}
	if err != nil || posted.Digest == want.Digest {
		return err
	}
	want.ID, want.Thread = posted.ID, posted.Thread
	if begun && want.ID == 0 {
		found, err := b.read(ctx, want.Conversation, want.Thread != "")
		if err != nil {
			return giveUpIfPermanent(ctx, want, err)
		}
		want.ID = found.Own[want.Key].ID
	}
	if want.ID != 0 {
		err = b.edit(ctx, want, body)
	}
	if deleted := errors.Is(err, forge.ErrNotFound); create && (deleted || want.ID == 0) {
		err = b.create(ctx, want, body)
	}
	return giveUpIfPermanent(ctx, want, err)
}

// fit cuts a long comment at the end of a line outside code. Cut anywhere else, a
// code span would let loose the text that it quotes, and half a patch would look whole.
func fit(body string) string {
	if len(body) <= maxBytes {
		return body
	}
	const note = "\n*The rest is left out, since a comment cannot be longer.*"
	end, cut, fence := 0, 0, ""
	for line := range strings.Lines(body) {
		end += len(line)
		if end > maxBytes-len(note) {
			break
		}
		rest := strings.TrimLeft(line, "`")
		switch ticks := line[:len(line)-len(rest)]; {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(rest, "`"):
			fence = ticks
		case len(ticks) >= len(fence) && strings.TrimSpace(rest) == "":
			fence = ""
		}
		if fence == "" {
			cut = end
		}
	}
	return body[:cut] + note
}

// isPermanent reports a conversation or a thread that is gone, or takes no comment.
func isPermanent(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrRejected)
}

// giveUpIfPermanent keeps a locked or deleted conversation from holding up the repository for good.
func giveUpIfPermanent(ctx context.Context, comment Posted, err error) error {
	if isPermanent(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Int(comment.LogField()).Msg("The forge does not take the bot's comment")
		return nil
	}
	return err
}

// begin forgets the digest, since a write can succeed without saying so.
func (b *Board) begin(ctx context.Context, want Posted) error {
	want.Digest = ""
	return b.Ledger.SavePosted(ctx, want)
}

func (b *Board) edit(ctx context.Context, want Posted, body string) error {
	if err := b.begin(ctx, want); err != nil {
		return err
	}
	edit := b.Forge.EditComment
	if want.Thread != "" {
		edit = b.Forge.EditReply
	}
	if err := edit(ctx, want.Conversation, want.ID, body); err != nil {
		return err
	}
	return b.Ledger.SavePosted(ctx, want)
}

// create falls back on the conversation if the thread is gone or takes no reply.
func (b *Board) create(ctx context.Context, want Posted, body string) (err error) {
	want.ID = 0
	if err := b.begin(ctx, want); err != nil {
		return err
	}
	if want.Thread == "" {
		want.ID, err = b.Forge.CreateComment(ctx, want.Conversation, body)
	} else {
		want.ID, err = b.Forge.Reply(ctx, want.Conversation, want.Thread, body)
	}
	switch {
	case want.Thread != "" && isPermanent(err):
		want.Thread = ""
		return b.create(ctx, want, body)
	case err != nil:
		return err
	}
	return b.Ledger.SavePosted(ctx, want)
}

package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
)

// askEditor needs GitLab 15.9. A note's lastEditedAt is of no use, since it falls back on the time of any change.
const askEditor = `query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }`

// ghost is the account that some versions name in place of nobody.
var ghost = regexp.MustCompile(`^ghost[0-9]*$`)

// WasEdited asks GraphQL, since REST does not tell an edit from an emoji or a resolved thread.
func (c *client) WasEdited(ctx context.Context, comment forge.Comment) (bool, error) {
	type variables struct {
		ID string `json:"id"`
	}
	req, err := c.api.NewRequest(http.MethodPost, "", struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{askEditor, variables{fmt.Sprint("gid://gitlab/Note/", comment.ID)}}, []gl.RequestOptionFunc{gl.WithContext(forge.OnlyReading(ctx))})
	if err != nil {
		return false, err
	}
	req.URL = c.forge.wire.URL.JoinPath("api/graphql")
	var reply struct {
		Data struct {
			Note *struct{ LastEditedBy *struct{ Username string } }
		}
	}
	_, err = c.api.Do(req, &reply)
	refused := errors.Is(err, forge.ErrNotFound) || forge.Refused(err)
	switch note := reply.Data.Note; {
	case err != nil && !refused:
		return false, err
	case note == nil:
		return false, forge.ErrCannotTell
	default:
		return note.LastEditedBy != nil && !ghost.MatchString(note.LastEditedBy.Username), nil
	}
}

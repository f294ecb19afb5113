package standin

import "fmt"

// commentNode is GitHub's node query, for comments in conversations.
func (g github) commentNode(c *call) resolver {
	return func(args object) (any, *queryFailure) {
		comment := g.findComment(c, func(id int64) bool { return args["id"] == nodeID(id) })
		if comment == nil {
			return nil, &queryFailure{"NOT_FOUND", fmt.Sprintf("Could not resolve to a node with the global id of '%v'", args["id"])}
		}
		node := object{"__typename": "IssueComment", "lastEditedAt": nil}
		if comment.editor != nil {
			node["lastEditedAt"] = githubTime(comment.updated)
		}
		return node, nil
	}
}

// graphQL has only the query for a note.
func (g gitlab) graphQL(c *call) reply {
	var asked struct {
		Query     string
		Variables object
	}
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	data, failure := execute(asked.Query, asked.Variables, object{"note": resolver(func(args object) (any, *queryFailure) {
		comment := g.findComment(c, func(id int64) bool { return args["id"] == fmt.Sprint("gid://gitlab/Note/", id) })
		switch {
		case comment == nil:
			return nil, nil
		case comment.editor == nil:
			return object{"lastEditedBy": object{"username": "ghost"}}, nil
		}
		return object{"lastEditedBy": g.user(comment.editor)}, nil
	})}, nil)
	if failure != nil {
		return ok(object{"errors": []*queryFailure{failure}})
	}
	return ok(object{"data": data})
}

func (f *Forge) findComment(c *call, isMeant func(id int64) bool) *Comment {
	for _, r := range f.repos {
		for _, comment := range r.comments {
			if isMeant(comment.ID) && c.caller.reaches(r) {
				return comment
			}
		}
	}
	return nil
}

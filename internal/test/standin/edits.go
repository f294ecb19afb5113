package standin

import (
	"fmt"
	"strings"
)

// nodeID differs between a comment and one of another kind with its id.
func (c *Comment) nodeID() string {
	switch {
	case c.thread != nil:
		return "PRRC" + nodeID(c.ID)
	case c.isSummary():
		return "PRR" + nodeID(c.ID)
	}
	return nodeID(c.ID)
}

func noSuchNode(id any) *queryFailure {
	return &queryFailure{"NOT_FOUND", fmt.Sprintf("Could not resolve to a node with the global id of '%v'", id)}
}

// commentNode is GitHub's node query, for what has the interface Comment: comments, reviews and issues.
func (g github) commentNode(c *call) resolver {
	return func(args object) (any, *queryFailure) {
		node := object{"__typename": "Comment", "lastEditedAt": nil}
		if comment := g.findComment(c, func(c *Comment) bool { return args["id"] == c.nodeID() }); comment != nil {
			if comment.editor != nil {
				node["lastEditedAt"] = githubTime(comment.updated)
			}
			return node, nil
		}
		for _, r := range g.repos {
			for _, issue := range r.issues {
				if args["id"] == nodeID(issue.id) && c.caller.reaches(r) {
					return with(node, object{"lastEditedAt": githubTime(issue.edited)}), nil
				}
			}
		}
		return nil, noSuchNode(args["id"])
	}
}

func (g github) addReaction(c *call) resolver {
	return func(args object) (any, *queryFailure) {
		input, _ := args["input"].(object)
		comment := g.findComment(c, func(c *Comment) bool { return input["subjectId"] == c.nodeID() })
		if comment == nil {
			return nil, noSuchNode(input["subjectId"])
		}
		g.react(&comment.Reactions, c.caller.user, strings.ToLower(fmt.Sprint(input["content"])))
		return object{"clientMutationId": nil}, nil
	}
}

// graphQL has only the query for a note.
func (g gitlab) graphQL(c *call) reply {
	var asked operation
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	data, failure := asked.execute(object{"note": resolver(func(args object) (any, *queryFailure) {
		comment := g.findComment(c, func(c *Comment) bool { return args["id"] == fmt.Sprint("gid://gitlab/Note/", c.ID) })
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

func (f *Forge) findComment(c *call, wanted func(*Comment) bool) *Comment {
	for _, r := range f.repos {
		if comment := find(r.allComments(), wanted); comment != nil && c.caller.reaches(r) {
			return comment
		}
	}
	return nil
}

// Package summary is how a repository or a server stands, as the pages show it. It is
// worked out and stored beforehand, so that a page needs neither the forge nor git.
package summary

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	// maxPulls bounds the pull requests that are drawn. A chain is drawn whole or not at all.
	maxPulls    = 500
	maxTroubles = 20
)

// Summary is what the overview says of a repository.
type Summary struct {
	Open     int       `json:"open"`
	Chains   int       `json:"chains"`
	Troubles []Trouble `json:"troubles,omitempty"`
}

// Trouble is a pull request whose restack or watch needs a person.
type Trouble struct {
	Link  string `json:"link"`
	URL   string `json:"url"`
	Title string `json:"title"`
	State string `json:"state"`
	// Cause is the files that conflict, or the forge's refusal.
	Cause string    `json:"cause,omitempty"`
	Since time.Time `json:"since"`
}

// Tree is the open pull requests that are built, one on another, on a branch.
type Tree struct {
	Base string `json:"base"`
	// Below are the merged or closed ones that it was built on.
	Below []*Pull `json:"below,omitempty"`
	Root  *Pull   `json:"root"`
	Size  int     `json:"size"`
	// Chained is unset for a pull request that has never been in a chain.
	Chained bool `json:"chained,omitempty"`
}

// Pull is a pull request with those that are built on it.
type Pull struct {
	Number int    `json:"number"`
	Link   string `json:"link"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Branch string `json:"branch"`
	Author string `json:"author"`
	Draft  bool   `json:"draft,omitempty"`
	// State is a few words. Health is empty where the bot has nothing to judge.
	State  string            `json:"state"`
	Health forge.StatusState `json:"health,omitempty"`
	// Watch says what its watch does or waits for, if it has one.
	Watch    string  `json:"watch,omitempty"`
	Children []*Pull `json:"children,omitempty"`
}

// Chains draws a graph: chains first, then the pull requests that stand alone, each newest first.
func Chains(prs graph.Graph) (summary Summary, trees []Tree) {
	var alone []Tree
	for _, root := range slices.Backward(prs.Trees()) {
		tree := Tree{Base: root.Onto, Root: draw(root, &summary), Size: len(root.Walk()), Chained: !root.Alone()}
		for _, ended := range slices.Backward(prs.Parents(root.PR)) {
			if !ended.IsOpen() {
				tree.Below = append(tree.Below, pullOf(ended))
			}
		}
		if tree.Chained {
			trees = append(trees, tree)
		} else {
			alone = append(alone, tree)
		}
	}
	summary.Chains = len(trees)
	trees = append(trees, alone...)
	drawn := 0
	for i, tree := range trees {
		drawn += tree.Size
		if drawn > maxPulls {
			return summary, trees[:i]
		}
	}
	return summary, trees
}

func pullOf(p *graph.PR) *Pull {
	return &Pull{Number: p.Number, Link: p.Link, URL: p.URL, Title: p.Title, Branch: p.Branch, Author: p.Author.Login, Draft: p.Draft, State: string(p.State)}
}

func draw(n *graph.Node, summary *Summary) *Pull {
	pull := pullOf(n.PR)
	label, health := render.VerdictLabel(n.PR.Verdict)
	pull.State, pull.Health = cmp.Or(label, pull.State), health
	summary.Open++
	if note := n.PR.Watch; note != nil {
		pull.Watch = strings.ReplaceAll(note.Text, "`", "")
		if note.Stopped && health != forge.Failure && len(summary.Troubles) < maxTroubles {
			summary.Troubles = append(summary.Troubles, Trouble{Link: pull.Link, URL: pull.URL, Title: pull.Title, State: "its watch has stopped", Cause: pull.Watch, Since: n.PR.HeadSince})
		}
	}
	if health == forge.Failure && len(summary.Troubles) < maxTroubles {
		trouble := Trouble{Link: pull.Link, URL: pull.URL, Title: pull.Title, State: label, Cause: strings.Join(n.PR.Conflicts, "\n"), Since: n.PR.Since}
		if n.PR.Rejection != nil {
			trouble.Cause = n.PR.Rejection.Output
		}
		summary.Troubles = append(summary.Troubles, trouble)
	}
	for _, child := range n.Children {
		pull.Children = append(pull.Children, draw(child, summary))
	}
	return pull
}

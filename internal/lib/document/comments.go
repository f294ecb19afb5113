package document

import (
	"bytes"
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"
)

// Versions are the files that a value was read from. Only a merge has more than Ours.
type Versions struct {
	Base, Ours, Theirs *YAML
}

// Encode writes a value as YAML, with the comments that its keys and items had.
// An item of a list is known by the first of itemKeys that tells it from the others.
func Encode(value any, from Versions, itemKeys ...string) ([]byte, error) {
	plain, err := encode(value)
	old := origins{from.Base.top(), from.Ours.top(), from.Theirs.top()}
	if err != nil || !slices.ContainsFunc(old[:], hasComments) {
		return plain, err
	}
	var top yaml.Node
	if err := yaml.Unmarshal(plain, &top); err != nil {
		return nil, err
	}
	old.annotate(&top, itemKeys)
	// The library cannot write a comment in every place, and the data matters more.
	var reread yaml.Node
	if commented, err := encode(&top); err == nil && yaml.Unmarshal(commented, &reread) == nil && SameNode(top, reread) {
		return commented, nil
	}
	return plain, nil
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// SameNode ignores layout, position and comments.
func SameNode(a, b yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, func(x, y *yaml.Node) bool { return SameNode(*x, *y) })
}

func (y *YAML) top() *yaml.Node {
	if y == nil || y.document == nil {
		return absent
	}
	return y.document
}

// absent stands for a node that a version lacks.
var absent = &yaml.Node{}

func hasComments(node *yaml.Node) bool {
	return node.HeadComment != "" || node.LineComment != "" || node.FootComment != "" || slices.ContainsFunc(node.Content, hasComments)
}

// origins is one node as the base, ours and theirs have it.
type origins [3]*yaml.Node

// merged takes the side that changed a comment, or ours if both did.
func (o origins) merged(comment func(*yaml.Node) string) string {
	base, ours, theirs := comment(o[0]), comment(o[1]), comment(o[2])
	if ours == base || ours == "" && theirs != base {
		return theirs
	}
	return ours
}

func (o origins) annotate(node *yaml.Node, itemKeys []string) {
	node.HeadComment = o.merged(func(n *yaml.Node) string { return n.HeadComment })
	node.LineComment = o.merged(func(n *yaml.Node) string { return n.LineComment })
	node.FootComment = o.merged(func(n *yaml.Node) string { return n.FootComment })
	var children [3][]*yaml.Node
	for version, old := range o {
		children[version] = counterparts(node, old, itemKeys)
	}
	for i, child := range node.Content {
		origins{cmp.Or(children[0][i], absent), cmp.Or(children[1][i], absent), cmp.Or(children[2][i], absent)}.annotate(child, itemKeys)
	}
	placeLineComments(node)
}

// placeLineComments suits them to a layout that has changed, as when "tasks: []" has got items.
func placeLineComments(node *yaml.Node) {
	for i, child := range node.Content {
		isBlock := len(child.Content) > 0 && child.Style&yaml.FlowStyle == 0
		switch isValue := node.Kind == yaml.MappingNode && i%2 == 1; {
		case isValue && isBlock:
			node.Content[i-1].LineComment, child.LineComment = cmp.Or(node.Content[i-1].LineComment, child.LineComment), ""
		case isValue:
			node.Content[i-1].LineComment, child.LineComment = "", cmp.Or(child.LineComment, node.Content[i-1].LineComment)
		case isBlock && child.Kind == yaml.MappingNode:
			child.Content[1].LineComment, child.LineComment = cmp.Or(child.Content[1].LineComment, child.LineComment), ""
		}
	}
}

// counterparts returns, for each child of node, the child of old that it was, or nil.
func counterparts(node, old *yaml.Node, itemKeys []string) []*yaml.Node {
	found := make([]*yaml.Node, len(node.Content))
	switch {
	case node.Kind != old.Kind:
	case node.Kind == yaml.MappingNode:
		pairs := map[string][]*yaml.Node{}
		for pair := range slices.Chunk(old.Content, 2) {
			pairs[pair[0].Value] = pair
		}
		for i := 0; i < len(found); i += 2 {
			copy(found[i:], pairs[node.Content[i].Value])
		}
	case SameNode(*node, *old) || node.Kind == yaml.DocumentNode:
		copy(found, old.Content)
	default:
		taken := map[*yaml.Node]bool{}
		for _, key := range itemKeys {
			now, before := uniqueBy(key, node.Content), uniqueBy(key, old.Content)
			for i, item := range node.Content {
				name := itemName(item, key)
				if found[i] == nil && now[name] == item && before[name] != nil && !taken[before[name]] {
					found[i], taken[before[name]] = before[name], true
				}
			}
		}
	}
	return found
}

// uniqueBy holds nil for a name that several items have.
func uniqueBy(key string, items []*yaml.Node) map[string]*yaml.Node {
	byName := map[string]*yaml.Node{"": nil}
	for _, item := range items {
		name := itemName(item, key)
		if _, doubled := byName[name]; doubled {
			item = nil
		}
		byName[name] = item
	}
	return byName
}

func itemName(item *yaml.Node, key string) string {
	if item.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(item.Content, 2) {
			if pair[0].Value == key {
				return pair[1].Value
			}
		}
	}
	return item.Value
}

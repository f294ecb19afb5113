package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"
)

const (
	// maxAliased is how many values and bytes the aliases of one file may stand for.
	maxAliased = 100_000
	// Checking an item or a key costs far more than the two bytes that it takes to write one.
	maxItems = 100_000 // in all the lists of a file
	maxKeys  = 10_000  // in one mapping
	// maxFaults ends the report on a file that is wholly wrong.
	maxFaults = 1000
)

// YAML is a parsed file and the faults found in it so far.
type YAML struct {
	file     string
	document *yaml.Node // nil if the file holds nothing
	root     *yaml.Node // the document's value
	target   reflect.Type
	places   map[any]place // by the address of the field
	problems []Problem
	doubts   []Problem
}

// place is where a decoded field came from, or where it is missing.
type place struct {
	name    string
	line    int
	present bool
	faulted bool
}

// ParseYAML checks a file's size and syntax, and expands its aliases.
func ParseYAML(file string, data []byte) (*YAML, error) {
	data, err := Text(file, data, MaxBytes)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) // the library misplaces comments that end in CRLF
	doc := &YAML{file: file, places: map[any]place{}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return doc, nil
		case err != nil:
			return nil, syntaxError(file, data, err)
		case isNull(next.Content[0]):
			continue
		case doc.root != nil:
			return nil, Errorf(file, next.Line, "a second YAML document starts here, and the file may hold only one")
		}
		doc.document, doc.root = &next, next.Content[0]
		if budget := maxAliased; !expand(doc.root, &budget) {
			return nil, Errorf(file, 0, "its YAML aliases stand for too much data; write the values out")
		}
		if err := doc.checkCounts(doc.root, new(maxItems)); err != nil {
			return nil, err
		}
	}
}

func (y *YAML) checkCounts(node *yaml.Node, itemsLeft *int) error {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return Errorf(y.file, node.Line, "this mapping has more than %d keys", maxKeys)
	}
	if node.Kind == yaml.SequenceNode {
		*itemsLeft -= len(node.Content)
		if *itemsLeft < 0 {
			return Errorf(y.file, node.Line, "the file's lists have more than %d items", maxItems)
		}
	}
	for _, child := range node.Content {
		if err := y.checkCounts(child, itemsLeft); err != nil {
			return err
		}
	}
	return nil
}

// expand puts in each alias's place what it stands for, and applies merge keys.
func expand(node *yaml.Node, budget *int) bool {
	node.Anchor = ""
	for i, child := range node.Content {
		if child.Kind != yaml.AliasNode {
			if !expand(child, budget) {
				return false
			}
			continue
		}
		if !spend(child.Alias, budget) {
			return false
		}
		node.Content[i] = child.Alias
	}
	if node.Kind == yaml.MappingNode {
		applyMergeKeys(node)
	}
	return true
}

// spend also ends on an alias inside its own anchor, when the budget runs out.
func spend(node *yaml.Node, budget *int) bool {
	*budget -= 1 + len(node.Value)
	if *budget < 0 {
		return false
	}
	if node.Kind == yaml.AliasNode {
		return spend(node.Alias, budget)
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !spend(child, budget) })
}

func applyMergeKeys(node *yaml.Node) {
	var own, sources []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch {
		case pair[0].Tag != "!!merge":
			own = append(own, pair...)
		case pair[1].Kind == yaml.SequenceNode:
			sources = append(sources, pair[1].Content...)
		default:
			sources = append(sources, pair[1])
		}
	}
	if len(sources) == 0 || slices.ContainsFunc(sources, func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }) {
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(own, 2) {
		seen[pair[0].Value] = true
	}
	for _, source := range sources {
		for pair := range slices.Chunk(source.Content, 2) {
			if !seen[pair[0].Value] {
				seen[pair[0].Value] = true
				own = append(own, pair...)
			}
		}
	}
	node.Content = own
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

// Empty reports whether the file holds nothing but comments and blank lines.
func (y *YAML) Empty() bool {
	return y.root == nil
}

// Line returns the line of a decoded field, given its address.
func (y *YAML) Line(field any) int {
	return y.places[field].line
}

// Faultf records a fault in a decoded field, given its address. The message
// follows the field's name. Only a field's first fault is kept.
func (y *YAML) Faultf(field any, format string, args ...any) {
	at := y.places[field]
	if at.faulted || y.full() {
		return
	}
	at.faulted = true
	y.places[field] = at
	y.add(at.line, at.name+" "+fmt.Sprintf(format, args...))
}

func (y *YAML) add(line int, message string) {
	y.problems = append(y.problems, Problem{File: y.file, Line: line, Message: message})
}

func (y *YAML) full() bool {
	return len(y.problems) >= maxFaults
}

// Err returns every fault recorded, with the doubts that may explain them, or nil.
func (y *YAML) Err() error {
	if y.problems == nil {
		return nil
	}
	return Invalid(slices.Concat(y.problems, y.doubts)...)
}

// Doubts lists the unknown keys that were kept, but look like a misspelling of an absent one.
func (y *YAML) Doubts() []Problem {
	return y.doubts
}

// shown is a field's value for a message.
func (y *YAML) shown(field any, value string) string {
	if !y.places[field].present {
		return "missing"
	}
	return value
}

// OneOf records a fault unless a decoded field has an allowed value.
func OneOf[S ~string](y *YAML, field *S, allowed ...S) {
	if !slices.Contains(allowed, *field) {
		y.Faultf(field, "is %s; it must be %s", y.shown(field, Quote(string(*field))), Choices(allowed))
	}
}

// CheckVersion records a fault unless a decoded version is 1. For a later
// one it returns an error, since the rest of that file cannot be judged.
func (y *YAML) CheckVersion(field *int) error {
	if *field > 1 {
		return Errorf(y.file, y.Line(field), "version is %d, and this harness reads only version 1; upgrade harness", *field)
	}
	if *field != 1 {
		y.Faultf(field, "is %s; it must be 1", y.shown(field, strconv.Itoa(*field)))
	}
	return nil
}

package document

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Unknown holds the keys that a struct has no field for, so that they survive
// a rewrite. In a struct without a field of this type, such a key is a fault.
type Unknown = map[string]yaml.Node

// Decode fills the struct at target by its yaml tags, and records each fault.
// A field that is absent, null or faulty keeps its value. One value may stand
// for a list of one, and for a struct whose field is tagged shorthand:"true".
//
// The YAML library's own decoder reports in Go's terms and forgets the lines.
func (y *YAML) Decode(target any) {
	y.target = reflect.TypeOf(target).Elem()
	y.decode(cmp.Or(y.root, &yaml.Node{Kind: yaml.MappingNode}), reflect.ValueOf(target).Elem(), "")
}

func (y *YAML) decode(node *yaml.Node, into reflect.Value, name string) {
	if y.full() {
		return
	}
	field := into.Addr().Interface()
	y.places[field] = place{name: cmp.Or(name, "the file"), line: node.Line, present: true}
	switch {
	case into.Kind() == reflect.Struct && into.Type() != reflect.TypeFor[time.Time]():
		y.decodeStruct(node, into, name)
	case isNull(node):
	case into.Kind() == reflect.Slice:
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = slices.DeleteFunc(slices.Clone(node.Content), isNull)
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			y.decode(item, into.Index(i), fmt.Sprintf("%s[%d]", name, i))
		}
	default:
		if want, ok := setScalar(into, node); !ok {
			y.Faultf(field, "is %s; it must be %s", describe(node), want)
		}
	}
}

func (y *YAML) decodeStruct(node *yaml.Node, into reflect.Value, name string) {
	shape := shapeOf(into.Type())
	prefix := strings.TrimPrefix(name+".", ".")
	for i, key := range shape.keys {
		y.places[into.Field(shape.fields[i]).Addr().Interface()] = place{name: prefix + key, line: node.Line}
	}
	switch {
	case isNull(node):
		return
	case node.Kind == yaml.ScalarNode && shape.shorthand >= 0:
		y.decode(node, into.Field(shape.shorthand), name)
		return
	case node.Kind != yaml.MappingNode:
		y.Faultf(into.Addr().Interface(), "is %s; it must hold keys such as %s", describe(node), Choices(shape.keys))
		for _, i := range shape.fields {
			y.places[into.Field(i).Addr().Interface()] = place{faulted: true}
		}
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch i := slices.Index(shape.keys, key.Value); {
		case y.full():
			return
		case seen[key.Value] > 0:
			y.add(key.Line, fmt.Sprintf("%s is already set on line %d", Quote(prefix+key.Value), seen[key.Value]))
			continue
		case i >= 0:
			y.decode(value, into.Field(shape.fields[i]), prefix+key.Value)
		case shape.unknown >= 0:
			unknown := into.Field(shape.unknown)
			if unknown.IsNil() {
				unknown.Set(reflect.ValueOf(Unknown{}))
			}
			unknown.SetMapIndex(reflect.ValueOf(key.Value), reflect.ValueOf(*value))
		default:
			advice, _ := y.advise(key.Value, shape.keys)
			y.add(key.Line, fmt.Sprintf("%s is not a known key; %s", Quote(prefix+key.Value), advice))
		}
		seen[key.Value] = key.Line
	}
	if shape.unknown >= 0 && into.Field(shape.unknown).Len() > 0 {
		y.doubt(node, prefix, slices.DeleteFunc(slices.Clone(shape.keys), func(key string) bool { return seen[key] > 0 }), shape.keys)
	}
}

func (y *YAML) doubt(mapping *yaml.Node, prefix string, absent, known []string) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if meant, near := Nearest(pair[0].Value, absent); near && !slices.Contains(known, pair[0].Value) {
			message := fmt.Sprintf("%s is not a known key; did you mean %q?", Quote(prefix+pair[0].Value), meant)
			y.doubts = append(y.doubts, Problem{File: y.file, Line: pair[0].Line, Message: message})
		}
	}
}

// Foreign returns a key that means nothing to the target, if most at the top of a
// decoded file are such. A key that is misspelt or misplaced is the target's, and
// a section with nothing of the target's in it only shares a name.
func (y *YAML) Foreign() (key string, foreign bool) {
	if y.root == nil || y.root.Kind != yaml.MappingNode {
		return "", false
	}
	top, strangers := shapeOf(y.target), 0
	for pair := range slices.Chunk(y.root.Content, 2) {
		if _, recognised := y.advise(pair[0].Value, top.keys); !recognised || y.onlySoundsAlike(pair[0].Value, pair[1]) {
			key, strangers = cmp.Or(key, pair[0].Value), strangers+1
		} else if i := slices.Index(top.keys, pair[0].Value); i >= 0 && !y.couldBe(pair[1], y.target.Field(top.fields[i]).Type) {
			strangers++
		}
	}
	return key, key != "" && 2*strangers > len(y.root.Content)/2
}

// onlySoundsAlike reports whether a key is near a section's name, as "rules" is to "pulls", and holds nothing that the section could.
func (y *YAML) onlySoundsAlike(key string, value *yaml.Node) bool {
	top := shapeOf(y.target)
	nearest, isNear := Nearest(key, top.keys)
	if _, isKnown := y.advise(key, nil); isKnown || !isNear || value.Tag == "!!null" {
		return false
	}
	section := y.target.Field(top.fields[slices.Index(top.keys, nearest)]).Type
	return section.Kind() == reflect.Struct && (value.Kind == yaml.ScalarNode || !y.couldBe(value, section))
}

func (y *YAML) couldBe(node *yaml.Node, section reflect.Type) bool {
	if section.Kind() != reflect.Struct || node.Kind == yaml.ScalarNode {
		return true
	}
	keys := shapeOf(section).keys
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if _, recognised := y.advise(node.Content[i].Value, keys); recognised {
			return true
		}
	}
	return false
}

func (y *YAML) advise(key string, allowed []string) (advice string, recognised bool) {
	top := shapeOf(y.target)
	for i, section := range top.keys {
		if section == key {
			return "it belongs at the top, with no indent", true
		}
		inner := y.target.Field(top.fields[i]).Type
		if inner.Kind() == reflect.Struct && slices.Contains(shapeOf(inner).keys, key) {
			return fmt.Sprintf("it belongs under %q", section), true
		}
	}
	if nearest, ok := Nearest(key, allowed); ok {
		return fmt.Sprintf("did you mean %q?", nearest), true
	}
	return "use " + Choices(allowed), false
}

// shape maps a struct's YAML keys to the indexes of its fields; -1 means none.
type shape struct {
	keys               []string
	fields             []int
	shorthand, unknown int
}

func shapeOf(structure reflect.Type) shape {
	s := shape{shorthand: -1, unknown: -1}
	for i := range structure.NumField() {
		field := structure.Field(i)
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			s.keys, s.fields = append(s.keys, key), append(s.fields, i)
		}
		if field.Type == reflect.TypeFor[Unknown]() {
			s.unknown = i
		}
		if field.Tag.Get("shorthand") != "" {
			s.shorthand = i
		}
	}
	return s
}

// setScalar also says what the value must look like. Quotes make no difference.
func setScalar(into reflect.Value, node *yaml.Node) (want string, ok bool) {
	var value any
	var err error
	switch text := strings.TrimSpace(node.Value); into.Interface().(type) {
	case time.Duration:
		want = "a duration such as 30s, 5m or 1h"
		value, err = time.ParseDuration(text)
	case time.Time:
		want = "an ISO 8601 time such as 2026-01-11T14:32:00Z"
		value, err = ParseTime(text)
	case bool:
		want = "true or false"
		var truth bool
		err = (&yaml.Node{Kind: yaml.ScalarNode, Value: cmp.Or(text, "?")}).Decode(&truth)
		value = truth
	case int, int64:
		want = "a whole number"
		value, err = strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	default:
		want, value = "text", node.Value
		if node.Style&yaml.FlowStyle != 0 {
			want = "text, in quotes if it starts with { or ["
		}
	}
	if err != nil || node.Kind != yaml.ScalarNode {
		return want, false
	}
	into.Set(reflect.ValueOf(value).Convert(into.Type()))
	return want, true
}

// ParseTime reads the usual spellings of ISO 8601. A time with no zone is UTC.
func ParseTime(text string) (at time.Time, err error) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
		"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "20060102T150405Z0700", time.DateOnly,
	} {
		at, err = time.Parse(layout, text)
		if err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, err
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a mapping"
	default:
		return Quote(node.Value)
	}
}

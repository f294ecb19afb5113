package mission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

var (
	missionStatuses = map[string]Status{
		"": Planning, "planning": Planning, "planned": Planning, "pending": Planning, "draft": Planning,
		"inprogress": InProgress, "complete": Complete, "completed": Complete, "done": Complete,
	}
	featureStatuses = map[string]Status{
		"": Pending, "pending": Pending, "todo": Pending, "notstarted": Pending, "planning": Pending, "planned": Pending,
		"inprogress": InProgress, "blocked": InProgress, "failed": InProgress, "complete": Complete, "completed": Complete, "done": Complete,
	}
)

// Parse reads a mission as models and people write it. Its error lists every fault.
func Parse(file string, data []byte) (*Mission, error) {
	text, err := document.Text(file, data, document.MaxBytes)
	if err != nil {
		return nil, err
	}
	p := &parser{file: file}
	for i, c := range text {
		if c == '\n' {
			p.lineEnds = append(p.lineEnds, i)
		}
	}
	if err := p.checkSyntax(text); err != nil {
		return nil, err
	}
	top := bytes.TrimLeft(text, " \t\r\n")
	m := p.mission(value{raw: top, offset: len(text) - len(top)})
	if p.faults != nil {
		return nil, document.Invalid(p.faults...)
	}
	m.Warnings = p.warnings
	m.Settle()
	return m, nil
}

type parser struct {
	file             string
	lineEnds         []int
	faults, warnings []document.Problem
}

func (p *parser) line(offset int) int {
	before, _ := slices.BinarySearch(p.lineEnds, offset)
	return before + 1
}

func (p *parser) faultf(at value, format string, args ...any) {
	p.faults = append(p.faults, document.Problem{File: p.file, Line: p.line(at.offset), Message: fmt.Sprintf(format, args...)})
}

func (p *parser) checkSyntax(text []byte) error {
	if !utf8.Valid(text) {
		return document.Errorf(p.file, p.line(bytes.IndexRune(text, utf8.RuneError)), "this is not UTF-8 text; save the file as UTF-8")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return document.Errorf(p.file, 0, "the file is empty")
	}
	if json.Valid(text) {
		return nil
	}
	if broken, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return document.Errorf(p.file, p.line(int(broken.Offset)-1), "this is not valid JSON: %v", broken)
	}
	return nil
}

// An object gives up its members by name, and those that are left are unknown.
type object struct {
	*parser
	left  []member
	known []string
}

func (p *parser) object(v value) *object { return &object{parser: p, left: v.members()} }

// take returns the member that has the first of these names, passing over blank ones.
func (o *object) take(names ...string) (found value) {
	o.known = append(o.known, names[0])
	for _, name := range names {
		wanted, first := bare(name), value{}
		o.left = slices.DeleteFunc(o.left, func(m member) bool {
			if m.bareKey != wanted {
				return false
			}
			if first.raw != nil && !bytes.Equal(first.raw, m.raw) {
				o.faultf(m.value, "%s is given twice, here and on line %d; keep one", name, o.line(first.offset))
			}
			first = m.value
			return true
		})
		if first.raw != nil {
			found = first
		}
		if !found.blank() {
			break
		}
	}
	return found
}

// peek is take for a member that is kept as it is.
func (o *object) peek(names ...string) value {
	for _, name := range names {
		wanted := bare(name)
		if i := slices.IndexFunc(o.left, func(m member) bool { return m.bareKey == wanted }); i >= 0 {
			return o.left[i].value
		}
	}
	return value{}
}

// unknown warns of a misspelling, since a check that is not read is not made.
func (o *object) unknown() []member {
	const mostWarnings, shortestName = 20, 5
	for _, m := range o.left {
		if len(o.warnings) == mostWarnings {
			break
		}
		if meant, near := document.Nearest(m.key, o.known); near && len(meant) >= shortestName {
			o.warnings = append(o.warnings, document.Problem{File: o.file, Line: o.line(m.offset),
				Message: fmt.Sprintf("%s is kept, but means nothing to harness; is it meant to be %s?", document.Quote(m.key), meant)})
		}
	}
	return o.left
}

func (p *parser) mission(v value) *Mission {
	if !v.isObject() {
		p.faultf(v, `a mission must be an object, such as {"mission_root": "…", "tasks": […]}`)
		return nil
	}
	o := p.object(v)
	m := &Mission{ID: o.take("mission_id").text(), Objective: cmp.Or(o.take("mission_root").text(), o.peek("objective", "goal").text())}
	m.Status = p.status(o.take("status"), missionStatuses, Planning)
	m.Clarifications = p.clarifications(o.take("clarifications"))
	m.Questions = p.questions(o.take("questions", "interview"))
	features := o.take("tasks", "features")
	if features.raw == nil && m.Objective == "" && m.Questions == nil {
		p.faultf(v, "this is not a mission: it has no mission_root and no tasks")
	}
	m.Features = p.features(features)
	m.unknown = o.unknown()
	if m.ID == "" { // the same on each branch, so that they merge
		m.ID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(p.file+"\n"+m.Objective)).String()
	}
	return m
}

func (p *parser) status(v value, words map[string]Status, first Status) Status {
	status, known := words[bare(v.text())]
	if !known {
		p.faultf(v, "status is %s; it must be %s", document.Quote(v.text()), document.Choices([]Status{first, InProgress, Complete}))
	}
	return status
}

// clarifications also takes one of them alone, and an object of questions and their answers.
func (p *parser) clarifications(v value) []Clarification {
	all := []Clarification{}
	for _, item := range v.items() {
		switch o := p.object(item.value); {
		case !item.isObject():
			if text := item.text(); text != "" {
				all = append(all, Clarification{Question: fmt.Sprint("Note ", len(all)+1), Answer: text})
			}
		case o.peek("question").raw != nil:
			all = append(all, p.clarification(item))
		default:
			for _, pair := range o.left {
				all = append(all, p.clarification(pair))
			}
		}
	}
	return all
}

func (p *parser) clarification(m member) Clarification {
	o := p.object(m.value)
	if o.peek("question", "answer").raw == nil {
		return Clarification{Question: strings.TrimSpace(m.key), Answer: m.text()}
	}
	return Clarification{Question: cmp.Or(o.take("question").text(), m.key), Answer: o.take("answer", "answers").text(), unknown: o.left}
}

func (p *parser) questions(v value) (questions []Question) {
	if inner := p.object(v).peek("questions"); inner.raw != nil {
		v = inner
	}
	items := v.items()
	if len(items) > MaxQuestions {
		p.faultf(v, "there are %d questions, and the limit is %d", len(items), MaxQuestions)
		return nil
	}
	for i, item := range items {
		q := p.question(item.value)
		if q.Question == "" {
			p.faultf(item.value, `question %d has no "question"`, i+1)
		} else if slices.ContainsFunc(questions, func(other Question) bool { return strings.EqualFold(other.Question, q.Question) }) {
			p.faultf(item.value, "question %d repeats an earlier one", i+1)
		}
		questions = append(questions, q)
	}
	return questions
}

func (p *parser) question(v value) Question {
	if !v.isObject() {
		return Question{Question: v.text(), Options: []Option{}}
	}
	o := p.object(v)
	q := Question{Question: o.take("question").text(), Header: o.take("header").text(), Options: []Option{}}
	switch several := o.take("multiSelect"); bare(several.text()) {
	case "true", "yes", "1":
		q.MultiSelect = true
	case "", "false", "no", "0":
	default:
		p.faultf(several, "multiSelect is %s; it must be true or false", document.Quote(several.text()))
	}
	options := o.take("options", "choices").items()
	if len(options) > MaxOptions {
		p.faultf(v, "the question has %d options, and the limit is %d", len(options), MaxOptions)
		return q
	}
	for _, item := range options {
		option := Option{Label: item.text()}
		if o := p.object(item.value); item.isObject() {
			option = Option{Label: o.take("label").text(), Description: o.take("description").text(), unknown: o.unknown()}
		}
		if option.Label == "" {
			p.faultf(item.value, `an option has no "label"`)
		}
		q.Options = append(q.Options, option)
	}
	q.unknown = o.unknown()
	return q
}

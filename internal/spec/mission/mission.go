// Package mission is mission.json: an objective, the features that meet it, and
// the interview that comes before. It works on bytes.
package mission

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// The limits of one mission.
const (
	MaxFeatures  = 500
	MaxQuestions = 4
	// MaxOptions is one for each letter.
	MaxOptions = 26
)

// Status is how far a mission or a feature has come.
type Status string

// A mission begins as Planning, and a feature as Pending.
const (
	Planning   Status = "PLANNING"
	Pending    Status = "PENDING"
	InProgress Status = "IN_PROGRESS"
	Complete   Status = "COMPLETE"
)

// Mission is the whole file. Its JSON tags give the form in which it is written.
type Mission struct {
	ID             string          `json:"mission_id"`
	Objective      string          `json:"mission_root"`
	Status         Status          `json:"status"`
	Clarifications []Clarification `json:"clarifications"`
	// Questions are those that await an answer.
	Questions []Question `json:"questions,omitempty"`
	Features  []Feature  `json:"tasks"`

	// Warnings are oddities that do not stop its use.
	Warnings []document.Problem `json:"-"`
	unknown  []member
}

// Feature is a piece of work that is done, checked and published on its own.
type Feature struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	// Context is an object of any shape.
	Context  json.RawMessage `json:"context"`
	UseCase  string          `json:"use_case"`
	Criteria string          `json:"success_criteria"`
	// Artifacts are clean paths or globs that stay inside the repository.
	Artifacts []string `json:"output_artifacts"`
	DependsOn []string `json:"depends_on,omitempty"`
	Status    Status   `json:"status"`

	Line int `json:"-"`
	// Prior are the artifacts that Context names.
	Prior   []string `json:"-"`
	unknown []member
}

// Clarification is an answered question.
type Clarification struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`

	unknown []member
}

// Question always takes a free answer too.
type Question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multiSelect"`

	unknown []member
}

// Option is an answer that is offered.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description"`

	unknown []member
}

// MarshalJSON puts the unknown fields after the known.
func (m Mission) MarshalJSON() ([]byte, error) {
	type plain Mission
	return withUnknown(plain(m), m.unknown)
}

// MarshalJSON puts the unknown fields after the known.
func (f Feature) MarshalJSON() ([]byte, error) {
	type plain Feature
	return withUnknown(plain(f), f.unknown)
}

// MarshalJSON puts the unknown fields after the known.
func (c Clarification) MarshalJSON() ([]byte, error) {
	type plain Clarification
	return withUnknown(plain(c), c.unknown)
}

// MarshalJSON puts the unknown fields after the known.
func (q Question) MarshalJSON() ([]byte, error) {
	type plain Question
	return withUnknown(plain(q), q.unknown)
}

// MarshalJSON puts the unknown fields after the known.
func (o Option) MarshalJSON() ([]byte, error) {
	type plain Option
	return withUnknown(plain(o), o.unknown)
}

func withUnknown[T any](known T, unknown []member) ([]byte, error) {
	out := bytes.TrimSuffix(encode(known, ""), []byte("}\n"))
	for _, m := range unknown {
		out = slices.Concat(out, []byte(","), encode(m.key, ""), []byte(":"), m.raw)
	}
	return append(out, '}'), nil
}

// encode leaves <, > and & as they are, since people read the file.
func encode[T any](value T, indent string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // all that is raw in it has been parsed
	return out.Bytes()
}

// Bytes is the file in its one tidy form.
func (m *Mission) Bytes() []byte { return encode(m, "  ") }

// Digest identifies the plan: all but its progress, its id and its layout.
func (m *Mission) Digest() string {
	plan := *m
	plan.ID, plan.Status, plan.Features = "", "", nil
	digests := []string{digest(plan)}
	for _, feature := range m.Features {
		digests = append(digests, feature.Digest())
	}
	return digest(digests)
}

// Digest identifies what the feature asks for.
func (f Feature) Digest() string {
	f.Status = ""
	return digest(f)
}

func digest[T any](value T) string {
	decoder := json.NewDecoder(bytes.NewReader(encode(value, "")))
	decoder.UseNumber()
	var sorted any
	_ = decoder.Decode(&sorted) // it was encoded just now
	sum := sha256.Sum256(encode(sorted, ""))
	return hex.EncodeToString(sum[:16])
}

// Title is the first line of the description.
func (f Feature) Title() string {
	const most = 200
	line, _, _ := strings.Cut(f.Description, "\n")
	if runes := []rune(strings.TrimSpace(line)); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return strings.TrimSpace(line)
}

// Details is the context and any unknown fields as JSON, or empty if there are none.
func (f Feature) Details() string {
	details := map[string]json.RawMessage{}
	for _, m := range f.unknown {
		details[m.key] = m.raw
	}
	if len(value{raw: f.Context}.members()) > 0 {
		details["context"] = f.Context
	}
	if len(details) == 0 {
		return ""
	}
	return string(encode(details, "  "))
}

// Field is a part of a plan that has no fixed meaning.
type Field struct{ Key, Text string }

// Extras lists the mission's unknown fields.
func (m *Mission) Extras() []Field { return fields(m.unknown) }

// Extras lists what the context holds, and then the unknown fields.
func (f Feature) Extras() []Field {
	return fields(slices.Concat(value{raw: f.Context}.members(), f.unknown))
}

func fields(members []member) (all []Field) {
	for _, m := range members {
		text := m.text()
		if m.isList() {
			text = strings.ReplaceAll(text, "\n", ", ")
		}
		if text != "" {
			all = append(all, Field{m.key, text})
		}
	}
	return all
}

// Feature finds one by its exact id.
func (m *Mission) Feature(id string) (Feature, bool) {
	i := slices.IndexFunc(m.Features, func(f Feature) bool { return f.ID == id })
	if i < 0 {
		return Feature{}, false
	}
	return m.Features[i], true
}

// Settle makes the status of an approved mission fit its features.
func (m *Mission) Settle() {
	switch {
	case m.Status == Planning:
	case len(m.Features) == 0 || slices.ContainsFunc(m.Features, func(f Feature) bool { return f.Status != Complete }):
		m.Status = InProgress
	default:
		m.Status = Complete
	}
}

// Propose makes a plan of what an agent wrote in place of earlier, which may be
// nil. Whatever that says, nothing is approved, no answer of a person is changed,
// and a feature is complete only if it was so before and asks for the same.
func (m *Mission) Propose(earlier *Mission) {
	m.Status = Planning
	done := map[string]bool{}
	if earlier != nil {
		added := m.Clarifications
		m.ID, m.Objective, m.Clarifications = earlier.ID, cmp.Or(m.Objective, earlier.Objective), slices.Clone(earlier.Clarifications)
		for _, c := range added {
			if m.answered(c.Question) < 0 {
				m.Clarifications = append(m.Clarifications, c)
			}
		}
		for _, feature := range earlier.Features {
			done[feature.Digest()] = feature.Status == Complete
		}
	}
	for i, feature := range m.Features {
		m.Features[i].Status = Pending
		if done[feature.Digest()] {
			m.Features[i].Status = Complete
		}
	}
	m.Questions = slices.DeleteFunc(m.Questions, func(q Question) bool {
		return earlier != nil && earlier.answered(q.Question) >= 0
	})
}

// Clarify stores answers, and closes the interview. It is safe to repeat.
func (m *Mission) Clarify(answers []Clarification) {
	for _, answer := range answers {
		if i := m.answered(answer.Question); i >= 0 {
			m.Clarifications[i].Answer = answer.Answer
		} else {
			m.Clarifications = append(m.Clarifications, answer)
		}
	}
	m.Questions = nil
}

func (m *Mission) answered(question string) int {
	return slices.IndexFunc(m.Clarifications, func(c Clarification) bool { return strings.EqualFold(c.Question, question) })
}

package spec

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// missionLists names the key that tells apart the items of each list of a mission.
var missionLists = map[string]string{"tasks": "id", "clarifications": "question"}

// The stages of a mission, and of each of its features.
const (
	notStarted = iota
	underWay
	complete
)

// mergeMission merges key by key, and features by id. Two different edits of
// one value, other than a status, are a conflict.
func mergeMission(file string, baseData, ourData, theirData []byte, text tasklist.TextMerger) ([]byte, bool, error) {
	versions := [3]*object{{}}
	for i, data := range [][]byte{baseData, ourData, theirData} {
		if i == 0 && len(data) == 0 {
			continue
		}
		var err error
		versions[i], err = parseMission(file, data)
		if err != nil {
			return nil, false, err
		}
	}
	var m missionMerge
	merged := m.object(versions[0], versions[1], versions[2])
	if m.conflict {
		marked, _, err := text(baseData, ourData, theirData)
		return marked, false, err
	}
	settleMission(merged, versions[1], versions[2])
	var out bytes.Buffer
	if err := json.Indent(&out, merged.bytes(), "", "  "); err != nil {
		return nil, false, err
	}
	return append(out.Bytes(), '\n'), true, nil
}

func parseMission(file string, data []byte) (*object, error) {
	text, err := document.Text(file, data, document.MaxBytes)
	if err != nil {
		return nil, err
	}
	mission, err := parseObject(text)
	if err != nil {
		return nil, document.Errorf(file, 0, "this is not a JSON object: %v", err)
	}
	if mission.values["mission_root"] == nil && mission.values["mission_id"] == nil && mission.values["tasks"] == nil {
		return nil, document.Errorf(file, 0, "this is not a mission: it has no mission_root and no tasks")
	}
	return mission, nil
}

type missionMerge struct {
	conflict bool
	depth    int
}

func (m *missionMerge) object(base, ours, theirs *object) *object {
	merged := &object{values: map[string]json.RawMessage{}}
	for _, key := range slices.Concat(ours.keys, theirs.keys) {
		if merged.values[key] == nil {
			merged.set(key, m.value(key, base.values[key], ours.values[key], theirs.values[key]))
		}
	}
	return merged
}

func (m *missionMerge) value(key string, base, ours, theirs json.RawMessage) json.RawMessage {
	const maxDepth = 16
	m.depth++
	defer func() { m.depth-- }()
	switch {
	case sameJSON(base, theirs) || sameJSON(ours, theirs):
		return ours
	case sameJSON(base, ours):
		return theirs
	case key == "status" && stage(theirs) > stage(ours):
		return theirs
	case key == "status":
		return ours
	case m.depth > maxDepth:
	case missionLists[key] != "":
		if merged, ok := m.list(missionLists[key], base, ours, theirs); ok {
			return merged
		}
	}
	old, _ := parseObject(base)
	our, _ := parseObject(ours)
	their, _ := parseObject(theirs)
	if our == nil || their == nil || m.depth > maxDepth {
		m.conflict = true
		return ours
	}
	if old == nil {
		old = &object{}
	}
	return m.object(old, our, their).bytes()
}

// list fails unless each version is a list of objects with different values of key.
func (m *missionMerge) list(key string, versions ...json.RawMessage) (json.RawMessage, bool) {
	var lists [3][]*object
	for i, version := range versions {
		var ok bool
		lists[i], ok = keyedObjects(version, key)
		if !ok {
			return nil, false
		}
	}
	var items [][]byte
	for _, item := range mergeKeyed(lists[0], lists[1], lists[2],
		func(o *object) string { return o.text(key) },
		func(a, b *object) bool { return sameJSON(a.bytes(), b.bytes()) },
		func(base, ours, theirs *object) *object {
			if base == nil {
				base = &object{}
			}
			theirs.set(key, ours.values[key]) // 1 and "1" are one id
			return m.object(base, ours, theirs)
		}) {
		items = append(items, item.bytes())
	}
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")), true
}

func keyedObjects(list json.RawMessage, key string) ([]*object, bool) {
	var items []json.RawMessage
	if list != nil && json.Unmarshal(list, &items) != nil {
		return nil, false
	}
	var objects []*object
	seen := map[string]bool{"": true}
	for _, item := range items {
		o, err := parseObject(item)
		if err != nil || seen[o.text(key)] {
			return nil, false
		}
		objects, seen[o.text(key)] = append(objects, o), true
	}
	return objects, true
}

// settleMission makes the mission's status fit its merged features. Approval
// is of one plan, so it does not carry over to what the other side re-planned.
func settleMission(merged, ours, theirs *object) {
	features, ok := keyedObjects(merged.values["tasks"], "id")
	if !ok || stage(merged.values["status"]) == notStarted {
		return
	}
	for _, pair := range [][2]*object{{ours, theirs}, {theirs, ours}} {
		planning, approved := pair[0], pair[1]
		if stage(planning.values["status"]) == notStarted && !sameJSON(planOf(merged), planOf(approved)) {
			merged.set("status", quoteJSON("PLANNING"))
			return
		}
	}
	open := slices.ContainsFunc(features, func(f *object) bool { return stage(f.values["status"]) != complete })
	switch was := stage(merged.values["status"]); {
	case open && was == complete:
		merged.set("status", quoteJSON("IN_PROGRESS"))
	case !open && was == underWay && len(features) > 0:
		merged.set("status", quoteJSON("COMPLETE"))
	}
}

// planOf is a mission's objective and features, without their progress.
func planOf(mission *object) json.RawMessage {
	plan := [][]byte{quoteJSON(mission.text("mission_root"))}
	features, _ := keyedObjects(mission.values["tasks"], "id")
	for _, feature := range features {
		feature.set("status", nil)
		plan = append(plan, feature.bytes())
	}
	return slices.Concat([]byte("["), bytes.Join(plan, []byte(",")), []byte("]"))
}

func stage(status json.RawMessage) int {
	switch word := strings.ToUpper(string(status)); {
	case strings.HasPrefix(word, `"COMPLETE`):
		return complete
	case strings.Contains(word, "PROGRESS"):
		return underWay
	}
	return notStarted
}

// sameJSON ignores layout and the order of keys. nil equals only nil.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

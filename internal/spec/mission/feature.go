package mission

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

const (
	maxIDBytes   = 64
	maxArtifacts = 100
	maxPathBytes = 1024
	// maxTextBytes lets a description, and criteria, reach an agent whole.
	maxTextBytes = 16 << 10
)

var (
	rooted      = regexp.MustCompile(`^(?:/|~(?:/|$)|[A-Za-z]:/)`)
	wholeNumber = regexp.MustCompile(`^(\d+)\.0+$`)
	// climbs finds a step upwards in a path, or in one of a glob's alternatives.
	climbs = regexp.MustCompile(`(?:^|[/{,])\.\.(?:$|[/},])`)
)

func (p *parser) features(v value) []Feature {
	features, items := []Feature{}, v.members()
	switch {
	case !v.absent() && !v.isList() && (!v.isObject() || slices.ContainsFunc(items, func(m member) bool { return !m.isObject() })):
		p.faultf(v, "tasks must be a list of features")
		return nil
	case len(items) > MaxFeatures:
		p.faultf(v, "there are %d features, and the limit is %d; divide the mission", len(items), MaxFeatures)
		return nil
	}
	index := map[string]int{}
	for i, item := range items {
		f := p.feature(item.value, cmp.Or(item.key, strconv.Itoa(i+1)))
		if first, doubled := index[strings.ToLower(f.ID)]; doubled {
			p.faultf(item.value, "the id %s is also that of the feature on line %d; each needs its own", document.Quote(f.ID), features[first].Line)
		}
		features, index[strings.ToLower(f.ID)] = append(features, f), i
	}
	for i, f := range features {
		for n, id := range f.DependsOn {
			if needed, known := index[strings.ToLower(id)]; known {
				f.DependsOn[n] = features[needed].ID
			} else {
				p.faultf(items[i].value, "feature %s depends on %s, which is no feature's id", f.ID, document.Quote(id))
			}
		}
	}
	return features
}

func (p *parser) feature(v value, otherwiseID string) Feature {
	f := Feature{ID: otherwiseID, Description: v.text(), Context: json.RawMessage("{}"), UseCase: "other", Artifacts: []string{}, Status: Pending, Line: p.line(v.offset)}
	if v.isObject() {
		o := p.object(v)
		f.ID = cmp.Or(idOf(o.take("id", "task_id", "feature_id")), f.ID)
		f.Description = cmp.Or(o.take("description").text(), o.peek("title", "name", "task").text())
		f.Context, f.Prior = p.context(o.take("context"))
		f.UseCase = cmp.Or(strings.ToLower(o.take("use_case").text()), f.UseCase)
		f.Criteria = o.take("success_criteria", "acceptance_criteria", "criteria").text()
		artifacts := o.take("output_artifacts", "output_artifact", "artifacts", "outputs")
		f.Artifacts = p.artifacts(artifacts)
		f.DependsOn = dependencies(o.take("depends_on", "dependencies"))
		f.Status = p.status(o.take("status"), featureStatuses, Pending)
		f.unknown = withArtifactDetails(o.unknown(), artifacts)
	}
	unfit := func(r rune) bool { return r == ',' || !unicode.IsPrint(r) }
	switch {
	case len(f.ID) > maxIDBytes || strings.ContainsFunc(f.ID, unfit) || strings.EqualFold(f.ID, "all") || strings.EqualFold(f.ID, "next"):
		p.faultf(v, `the id %s will not do: an id has at most %d characters and no comma, and is not "all" or "next"`, document.Quote(f.ID), maxIDBytes)
	case f.Description == "" || !v.isObject() && !v.startsWith('"'):
		p.faultf(v, "feature %s has no description", f.ID)
	case len(f.Description) > maxTextBytes || len(f.Criteria) > maxTextBytes:
		p.faultf(v, "the description and the success_criteria of feature %s may have %d KiB each; put the rest into a file", f.ID, maxTextBytes>>10)
	}
	return f
}

// withArtifactDetails keeps artifacts that were given with more than a path, since only paths are written in their place.
func withArtifactDetails(unknown []member, artifacts value) []member {
	if !slices.ContainsFunc(artifacts.items(), func(item member) bool { return len(item.members()) > 1 }) {
		return unknown
	}
	key := "artifact_details"
	for slices.ContainsFunc(unknown, func(m member) bool { return m.key == key }) {
		key = "more_" + key
	}
	return append(unknown, member{key: key, value: artifacts})
}

func idOf(v value) string {
	if v.startsWith('"') {
		return v.text()
	}
	return wholeNumber.ReplaceAllString(v.text(), "$1")
}

func dependencies(v value) (ids []string) {
	seen := map[string]bool{"": true}
	for _, item := range v.items() {
		for id := range strings.SplitSeq(idOf(item.value), ",") {
			id = strings.TrimSpace(id)
			if !seen[id] {
				ids, seen[id] = append(ids, id), true
			}
		}
	}
	return ids
}

// context puts anything but an object under "notes".
func (p *parser) context(v value) (_ json.RawMessage, prior []string) {
	switch {
	case v.isObject():
		return v.raw, p.artifacts(p.object(v).peek("prior_artifacts"))
	case v.text() == "":
		return json.RawMessage("{}"), nil
	}
	return slices.Concat([]byte(`{"notes":`), v.raw, []byte("}")), nil
}

func (p *parser) artifacts(v value) []string {
	paths, items := []string{}, v.items()
	if len(items) > maxArtifacts {
		p.faultf(v, "there are %d artifacts, and the limit for one feature is %d; name their folder, or use a glob", len(items), maxArtifacts)
		return nil
	}
	for _, item := range items {
		if inner := p.object(item.value).peek("path", "file"); inner.raw != nil {
			item.value = inner
		}
		given := item.text()
		name := path.Clean(strings.ReplaceAll(given, `\`, "/"))
		switch {
		case given == "":
		case !item.startsWith('"') || len(given) > maxPathBytes || strings.ContainsFunc(given, unicode.IsControl) || name == ".":
			p.faultf(item.value, "the artifact %s is not the path of a file or a folder", document.Quote(given))
		case rooted.MatchString(name) || climbs.MatchString(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git"):
			p.faultf(item.value, "the artifact %s leaves the repository; give a path from its root, outside .git", document.Quote(given))
		case !slices.Contains(paths, name):
			paths = append(paths, name)
		}
	}
	return paths
}

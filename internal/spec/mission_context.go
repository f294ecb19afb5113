package spec

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// maxQuotedArtifacts keeps a feature's prompt from growing with the mission. The others are named.
const maxQuotedArtifacts = 8

// Places lists where an artifact may be: from the repository's root, or from the mission's folder.
func (f Folder) Places(artifact string) []string {
	if f.Holds(artifact) {
		return []string{artifact}
	}
	return []string{artifact, f.File(artifact)}
}

// featurePrompt asks for one feature, in at most limit bytes.
func (s *Spec) featurePrompt(i, limit int) string {
	f := s.mission.Features[i]
	var text strings.Builder
	part := func(lead, quoted string, share int) {
		if quoted != "" {
			text.WriteString("\n\n" + lead + "\n\n" + excerpt.Quoted(excerpt.Start(quoted, limit/share)))
		}
	}
	fmt.Fprintf(&text, "# Feature %s: %s", f.ID, f.Title())
	part(fmt.Sprintf("Do this feature of the mission in %s, and no other. Its kind of work is %s. Leave that file as it is: the harness records progress.",
		s.list.File, document.Quote(f.UseCase)), f.Description, 4)
	part("Each of these artifacts must then exist and not be empty. A glob or a folder needs one such file. A path counts from the repository's root, or from "+s.Path+":",
		strings.Join(f.Artifacts, "\n"), 8)
	part("A reviewer will hold the result to these success criteria:", f.Criteria, 4)
	part("The plan adds:", f.Details(), 4)
	part("The last attempt was blocked:", s.entries[i].BlockedReason, 16)
	return excerpt.Start(text.String(), limit)
}

// addMission tells what the features have in common, and what the earlier ones left.
func (b *builder) addMission(s *Spec, tasks []tasklist.Task) {
	m := s.Mission()
	if m == nil {
		return
	}
	b.add("the mission's objective", "# The mission\n\n"+excerpt.Quoted(excerpt.Start(m.Objective, b.budget/16)))
	answers := slicesx.Map(m.Clarifications, func(c mission.Clarification) string { return "Q: " + c.Question + "\nA: " + c.Answer })
	if answers != nil {
		b.add("the clarifications in "+s.list.File, "# Clarifications\n\n"+excerpt.Quoted(excerpt.Start(strings.Join(answers, "\n\n"), b.budget/8)))
	}
	b.addNotes(s.Folder)
	if len(tasks) > 0 {
		current, _ := m.Feature(tasks[0].ID)
		b.addArtifacts(s.Folder, earlierArtifacts(m, current))
	}
}

// addNotes keeps the end of long notes, which is the newest.
func (b *builder) addNotes(folder Folder) {
	data, err := ReadNotes(b.fsys, folder)
	if refusal.Is(err) {
		b.context.Omitted = append(b.context.Omitted, folder.File(NotesFile))
		return
	} else if err == nil {
		data, err = document.UTF8(data)
	}
	b.check(err)
	notes := strings.TrimSpace(string(data))
	if share := b.budget / 8; len(notes) > share {
		notes = "[… the file has earlier notes …]\n" + notes[len(notes)-share:]
	}
	if notes != "" {
		b.add(folder.File(NotesFile), "# Notes so far, from "+folder.File(NotesFile)+"\n\n"+excerpt.Quoted(strings.ToValidUTF8(strings.ReplaceAll(notes, "\x00", ""), "")))
	}
}

// earlierArtifacts begins with the artifacts that a feature names or depends on, and goes on with the newest.
func earlierArtifacts(m *mission.Mission, current mission.Feature) []string {
	var needed, others []string
	for _, f := range slices.Backward(m.Features) {
		if slices.Contains(current.DependsOn, f.ID) {
			needed = append(needed, f.Artifacts...)
		} else if f.Status == mission.Complete {
			others = append(others, f.Artifacts...)
		}
	}
	return slicesx.UniqueBy(slices.Concat(current.Prior, needed, others), func(artifact string) string { return artifact })
}

func (b *builder) addArtifacts(folder Folder, artifacts []string) {
	if len(artifacts) == 0 {
		return
	}
	b.add("the list of earlier artifacts", "# Artifacts of earlier features\n\nOpen those that you need and that are not quoted below.\n\n"+
		excerpt.Quoted(excerpt.Start(strings.Join(artifacts, "\n"), b.budget/16)))
	var files []string
	for _, artifact := range artifacts[:min(len(artifacts), maxQuotedArtifacts)] {
		for _, place := range folder.Places(artifact) {
			files = append(files, filesAt(b.fsys, place)...)
		}
	}
	rest := max(0, b.bytesLeft-b.budget/4)
	b.bytesLeft -= rest
	for _, file := range files[:min(len(files), maxQuotedArtifacts)] {
		b.addDocument(file)
	}
	b.bytesLeft += rest
}

// filesAt searches no deeper than a glob says in so many words: "**" could mean the whole repository.
func filesAt(fsys fs.FS, glob string) []string {
	base, _ := doublestar.SplitPattern(glob)
	if strings.Contains(glob, "**") || checkNoLinks(fsys, base) != nil {
		return nil
	}
	if info, err := fs.Lstat(fsys, glob); err == nil && info.IsDir() {
		glob = path.Join(glob, "*")
	} else if err == nil {
		return []string{glob}
	}
	files, _ := doublestar.Glob(fsys, glob, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // one that is no glob names nothing
	return files
}

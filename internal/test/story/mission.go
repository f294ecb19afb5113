package story

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

const (
	JarsBranch  = "001-report-jars"
	JarsFolder  = "specs/" + JarsBranch
	MissionFile = JarsFolder + "/mission.json"
	NotesFile   = JarsFolder + "/mission_progress.txt"

	JarsInterview = `{"mission_root":"Report on the jars","questions":[
{"question":"How long?","header":"Length","options":[{"label":"Short","description":"A page"},{"label":"Long","description":"Ask @everyone"}],"multiSelect":false},
{"question":"Which parts?","header":"Parts","options":["Jars","Lids","Corks"],"multiSelect":true},
{"question":"Which period?","header":"Period","options":["Today"]}]}`

	// JarsPlan is as a model writes it, and claims more than it may.
	JarsPlan = `{"mission_root":"Report on the jars","status":"in_progress","clarifications":{"How long?":"forged"},"mood":"keen","tasks":[
{"id":1,"description":"Count the jars","context":"the top shelf","output_artifacts":["counts/*.md"],"status":"COMPLETED"},
{"id":2,"description":"Write the report","success_criteria":"It names the total","output_artifacts":"report.md","depends_on":[1]}]}`
)

func (s *Story) missionOn(branch string) *mission.Mission {
	s.T.Helper()
	m, err := spec.ParseMission(MissionFile, []byte(s.File(branch, MissionFile)))
	s.Must(err)
	return m
}

// Stages lists the status of a mission, and then those of its features.
func (s *Story) Stages(branch string) string {
	s.T.Helper()
	m := s.missionOn(branch)
	words := []string{string(m.Status)}
	for _, feature := range m.Features {
		words = append(words, string(feature.Status))
	}
	return strings.Join(words, " ")
}

// WithMission opens A with a mission that a person wrote.
func (s *Story) WithMission(text string) {
	s.T.Helper()
	s.Branch("A", "main")
	s.Commit("write a mission", MissionFile, text)
	s.Open("A", "main")
}

package tasklist

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Anchor finds a task again whose id is only its place, and so changes with each edit above it.
// The title does most of that; the anchor is for titles that recur or change. It is zero for a task with an id of its own.
type Anchor struct {
	// Under is a digest of what the task stands under, and of its rank among those there with the same title.
	Under string `json:"under"`
	// Between is a digest of what it stands under, and of the titles before and after it.
	Between string `json:"between"`
	// Recurs is set if another task of the list has its title.
	Recurs bool `json:"recurs,omitempty"`
}

func anchors(titles, above []string) []Anchor {
	type twins struct{ title, above string }
	inList, inGroup, ranks := map[string]int{}, map[twins]int{}, make([]int, len(titles))
	for i, title := range titles {
		inList[title]++
		inGroup[twins{title, above[i]}]++
		ranks[i] = inGroup[twins{title, above[i]}]
	}
	padded := append(append([]string{""}, titles...), "")
	all := make([]Anchor, len(titles))
	for i, title := range titles {
		all[i] = Anchor{
			Under:   digest(above[i], strconv.Itoa(ranks[i]), strconv.Itoa(inGroup[twins{title, above[i]}])),
			Between: digest(above[i], padded[i], padded[i+2]),
			Recurs:  inList[title] > 1,
		}
	}
	return all
}

// Reanchored anchors the labels of a whole list by their titles and order alone, for a match with a record that has no more than those.
func Reanchored(labels []Label) []Label {
	titles := slicesx.Map(labels, func(label Label) string { return label.Title })
	anchored := make([]Label, len(labels))
	for i, anchor := range anchors(titles, make([]string, len(labels))) {
		anchored[i] = Label{labels[i].ID, labels[i].Title, anchor}
	}
	return anchored
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

package spec

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
)

// mergeJournal keeps each operation once, in its furthest state.
func mergeJournal(file string, baseData, ourData, theirData []byte) ([]byte, error) {
	var journals [3]*journal
	for i, data := range [][]byte{baseData, ourData, theirData} {
		var err error
		journals[i], err = parseJournal(file, data)
		if err != nil {
			return nil, err
		}
	}
	base, ours, theirs := journals[0], journals[1], journals[2]
	if err := avoidCollisions(base, ours, theirs); err != nil {
		return nil, err
	}
	same := func(a, b journalEntry) bool { return bytes.Equal(a.text, b.text) }
	merged := journal{entries: mergeKeyed(base.entries, ours.entries, theirs.entries,
		func(e journalEntry) string { return e.ID }, same,
		func(base, ours, theirs journalEntry) journalEntry {
			further := slices.Index(opStates, theirs.State) > slices.Index(opStates, ours.State)
			if !same(base, theirs) && (same(base, ours) || further) {
				return theirs
			}
			return ours
		})}
	return merged.bytes(), nil
}

// avoidCollisions renames their operations that only share an id with ours, as
// happens when two branches each count on from op-001. The new id depends on
// the operation alone, so that a later merge recognises it.
func avoidCollisions(base, ours, theirs *journal) error {
	for i := range theirs.entries {
		their := &theirs.entries[i]
		j, shared := ours.indexes[their.ID]
		if !shared || sameOperation(ours.entries[j].Operation, their.Operation) {
			continue
		}
		if k, inBase := base.indexes[their.ID]; inBase {
			if old := base.entries[k]; bytes.Equal(old.text, their.text) || sameOperation(old.Operation, ours.entries[j].Operation) {
				continue // one side edited the line
			}
		}
		data, err := marshal(their.Data)
		if err != nil {
			return err
		}
		line, err := parseObject(their.text)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(append(data, their.Data.Type()...))
		their.ID = fmt.Sprintf("%s-%x", their.ID, sum[:4])
		line.set("id", quoteJSON(their.ID))
		their.text = line.bytes()
	}
	return nil
}

// sameOperation compares two lines with one id.
func sameOperation(a, b Operation) bool {
	return a.Data.Type() == b.Data.Type() &&
		((!a.StartedAt.IsZero() && a.StartedAt.Equal(b.StartedAt)) || reflect.DeepEqual(a.Data, b.Data))
}

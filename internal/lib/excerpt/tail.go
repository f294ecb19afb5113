package excerpt

import "strings"

// LastLines returns at most limit bytes from the end of text, in whole lines if
// there are several. A cut within a line can split a character.
func LastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if _, whole, _ := strings.Cut(text, "\n"); strings.TrimSpace(whole) != "" {
		return whole
	}
	return text
}

// A Tail keeps the end of a stream, in bounded memory.
type Tail struct {
	Limit int
	kept  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	if len(t.kept) > 2*t.Limit {
		// The byte over the limit tells LastLines that there was more.
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.Limit-1:]...)
	}
	t.kept = append(t.kept, p...)
	return len(p), nil
}

// String returns the LastLines of all that was written.
func (t *Tail) String() string { return LastLines(string(t.kept), t.Limit) }

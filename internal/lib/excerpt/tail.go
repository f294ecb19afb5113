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
	t.kept = appendEnd(t.kept, p, t.Limit)
	return len(p), nil
}

// Add is Write for a string.
func (t *Tail) Add(text string) { t.kept = appendEnd(t.kept, text, t.Limit) }

func appendEnd[T string | []byte](kept []byte, more T, limit int) []byte {
	// The byte over the limit tells LastLines that there was more.
	if len(kept) > 2*limit {
		kept = append(kept[:0], kept[len(kept)-limit-1:]...)
	}
	return append(kept, more[max(0, len(more)-limit-1):]...)
}

// Reset forgets what was written.
func (t *Tail) Reset() { t.kept = t.kept[:0] }

// Bytes returns the last Limit bytes, wherever they begin. They are valid until the next write.
func (t *Tail) Bytes() []byte { return t.kept[max(0, len(t.kept)-t.Limit):] }

// String returns the LastLines of all that was written.
func (t *Tail) String() string { return LastLines(string(t.kept), t.Limit) }

package land

import "time"

// rebaseLag is how long a forge may take to rebase its own stack after a merge.
const rebaseLag = 5 * time.Minute

// Request is a merge of a head, which the forge carries out in the background.
type Request struct {
	Head string `json:"head"`
	ID   string `json:"id"`
}

// request is the id of the Request for the step's present head, or "".
func (s *Step) request() string {
	if s.Request.Head != s.Head {
		return ""
	}
	return s.Request.ID
}

// FollowRebase pins the head that a forge's rebase gave it. That needs checks of its own.
func (s *Step) FollowRebase(head string, now time.Time) {
	s.Head, s.Rewritten = head, true
	s.expectChecks(now)
}

// AwaitRebase decides on a next step that needs a restack which only the forge may make. It makes one unasked only after a merge.
func (l *Landing) AwaitRebase(now time.Time) Decision {
	if next := l.Next(); next == l.Steps[0] || now.Sub(next.FreshAt) >= rebaseLag {
		return Decision{Stop: next.stop(NativeStack, "")}
	}
	return waitFor(ForRebase)
}

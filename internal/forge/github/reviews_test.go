package github_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestALineCommentMayBePartOfNoReview(t *testing.T) {
	s := newApp(t)
	number := s.Open("a", "main")
	s.Inject(standin.Fault{Path: `/pulls/\d+/comments`, Status: http.StatusOK,
		Body: `[{"id": 1, "pull_request_review_id": null, "body": "alone"}, {"id": 2, "pull_request_review_id": 9, "body": "not submitted"}]`})
	said, err := s.Client.ReviewComments(t.Context(), number)
	require.NoError(t, err)
	require.Len(t, said, 1)
	require.Equal(t, "alone", said[0].Body)
}

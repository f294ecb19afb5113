package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

func TestIDsTellTheOrderOfCommandsOnlyWithinASeries(t *testing.T) {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	said := func(series forge.Series, id int64, second int) forge.Comment {
		return forge.Comment{Conversation: forge.Conversation{Pull: 7}, Series: series, ID: id, CreatedAt: noon.Add(time.Duration(second) * time.Second)}
	}
	for _, pair := range [][2]forge.Comment{
		{said(forge.CommentSeries, 1, 0), said(forge.CommentSeries, 2, 0)},
		{said(forge.LineSeries, 1, 0), said(forge.LineSeries, 2, 0)},
		{said(forge.CommentSeries, 9, 0), said(forge.LineSeries, 2, 1)},
		{said(forge.ReviewSeries, 9, 0), said(forge.CommentSeries, 2, 1)},
	} {
		earlier, later := pair[0], pair[1]
		assert.True(t, AskedAfter(&run.Run{ID: ReplyID(later), AskedAt: later.CreatedAt}, earlier), pair)
		assert.False(t, AskedAfter(&run.Run{ID: ReplyID(earlier), AskedAt: earlier.CreatedAt}, later), pair)
	}
}

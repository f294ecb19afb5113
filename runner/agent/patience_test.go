package agent

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// gemini tells of its first retry, and of none in the prompts that follow.
func TestSilenceIsExcusedUntilTheModelAnswers(t *testing.T) {
	s := &stream{outage: outage{reason: "status 429", retryAt: time.Now().Add(-time.Hour)}}
	assert.Equal(t, quietRetries, s.outage.allowedSilence())

	s.resume()
	assert.Zero(t, s.outage.allowedSilence())
}

func TestOnlyADeadlineAllowsALongWait(t *testing.T) {
	for _, hasDeadline := range []bool{true, false} {
		var stopped error
		s := &stream{hasDeadline: hasDeadline, outage: outage{began: time.Now().Add(-defaultOutageLimit)}, stop: func(err error) { stopped = err }}

		s.wait("status 529", 0)

		assert.Equal(t, !hasDeadline, errors.Is(stopped, ErrUnavailable))
	}
}

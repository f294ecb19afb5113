package serving

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestWrongTokensAreSlowedAndTheRightOnesStillWork(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.AdminToken, s.Settings.RunnerToken = story.AdminToken, "the runners' token"
	s.Start()
	var all sync.WaitGroup
	for _, door := range []struct {
		method, path, token string
		admitted            int
	}{
		{http.MethodGet, "/", s.Settings.AdminToken, http.StatusOK},
		{http.MethodPost, job.ClaimPath, s.Settings.RunnerToken, http.StatusUpgradeRequired}, // for the claim has no version
	} {
		all.Go(func() {
			try := func(token string, from int) int {
				header := http.Header{"Authorization": {"Bearer " + token}, "X-Forwarded-For": {fmt.Sprint("192.0.2.", from)}}
				return s.Request(door.method, door.path, header, strings.NewReader("{}"))
			}
			began := time.Now()
			for i := range 6 {
				assert.Equal(t, http.StatusUnauthorized, try("a guess", i))
			}
			assert.Equal(t, door.admitted, try(door.token, 0))
			assert.GreaterOrEqual(t, time.Since(began), time.Second, door.path)
		})
	}
	all.Wait()
}

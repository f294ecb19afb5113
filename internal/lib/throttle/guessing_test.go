package throttle

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// throughProxy is a request of some client, with the one address that all have.
func throughProxy(ctx context.Context, client string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	r.Header.Set("X-Forwarded-For", client)
	return r
}

// try returns how long the answer took.
func try(t *testing.T, b *Brake, client string, right bool) time.Duration {
	began := time.Now()
	assert.Equal(t, right, b.Admit(throughProxy(t.Context(), client), right))
	return time.Since(began)
}

// flood keeps many guesses under way until the test ends, and returns once the brake is on in full.
func flood(t *testing.T, b *Brake, client string) {
	var guessers sync.WaitGroup
	t.Cleanup(guessers.Wait)
	for range 50 {
		guessers.Go(func() {
			for t.Context().Err() == nil {
				try(t, b, client, false)
			}
		})
	}
	synctest.Wait()
}

func TestAFewMistakesAreFreeAndThenEachTakesASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Brake
		for range 2 {
			for range freeTries + 1 {
				require.Zero(t, try(t, &b, "typist", false))
			}
			for i := range 100 {
				require.Equal(t, time.Second, try(t, &b, fmt.Sprint("made up ", i), false))
			}
			require.Zero(t, b.trusted.Len(), "a guesser takes no memory")
			time.Sleep(time.Minute)
		}
	})
}

func TestAFloodLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Brake
		require.Zero(t, try(t, &b, "runner", true))
		require.Zero(t, try(t, &b, "neighbour", true))
		flood(t, &b, "neighbour")
		require.Zero(t, try(t, &b, "runner", true))
		require.Equal(t, longestWait, try(t, &b, "neighbour", true), "it cannot be told from the guesser")
		require.LessOrEqual(t, try(t, &b, "operator", true), longestWait)
		require.Zero(t, try(t, &b, "operator", true))
	})
}

func TestHangingUpTellsAGuesserNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Brake
		flood(t, &b, "guesser")
		for range 2 {
			impatient, hangUp := context.WithTimeout(t.Context(), time.Millisecond)
			require.False(t, b.Admit(throughProxy(impatient, "lucky guesser"), true))
			hangUp()
		}
	})
}

func TestTheMemoryOfGoodClientsIsBounded(t *testing.T) {
	var b Brake
	for i := range maxTrusted + 10 {
		try(t, &b, fmt.Sprint(i), true)
	}
	require.Equal(t, maxTrusted, b.trusted.Len())
}

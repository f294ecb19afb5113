package queue

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestOneBusyRepositoryLeavesPassesForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limits throttle
		for _, repo := range []int64{1, 2} {
			for range ownPassBurst + busyPassBurst {
				require.Zero(t, limits.BookPass(repo))
			}
			require.Equal(t, busyPassEvery, limits.BookPass(repo))
		}
	})
}

// Package tally sums the tokens that agents report.
package tally

import "math"

// Add neither overflows nor counts down, whatever an agent reports.
func Add(counts ...int64) (sum int64) {
	for _, n := range counts {
		n = max(n, 0)
		sum = min(sum, math.MaxInt64-n) + n
	}
	return sum
}

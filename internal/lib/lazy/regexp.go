// Package lazy puts off work that each start of the program would otherwise pay for.
package lazy

import (
	"regexp"
	"strings"
	"sync"
)

// Regexp matches any of the patterns, and is compiled at its first use. It is for packages with
// many large ones: the program also starts as the init of each sandbox, and as git's merge driver.
func Regexp(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) })
}

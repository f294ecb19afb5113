package config_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/reference"
)

// keysOf returns the value of each key, by its dotted name.
func keysOf(prefix string, section reflect.Value) map[string]reflect.Value {
	keys := map[string]reflect.Value{}
	for field, value := range section.Fields() {
		if name := prefix + field.Tag.Get("yaml"); value.Kind() == reflect.Struct {
			maps.Copy(keys, keysOf(name+".", value))
		} else if field.IsExported() {
			keys[name] = value
		}
	}
	return keys
}

// The page is written by hand. Each default that it gives as code is read as a user's file would be.
func TestReferenceOfRepoSettings(t *testing.T) {
	defaults, err := config.ParseRepo(nil)
	require.NoError(t, err)
	keys := keysOf("", reflect.ValueOf(defaults))
	var documented, entries []string
	for _, row := range reference.Rows(reference.Page(t, "configuration.md")) {
		key := strings.Trim(row[0], "`")
		documented = append(documented, key)
		value, known := keys[key]
		if written := strings.Trim(row[1], "`"); known && strings.HasPrefix(row[1], "`") {
			if value.Kind() == reflect.String {
				written = strconv.Quote(written)
			}
			stated, err := config.ParseRepo([]byte(strings.Replace(key, ".", ":\n  ", 1) + ": " + written))
			assert.NoError(t, err)
			assert.Equal(t, defaults, stated, "docs/configuration.md has another default for %s", key)
		} else if known {
			assert.True(t, value.IsZero(), "docs/configuration.md must give the default of %s as code: %v", key, value)
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(keys)), documented, "docs/configuration.md (list B) needs one row for each key (list A)")

	maps.Copy(keys, keysOf("run.verify[].", reflect.ValueOf(config.Check{})))
	for key, value := range keys {
		entries = append(entries, fmt.Sprintf("%s: %s, default %q", key, value.Type(), fmt.Sprint(value)))
	}
	reference.Promised(t, "configuration", entries)
}

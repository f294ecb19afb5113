// Package secret reads the settings that also have a _FILE form.
package secret

import (
	"fmt"
	"os"
	"strings"
)

// Read returns value, or what file holds. name is the variable of the first.
func Read(name, value, file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(value), nil
	}
	if value != "" {
		return "", fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	value = strings.TrimSpace(string(data))
	if value == "" {
		return "", fmt.Errorf("%s_FILE: %s is empty", name, file)
	}
	return value, nil
}

//go:build !linux

package scriptedtest

import (
	"errors"
	"os/exec"
)

func startWithoutNetwork(*exec.Cmd) error { return errors.ErrUnsupported }

func enableLoopback() error { return errors.ErrUnsupported }

// Package proc lists the host's processes.
package proc

// Info places a process in the process tree.
type Info struct {
	PID, Parent, Group int
	// Zombie is set if it has ended, and its parent has yet to wait for it.
	Zombie bool
}

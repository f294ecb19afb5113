// Package faults runs real servers and runners under a stream of work, breaks
// them at random, and checks that all the work was done once. It holds only tests.
package faults

package testenv

import (
	"math/rand/v2"
	"net"
	"testing"
)

// The kernel hands out no port of this range by itself, so none is taken while its program starts or restarts.
const firstPort, ports = 20000, 10000

// FreePort returns a port on loopback, for a program that cannot choose its own. No other test gets it until this one ends.
func FreePort(t testing.TB) int {
	t.Helper()
	loopback := net.IPv4(127, 0, 0, 1)
	var err error
	for range 100 {
		port := firstPort + rand.IntN(ports)
		// The UDP port of the same number is a lock that the tests of other packages see too.
		var lock *net.UDPConn
		lock, err = net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
		if err != nil {
			continue
		}
		t.Cleanup(func() { lock.Close() })
		var listener *net.TCPListener
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port})
		if err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatalf("no port is free: %v", err)
	return 0
}

package sandbox

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func allow(t *testing.T, entries ...string) Allowlist {
	list, err := ParseAllowlist(entries)
	require.NoError(t, err)
	return list
}

func TestWhatAClientMayAskFor(t *testing.T) {
	list := allow(t, " Example.com. ", "*.cdn.example.net", "git.example.org:2222", "10.0.0.7:8080", "10.1.0.0/16", "[fd00::7]:8080", "")
	for target, want := range map[string]bool{
		"example.com:443": true, "EXAMPLE.com.:80": true, "example.com:22": false, "example.com:0": false, "example.com": false,
		"www.example.com:443": false, "badexample.com:443": false, "example.com.other.test:443": false,
		"a.b.cdn.example.net:443": true, "cdn.example.net:443": false, "xcdn.example.net:443": false, "*.cdn.example.net:443": false,
		"git.example.org:2222": true, "git.example.org:443": false,
		"10.0.0.7:8080": true, "[::ffff:10.0.0.7]:8080": true, "10.0.0.7:443": false, "10.1.2.3:443": true, "[fd00::7]:8080": true,
		"203.0.113.9:443": false, ":443": false,
	} {
		assert.Equal(t, want, list.admits(target), target)
	}
	assert.True(t, allow(t, "registries").admits(registries[0]+":443"))
	assert.Empty(t, allow(t, "none"))
}

// Nothing here is dialled: the rule is asked about each address.
func TestAListedNameMayNotLeadToAPrivateAddress(t *testing.T) {
	list := allow(t, "example.com", "10.0.0.7", "192.168.0.0/24:8443")
	for address, want := range map[string]bool{
		"203.0.113.9:443": true, "[2001:db8::1]:443": true, "[64:ff9b::cb00:7109]:443": true,
		"10.0.0.7:443": true, "192.168.0.9:8443": true,
		"10.0.0.7:22": false, "10.0.0.8:443": false, "192.168.0.9:443": false, "172.16.0.1:443": false,
		"127.0.0.1:443": false, "0.0.0.0:443": false, "0.1.2.3:443": false, "169.254.0.1:80": false, "100.64.0.1:443": false, "224.0.0.1:80": false,
		"[::1]:443": false, "[::]:443": false, "[fd00::1]:443": false, "[fe80::1%eth0]:443": false,
		"[::ffff:127.0.0.1]:443": false, "[64:ff9b::a00:8]:443": false, "[2002:a00:8::]:443": false,
	} {
		assert.Equal(t, want, list.mayDial(netip.MustParseAddrPort(address)), address)
		assert.Equal(t, want, direct(t).Restrict(list, 0).dialer.Control("tcp", address, nil) == nil, address)
	}
}

func TestMalformedEntriesAreRefused(t *testing.T) {
	for _, entry := range []string{"*", "https://example.com", "example.com/path", "example.com:http", "example.com:70000", "a b", "a.*.com", ".example.com"} {
		_, err := ParseAllowlist([]string{entry})
		assert.ErrorContains(t, err, entry)
	}
}

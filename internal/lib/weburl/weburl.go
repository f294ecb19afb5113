// Package weburl reads the addresses of web servers.
package weburl

import "net/url"

// Parse reports false unless text is a URL that names a host, with the scheme http or https.
func Parse(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// Valid reports whether Parse takes text.
func Valid(text string) bool {
	_, ok := Parse(text)
	return ok
}

// Port is empty for 80 and 443, as it is for an address that names none.
func Port(address *url.URL) string {
	if port := address.Port(); port != "80" && port != "443" {
		return port
	}
	return ""
}

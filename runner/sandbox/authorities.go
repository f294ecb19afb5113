package sandbox

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// AuthoritiesInside is where a box has what Authorities.Write writes.
const AuthoritiesInside = OwnFolder + "/tls"

const (
	bundleFile, addedFile = "bundle.pem", "added.pem"
	// maxBundleBytes is many times a system's bundle.
	maxBundleBytes = 4 << 20
)

var (
	// systemBundles are the files behind the trust of Debian and Alpine, Red Hat, Arch, SUSE and macOS.
	systemBundles = []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ca-certificates/extracted/tls-ca-bundle.pem", "/var/lib/ca-certificates/ca-bundle.pem", "/etc/ssl/cert.pem",
	}
	// AnchorFolders are where the administrators of such systems add an authority.
	AnchorFolders = []string{"/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/ca-certificates/trust-source/anchors", "/etc/pki/trust/anchors"}
	// bundleVariables name all that a tool trusts. Many tools bring a list of their own, and ignore the system's.
	bundleVariables = []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",
		"HEX_CACERTS_PATH", "AWS_CA_BUNDLE", "DENO_CERT", "NIX_SSL_CERT_FILE",
	}
)

// Authorities are the certificates that a company trusts besides the public ones.
type Authorities []*x509.Certificate

// WithFile adds the certificates in a file. Nothing else in it, such as a private key, goes any further.
func (a Authorities) WithFile(file string) (Authorities, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return a, err
	}
	found, _ := x509.ParseCertificates(content) // DER, as Windows exports it
	for block, rest := pem.Decode(bytes.TrimPrefix(content, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, certificate)
		}
	}
	if len(found) == 0 {
		return a, fmt.Errorf("%s holds no certificate in PEM or DER", file)
	}
	for _, certificate := range found {
		if !slices.ContainsFunc(a, certificate.Equal) {
			a = append(a, certificate)
		}
	}
	return a, nil
}

// WithFolder adds those in and below a folder, which need not exist and may hold other files.
func (a Authorities) WithFolder(dir string) Authorities {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			a, _ = a.WithFile(filepath.Join(dir, name))
		}
		return nil
	})
	return a
}

func (a Authorities) pool() *x509.CertPool {
	if len(a) == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, certificate := range a {
		pool.AddCert(certificate)
	}
	return pool
}

// Env returns the variables that lead tools to what Write put in dir.
func (a Authorities) Env(dir string) (env []string) {
	if len(a) == 0 {
		return nil
	}
	for _, name := range bundleVariables {
		env = append(env, name+"="+filepath.Join(dir, bundleFile))
	}
	return append(env, "NODE_EXTRA_CA_CERTS="+filepath.Join(dir, addedFile))
}

// Write makes a folder with the authorities alone, and with a bundle that adds them to those of a root, or else of the host.
func (a Authorities) Write(dir, root string) error {
	if len(a) == 0 {
		return nil
	}
	var added []byte
	for _, certificate := range a {
		added = append(added, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	var usual []byte
	if bundles := bundlesIn(root); root != "" && bundles != nil {
		usual = readBundle(filepath.Join(root, bundles[0]))
	}
	for i := 0; usual == nil && i < len(systemBundles); i++ {
		usual = readBundle(systemBundles[i])
	}
	err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755))
	for name, content := range map[string][]byte{addedFile: added, bundleFile: slices.Concat(added, usual)} {
		file := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(file, content, 0o644), os.Chmod(file, 0o644))
	}
	return err
}

// readBundle is nil for one that cannot be read.
func readBundle(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxBundleBytes))
	return content
}

// bundlesIn lists the system's bundles that are plain files of a root, with no link on the way, which could lead to the host's files.
func bundlesIn(root string) (found []string) {
	root = resolved(filepath.Join("/", root))
	for _, path := range systemBundles {
		if (mountPoint{path: path}).isIn(root) {
			found = append(found, path)
		}
	}
	return found
}

// showAuthorities also puts the bundle in place of the system's, for the tools that read no variable.
func (m *mounts) showAuthorities(w Options) error {
	if len(w.Authorities) == 0 {
		return nil
	}
	dir := filepath.Join(w.Dir, "tls")
	if err := w.Authorities.Write(dir, w.Root); err != nil {
		return err
	}
	m.bind("--ro-bind", dir, AuthoritiesInside)
	for _, path := range bundlesIn(w.Root) {
		m.bind("--ro-bind", filepath.Join(dir, bundleFile), path)
	}
	return nil
}

package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/docker/cli/cli/config/configfile"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

const (
	// maxConfigBytes bounds what is read into memory, and maxLayers is about twice what Docker runs.
	maxConfigBytes = 4 << 20
	maxLayers      = 256
	// resolveTime is how long a job waits to hear what a tag stands for.
	resolveTime = 30 * time.Second
)

// Registries is how a runner reaches them.
type Registries struct {
	Allowed sandbox.Allowlist
	// Transport carries every request, also those to a token service or after a redirect.
	Transport http.RoundTripper
	// Logins is the folder of Docker's config.json, if there is one.
	Logins string
}

// A source is where one request's image comes from, and with what rights.
type source struct {
	Registries
	ref      name.Reference
	mayLogIn bool
}

func (r Registries) source(req Request) (*source, error) {
	ref, err := name.ParseReference(req.Name)
	if err != nil {
		return nil, errors.New("that is not the name of an image, such as golang:1.26 or ghcr.io/acme/build:2")
	}
	s := &source{Registries: r, ref: ref}
	s.mayLogIn = req.MayLogIn(s.registry()) || req.MayLogIn(ref.Context().RegistryStr())
	// Also an image that is kept needs this.
	return s, s.explain(r.Allowed.Admit(&url.URL{Scheme: "https", Host: ref.Context().RegistryStr()}))
}

// registry is the name by which people know it.
func (s *source) registry() string {
	if host := s.ref.Context().RegistryStr(); host != name.DefaultRegistry {
		return host
	}
	return "docker.io"
}

// scope keeps what a login has pulled from those who have none. A digest alone would not do: anyone's registry can claim it.
func (s *source) scope(ref name.Reference) string {
	if s.mayLogIn {
		return "private/" + ref.Name()
	}
	return "public/" + ref.Name()
}

func (s *source) options(ctx context.Context) []remote.Option {
	options := []remote.Option{
		remote.WithContext(ctx), remote.WithTransport(httpsOnly{s.Transport}), remote.WithUserAgent("harness"),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}),
	}
	if s.mayLogIn {
		options = append(options, remote.WithAuthFromKeychain(dockerLogins(s.Logins)))
	}
	return options
}

// dockerLogins reads its folder at each pull, so that a new login needs no restart.
type dockerLogins string

func (dir dockerLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if dir == "" {
		return authn.Anonymous, nil
	}
	file, err := dir.load()
	if err != nil {
		return nil, fmt.Errorf("the config.json with the runner's Docker logins cannot be read: %w", err)
	}
	key := target.RegistryStr()
	if key == name.DefaultRegistry {
		key = authn.DefaultAuthKey
	}
	login, err := file.GetAuthConfig(key)
	if err != nil {
		return nil, fmt.Errorf("the runner's Docker login: %w", err)
	}
	found := authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken}
	if found == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(found), nil
}

// load's errors are for a run's comment, so they have neither the file's path nor its text.
func (dir dockerLogins) load() (*configfile.ConfigFile, error) {
	file := configfile.New(filepath.Join(string(dir), "config.json"))
	text, err := os.ReadFile(file.Filename)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	text, err = document.UTF8(text)
	if err != nil || file.LoadFromReader(bytes.NewReader(text)) != nil {
		return nil, errors.New(`it must be JSON without comments or trailing commas, and each "auth" must be user:password in base64`)
	}
	return file, nil
}

// httpsOnly keeps the library from falling back to plain HTTP on a private network, with a login.
type httpsOnly struct{ http.RoundTripper }

func (t httpsOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if host := r.URL.Hostname(); r.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("%s must use HTTPS", r.URL.Host)
	}
	return t.RoundTripper.RoundTrip(r)
}

// digest begins with a HEAD, which Docker Hub does not count against its limit on pulls.
func (s *source) digest(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, resolveTime)
	defer cancel()
	head, err := remote.Head(s.ref, s.options(ctx)...)
	if err == nil {
		return head.Digest.String(), nil
	} else if isOutage(err) {
		return "", err
	}
	whole, err := remote.Get(s.ref, s.options(ctx)...) // not every registry's HEAD has the digest
	if err != nil {
		return "", err
	}
	return whole.Digest.String(), nil
}

// isOutage is false for an answer that denies the image, and for a host that is not allowed.
func isOutage(err error) bool {
	if _, refused := errors.AsType[*sandbox.RefusedError](err); refused {
		return false
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests
	}
	_, unreachable := errors.AsType[net.Error](err)
	return unreachable
}

// explain says what to do about the faults that have a cure.
func (s *source) explain(err error) error {
	if refused, ok := errors.AsType[*sandbox.RefusedError](err); ok {
		return fmt.Errorf("%w. Its operator can allow it in HARNESS_ALLOWED_HOSTS", refused)
	}
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return err
	}
	switch isDenied := answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden; {
	case isDenied && s.mayLogIn:
		return fmt.Errorf("%s has no such image, or none for the runner's login. Its operator can log in with `docker login %[1]s`", s.registry())
	case isDenied:
		return fmt.Errorf("%s has no such public image. For a private one, the runner's operator must grant this repository registry:%[1]s in HARNESS_GRANTS", s.registry())
	case answer.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s has no such image or tag", s.registry())
	}
	return err
}

// pull fills an item's folder. The library holds each download to its digest.
func (s *source) pull(ctx context.Context, digest, dir string, limit int64) error {
	image, err := remote.Image(s.ref.Context().Digest(digest), s.options(ctx)...)
	if err != nil {
		return err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	if err := checkSizes(manifest, limit); err != nil {
		return err
	}
	settings, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if settings.OS != "linux" || settings.Architecture != runtime.GOARCH {
		return fmt.Errorf("it is built for %s/%s, and the runner is linux/%s", settings.OS, settings.Architecture, runtime.GOARCH)
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	variables, _ := json.Marshal(settings.Config.Env) // strings always encode
	return errors.Join(unpack(layers, filepath.Join(dir, rootFolder), limit), os.WriteFile(filepath.Join(dir, variablesFile), variables, 0o600))
}

// checkSizes refuses what it can before any download.
func checkSizes(manifest *v1.Manifest, limit int64) error {
	if size := manifest.Config.Size; size < 0 || size > maxConfigBytes || len(manifest.Layers) > maxLayers {
		return fmt.Errorf("it has more than %d layers, or settings of more than %d MiB", maxLayers, maxConfigBytes>>20)
	}
	downloads := budget{limit: limit}
	for _, layer := range manifest.Layers {
		if err := downloads.spend(layer.Size); err != nil {
			return err
		}
	}
	return nil
}

// Package dispatch has the HTTP endpoints that runners call.
// It is a part of the program, and no API.
package dispatch

import (
	"bufio"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/throttle"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// Dispatcher serves the runner protocol.
type Dispatcher struct {
	Store *store.Store
	Data  datadir.Dir
	// Forge is asked for a job's commits, LFS objects and submodules.
	Forge   func(forge.Kind) (forge.Forge, error)
	Mirrors Mirrors
	// RunnerToken lets other hosts' runners in, unless it is empty.
	RunnerToken  string
	BuiltInToken string
	DailyTokens  int64
	// Disk is the data folder's. Without room there, a job's work could not be stored.
	Disk *quota.Gauge
	// Stopping ends the claims that are waiting when the server stops.
	Stopping context.Context

	guesses    throttle.Brake
	admissions admissions
}

// Mirrors are those that the server's passes use too.
type Mirrors interface {
	// Supply gets what a runner is to fetch into its repository's mirror.
	Supply(ctx context.Context, source store.Source, pins store.Pins, client repository.Forge) error
	// WithMirror waits for its turn at a mirror in the data folder.
	WithMirror(ctx context.Context, name string, use func(*git.Repo) error) error
}

// Route adds the endpoints to mux.
func (d *Dispatcher) Route(mux *http.ServeMux) {
	jobs := job.Path("{id}")
	mux.Handle("POST "+job.ClaimPath, endpoint(d.claim))
	mux.Handle(jobs+job.GitRoute+"/", endpoint(d.fetch))
	mux.Handle("GET "+jobs+job.ImagesRoute, endpoint(d.images))
	mux.Handle("POST "+jobs+job.LFSRoute, endpoint(d.downloadLFS))
	mux.Handle("PUT "+jobs+job.LFSRoute+"/{oid}", endpoint(d.uploadLFS))
	submodules := jobs + job.SubmodulesRoute + "/{key}"
	mux.Handle("GET "+submodules, endpoint(d.submodule))
	mux.Handle(submodules+job.GitRoute+"/", endpoint(d.fetchSubmodule))
	mux.Handle("POST "+submodules+job.LFSRoute, endpoint(d.downloadLFS))
	mux.Handle("POST "+jobs+job.HeartbeatRoute, endpoint(d.heartbeat))
	mux.Handle("POST "+jobs+job.TraceRoute, endpoint(d.trace))
	mux.Handle("PUT "+jobs+job.CheckpointRoute, endpoint(d.saveCheckpoint))
	mux.Handle("GET "+jobs+job.CheckpointRoute, endpoint(d.loadCheckpoint))
	mux.Handle("PUT "+jobs+job.BundleRoute, endpoint(d.bundle))
	mux.Handle("POST "+jobs+job.ResultRoute, endpoint(d.result))
}

var (
	errUnauthorized = errors.New("the token is missing or wrong; a runner needs the server's HARNESS_RUNNER_TOKEN")
	errMalformed    = errors.New("the request is not the JSON of this protocol")
	errOldRunner    = errors.New("this runner is older than its server, and does not verify as that expects; upgrade it")
	errNoRoom       = errors.New("the server is short of disk")
)

type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := e(w, r)
	tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	refused, isRefused := refusal.From(err)
	switch {
	case err == nil || r.Context().Err() != nil:
	case isTooLarge:
		http.Error(w, fmt.Sprintf("the body is over %d MiB", tooLarge.Limit>>20), http.StatusRequestEntityTooLarge)
	case isRefused:
		http.Error(w, refused.Error(), http.StatusUnprocessableEntity)
	case lfs.Refused(err) != "": // by the forge
		http.Error(w, lfs.Refused(err).Error(), http.StatusUnprocessableEntity)
	case errors.Is(err, errUnauthorized):
		w.Header().Set("WWW-Authenticate", `Basic realm="harness"`)
		http.Error(w, err.Error(), http.StatusUnauthorized)
	case errors.Is(err, errMalformed):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errOldRunner):
		http.Error(w, err.Error(), http.StatusUpgradeRequired)
	case errors.Is(err, store.ErrLeaseLost):
		http.Error(w, err.Error(), http.StatusGone)
	case errors.Is(err, errNoRoom):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		zerolog.Ctx(r.Context()).Error().Err(err).Str("path", r.URL.Path).Msg("A runner's request failed")
		http.Error(w, "the server failed; its log says why", http.StatusInternalServerError)
	}
}

func token(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func ticket(r *http.Request) store.Ticket {
	return store.Ticket{Job: r.PathValue("id"), Token: token(r)}
}

func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func read[T any](w http.ResponseWriter, r *http.Request) (message T, err error) {
	// Reading to the end lets the server notice a runner that goes away.
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, job.MaxMessageBytes))
	if err != nil {
		return message, err
	}
	if err := json.Unmarshal(data, &message); err != nil {
		return message, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return message, nil
}

func reply[T any](w http.ResponseWriter, message T) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(message)
}

// admit logs a wrong token, so that guessing shows.
func (d *Dispatcher) admit(r *http.Request) bool {
	if token(r) == "" {
		return false
	}
	right := matches(token(r), d.RunnerToken)
	if !right {
		zerolog.Ctx(r.Context()).Warn().Str("from", r.RemoteAddr).Msg("Someone gave a wrong runner token")
	}
	return d.guesses.Admit(r, right)
}

func (d *Dispatcher) claim(w http.ResponseWriter, r *http.Request) error {
	builtIn := matches(token(r), d.BuiltInToken) // which is too long to guess
	if !builtIn && !d.admit(r) {
		return errUnauthorized
	}
	claim, err := read[job.Claim](w, r)
	if err != nil {
		return err
	}
	if claim.Version < job.Version {
		return errOldRunner
	}
	claim.ShortOfDisk = claim.ShortOfDisk || d.Disk.Short()
	if err := d.Store.NoteRunner(r.Context(), claim, builtIn); err != nil {
		return err
	}
	if claim.ShortOfDisk {
		pause.For(r.Context(), job.HeartbeatEvery) // the runner asks again at once
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	roomy, release := d.Disk.WhileRoom(r.Context())
	defer release()
	wait, stop := context.WithTimeout(roomy, job.ClaimWait)
	defer stop()
	defer context.AfterFunc(d.Stopping, stop)()
	lease, err := d.Store.Claim(r.Context(), claim, builtIn, wait.Done())
	if err != nil {
		return err
	}
	if lease == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	zerolog.Ctx(r.Context()).Info().Str("job", lease.Job.ID).Str("runner", claim.Runner).Msg("A runner took a job")
	return reply(w, lease)
}

// supply returns the source and the forge of a request's job, once this server's mirror has the job's commits.
func (d *Dispatcher) supply(r *http.Request) (store.Source, forge.Forge, error) {
	source, err := d.Store.JobSource(r.Context(), ticket(r))
	if err != nil {
		return source, nil, err
	}
	account, err := d.Forge(source.Repo.Forge)
	if err != nil {
		return source, nil, err
	}
	// A first fetch from the forge goes on when the runner gives up, for the sake of its next try.
	return source, account, d.Mirrors.Supply(d.Stopping, source, d.Store.Pins(source.Repo.Key), account.Client(source.Repo.Repo))
}

func (d *Dispatcher) fetch(w http.ResponseWriter, r *http.Request) error {
	if token(r) == "" {
		return errUnauthorized
	}
	source, _, err := d.supply(r)
	if err != nil {
		return err
	}
	git.ServeFetch(w, r, d.Data.Mirror(source.Repo.CacheName()), job.Path(ticket(r).Job)+job.GitRoute)
	return nil
}

func (d *Dispatcher) images(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	return d.Store.CopyImages(r.Context(), ticket(r), w)
}

func (d *Dispatcher) heartbeat(w http.ResponseWriter, r *http.Request) error {
	progress, err := read[job.Progress](w, r)
	if err != nil {
		return err
	}
	orders, err := d.Store.Heartbeat(r.Context(), ticket(r), progress, d.DailyTokens)
	if err != nil {
		return err
	}
	return reply(w, orders)
}

func (d *Dispatcher) bundle(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > job.MaxBundleBytes {
		return &http.MaxBytesError{Limit: job.MaxBundleBytes}
	}
	return d.Store.SaveBundle(r.Context(), ticket(r), http.MaxBytesReader(w, r.Body, job.MaxBundleBytes))
}

func (d *Dispatcher) result(w http.ResponseWriter, r *http.Request) error {
	result, err := read[job.Result](w, r)
	if err != nil {
		return err
	}
	return d.Store.Finish(r.Context(), ticket(r), result)
}

func (d *Dispatcher) trace(w http.ResponseWriter, r *http.Request) error {
	pieces, err := read[[]job.Piece](w, r)
	if err != nil {
		return err
	}
	err = d.Store.AddToTrace(r.Context(), ticket(r), pieces)
	if errors.Is(err, store.ErrGap) {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return err
}

func (d *Dispatcher) saveCheckpoint(w http.ResponseWriter, r *http.Request) error {
	const limit = job.MaxMessageBytes + job.MaxBundleBytes
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: job.MaxBundleBytes}
	}
	body := bufio.NewReaderSize(http.MaxBytesReader(w, r.Body, limit), job.MaxMessageBytes)
	var checkpoint job.Checkpoint
	line, err := body.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &checkpoint)
	}
	if err == nil && !git.IsID(checkpoint.Head) {
		err = errors.New("its head is no commit id")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return d.Store.SaveCheckpoint(r.Context(), ticket(r), checkpoint, body)
}

func (d *Dispatcher) loadCheckpoint(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	return d.Store.CopyCheckpoint(r.Context(), ticket(r), w)
}

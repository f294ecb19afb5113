package job

import (
	"encoding/base64"
	"encoding/json"
)

// These follow Path, and give what a commit only points to. They answer 422, with the reason, for what cannot be had or stored.
const (
	// LFSRoute takes a POST of up to lfs.MaxBatch pointers, and answers with an archive of their objects.
	// Below it, an object is PUT under its OID. The forge has it once that is answered.
	LFSRoute = "/lfs"
	// SubmodulesRoute is followed by a Submodule's Key. A GET gives a SubmoduleRepo, and GitRoute and LFSRoute below it can be read.
	SubmodulesRoute = "/submodules"
)

const (
	// MaxLFSBytes is the largest object, in either direction. It is what GitHub takes on each of its plans.
	MaxLFSBytes = 2 << 30
	// MaxSubmoduleDepth counts a submodule of the job's own repository as one.
	MaxSubmoduleDepth = 5
	// MaxSubmodules bounds those of one checkout, nested ones included.
	MaxSubmodules = 200
	// MaxUnfetched bounds a result's Unfetched.
	MaxUnfetched = 20
)

// Submodule names the submodule that a runner asks for.
type Submodule struct {
	// URLs are as .gitmodules has them: those of the submodules around it, outermost first, and then its own.
	URLs   []string `json:"urls"`
	Commit string   `json:"commit"`
}

// Key says all of it in one part of a path, so that any server can answer each request.
func (s Submodule) Key() string {
	text, _ := json.Marshal(s) // strings always encode
	return base64.RawURLEncoding.EncodeToString(text)
}

// ParseSubmodule reverses Key.
func ParseSubmodule(key string) (s Submodule, err error) {
	text, err := base64.RawURLEncoding.DecodeString(key)
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

// SubmoduleRepo says that the job may have a submodule, and that the server has its commit.
type SubmoduleRepo struct {
	// Repo is as in Job.
	Repo string `json:"repo"`
}

// Unsent is the LFS files that a job wrote and the forge did not take. No commit has them, so its runner keeps them for a retry.
type Unsent struct {
	// Folder is the runner's name for them.
	Folder string `json:"folder"`
	// Paths names up to MaxNamed of them.
	Paths []string `json:"paths"`
}

// Unfetched is an LFS file that stayed a pointer, or a submodule whose folder stayed empty.
type Unfetched struct {
	Path      string `json:"path"`
	Submodule bool   `json:"submodule,omitempty"`
	Reason    string `json:"reason"`
}

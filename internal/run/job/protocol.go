package job

import "time"

// Prefix starts each route and carries the protocol's version.
const Prefix = "/runner/v1"

// A runner posts a Claim to ClaimPath with the runner token as a bearer token.
// The answer is a Lease, or 204 after waiting up to ClaimWait for work.
const (
	ClaimPath = Prefix + "/claim"
	ClaimWait = 20 * time.Second
)

// These follow Path and take the Lease's token: as a bearer token, or for git
// as the password of any user. Once the lease is lost, they answer 410.
const (
	GitRoute       = "/git"       // a read-only smart HTTP remote
	HeartbeatRoute = "/heartbeat" // POST a Progress, get Orders
	BundleRoute    = "/bundle"    // PUT before the result; 413 past MaxBundleBytes
	ResultRoute    = "/result"    // POST a Result; safe to repeat
)

// Path is the root of one job's routes.
func Path(id string) string { return Prefix + "/jobs/" + id }

const (
	// HeartbeatEvery is short because a cancellation rides on the answer.
	HeartbeatEvery = time.Second
	// LeaseTime is how long a silent runner keeps its job.
	LeaseTime = 20 * time.Second
	// BundleRef is the one ref of a job's bundle.
	BundleRef = "refs/harness/result"
	// MaxBundleBytes is the largest bundle that a server takes.
	MaxBundleBytes = 100 << 20
	// MaxMessageBytes is the largest Claim, Progress or Result that a server takes.
	MaxMessageBytes = 1 << 20
)

// Version rises when a server comes to rely on something that older runners do not do. It answers their claims with 426.
const Version = 4

// Claim asks for a job whose required labels are all among Labels.
type Claim struct {
	Version int `json:"version"`
	// Runner is its host's name, with "/" and its labels if it has any, since one host may have several.
	Runner string   `json:"runner"`
	Labels []string `json:"labels,omitempty"`
	// ShortOfDisk asks for no job, and only says why.
	ShortOfDisk  bool         `json:"shortOfDisk,omitempty"`
	Capabilities Capabilities `json:"means,omitzero"`
}

// Lease gives a job to one runner.
type Lease struct {
	Job   Job    `json:"job"`
	Token string `json:"token"`
}

// Orders answer a heartbeat.
type Orders struct {
	// Cancel tells the runner to stop the agent and hand in what there is.
	Cancel bool `json:"cancel,omitempty"`
	// Steers are all those of the job's run, so an answer that is lost loses none.
	Steers []string `json:"steers,omitempty"`
}

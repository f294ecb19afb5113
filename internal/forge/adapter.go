package forge

import (
	"context"
	"net/http"
	"time"
)

// This file has all that a new forge's adapter implements. The tests in internal/test/forgetest hold it to that.

// Forge is one code host and the bot's account on it. It is safe for concurrent use.
type Forge interface {
	Kind() Kind
	// Webhook checks deliveries against secret and hands their events to sink.
	Webhook(secret string, sink Sink) http.Handler
	// MissingEvents tells whether the webhook for a repository sends line comments and hand-overs,
	// which one that was made for the first release does not. An App's answer is the same for the zero Repo.
	MissingEvents(ctx context.Context, repo Repo) (EventGap, error)
	// Repo looks a repository up by name.
	Repo(ctx context.Context, name string) (Repo, error)
	// Repos lists the repositories that a token can push to. An App lists none if
	// webhooks announce them, since listing takes a token for them all.
	Repos(ctx context.Context) ([]Repo, error)
	// Ping makes one request that needs the bot's credentials, and no repository.
	Ping(ctx context.Context) error
	// Client makes no request itself.
	Client(Repo) Client
	// RateLimit is the limit of the account or installation with the fewest requests
	// left, as the last replies told. It is zero until one has.
	RateLimit() RateLimit
}

// Client acts on one repository. A list is whole or an error, never a part.
// Only code that wires others together holds one: each user declares the few methods that it calls.
type Client interface {
	// The repository, its people and git access.

	Info(ctx context.Context) (RepoInfo, error)
	CanWrite(ctx context.Context, user User) (bool, error)
	// CanRead reports whether the forge shows that the user was given access to the code. It is not for public repositories.
	CanRead(ctx context.Context, user User) (bool, error)
	// Rules reads all rules as they are now, also for branches that do not exist. Given
	// some branches, it takes as few requests as it can: it then knows no Secrets and only
	// existing branches, and all but who may push to the given ones, and how, can be an hour old.
	Rules(ctx context.Context, defaultBranch string, only ...string) (Rules, error)
	// Identity is the name and address that the forge takes for the bot's own in a commit.
	Identity(ctx context.Context) (Identity, error)
	Credentials(ctx context.Context, purpose Purpose) (Credentials, error)
	// RefusedBy names the rule behind what git printed for a refused push.
	RefusedBy(output string) Rule
	// QueuedPull tells which pull request a merge queue's own branch stands for.
	QueuedPull(branch string) (number int, ok bool)
	// QuietUntil is when optional polling may go on without eating into the
	// reserve of the rate limit. It is zero while there is room.
	QuietUntil() time.Time
	// RateLimit is the limit that its requests count against, as the last reply told. It is zero until one has.
	RateLimit() RateLimit

	// Pull requests.

	// Pull briefly retries a 404, which forges give for one just announced.
	Pull(ctx context.Context, number int) (Pull, error)
	OpenPulls(ctx context.Context) ([]Pull, error)
	// PullsFrom lists the pull requests of any state whose head is this branch of this repository.
	PullsFrom(ctx context.Context, branch string) ([]Pull, error)
	// PullsUpdatedSince lists pull requests of any state, and is free of the rate limit
	// when nothing changed, where the forge allows.
	PullsUpdatedSince(ctx context.Context, since time.Time) ([]Pull, error)
	// ClosedWithBase reports whether the forge, not a person, closed the pull
	// request, because its base branch was deleted.
	ClosedWithBase(ctx context.Context, number int) (bool, error)
	// Reviews lists the submitted reviews, oldest first. GitLab keeps only the verdicts that stand.
	Reviews(ctx context.Context, number int) ([]PullReview, error)
	// LastReviewed returns the head that a comment's author had last reviewed before it, or "": by a verdict, or by beginning a thread on a line.
	LastReviewed(ctx context.Context, before Comment) (commit string, err error)
	Retarget(ctx context.Context, number int, base string) error
	Reopen(ctx context.Context, number int) error

	// Pull requests that the bot opens, and the issues that ask for them.

	// OpenPull fails with ErrPullExists if one is open from this branch to this base.
	OpenPull(ctx context.Context, pull NewPull) (Pull, error)
	SetBody(ctx context.Context, number int, body string) error
	// SetTitle leaves a draft a draft.
	SetTitle(ctx context.Context, pull Pull, title string) error
	// SetDraft is safe to repeat.
	SetDraft(ctx context.Context, number int, draft bool) error
	// TemplatePlaces are where a repository may keep its template for pull requests, best first, as globs in lower case.
	TemplatePlaces() []string
	// AddLabel, Assign and RequestReview leave what is there, and are safe to repeat. They fail with
	// ErrRejected or ErrNotFound for what the forge does not take. A reviewer may be a team, as owner/team.
	AddLabel(ctx context.Context, number int, label string) error
	Assign(ctx context.Context, number int, login string) error
	RequestReview(ctx context.Context, number int, reviewer string) error
	// Uploads fetches the files that the texts of a conversation show. It makes no request itself.
	Uploads(in Conversation) Download
	// Issue does not find a pull request.
	Issue(ctx context.Context, number int) (Issue, error)

	// Comments. Lists are oldest first.

	// Self is the account that the bot writes as.
	Self(ctx context.Context) (User, error)
	Comments(ctx context.Context, in Conversation) ([]Comment, error)
	// ReviewComments lists what Comments lacks of a pull request: the summaries of
	// its reviews, and all that is said on its lines. It has nothing of a pending review.
	ReviewComments(ctx context.Context, number int) ([]Comment, error)
	// CommentsSince lists what Comments has, on any pull request or issue, if it was created
	// at or after since. It is as cheap as PullsUpdatedSince.
	CommentsSince(ctx context.Context, since time.Time) ([]Comment, error)
	// WasEdited tells whether a comment that is listed as Edited has had its text changed, or fails with ErrCannotTell.
	WasEdited(ctx context.Context, c Comment) (bool, error)
	CreateComment(ctx context.Context, in Conversation, body string) (id int64, err error)
	EditComment(ctx context.Context, in Conversation, id int64, body string) error
	// Reply adds a comment to a thread and leaves it unresolved.
	Reply(ctx context.Context, in Conversation, thread, body string) (id int64, err error)
	EditReply(ctx context.Context, in Conversation, id int64, body string) error
	// Acknowledge puts an "eyes" reaction on a comment, or for a hand-over on its issue. It is safe to repeat.
	Acknowledge(ctx context.Context, c Comment) error

	// Issues that are handed over.

	// IssuesUpdatedSince lists open issues, and is as cheap as PullsUpdatedSince.
	IssuesUpdatedSince(ctx context.Context, since time.Time) ([]IssueChange, error)
	// HandOvers tells who gave an open issue the label that it has, and who assigned the bot, if that is an assignee.
	HandOvers(ctx context.Context, number int) ([]Comment, error)
	// IssueEditedSince reports whether an issue's title or text may have changed since a comment or hand-over on it.
	IssueEditedSince(ctx context.Context, c Comment) (bool, error)

	// Statuses. Both calls are safe to repeat.

	SetStatus(ctx context.Context, status Status) error
	// SetCheck falls back to a status where the account cannot write checks.
	SetCheck(ctx context.Context, check Check) error

	// What CI and reviewers hold against a pull request.

	// FailedChecks lists the failed checks of commit, the pull request's head, by name and
	// without the bot's own.
	FailedChecks(ctx context.Context, number int, commit string) ([]FailedCheck, error)
	// ChecksOn lists the checks of any commit, such as the head of a trunk, under the names that they would have on a pull request.
	ChecksOn(ctx context.Context, commit string) ([]CheckResult, error)
	// RerunChecks runs failed checks of a pull request's head again, and returns the names of those that it could.
	RerunChecks(ctx context.Context, number int, commit string, names []string) ([]string, error)
	// RequestReviewAgain asks someone who has reviewed it to do so once more. It is safe to repeat.
	RequestReviewAgain(ctx context.Context, number int, login string) error
	// OpenThreads lists the unresolved review threads, oldest first.
	OpenThreads(ctx context.Context, number int) ([]Thread, error)

	// Merging.

	// CanMerge reports whether the user could merge a ready pull request into
	// the branch, or fails with ErrRuleHidden.
	CanMerge(ctx context.Context, user User, branch string) (bool, error)
	Readiness(ctx context.Context, number int) (Readiness, error)
	// StartCI starts the forge's own CI for the pull request as it is now aimed, without
	// a new head. It answers CIBegun; CINoneApplies if there is nothing more to start;
	// CIUnstarted if only a new head can start it; or CIUnknown if not even that would.
	// It fails with ErrHeadMoved unless head is still the head.
	StartCI(ctx context.Context, number int, head string) (CIState, error)
	// Checks is a cheaper Readiness of an open pull request with this head. It need only have the Checks that have begun, and Workflows.
	Checks(ctx context.Context, number int, head string) (Readiness, error)
	// OutsideChecks names the checks FromOutside that any commit has, without the bot's own.
	OutsideChecks(ctx context.Context, commit string) ([]string, error)
	// Merge merges the pull request, or puts it in the merge queue, if it is Ready
	// and head is still its head. It checks that first, since the forge may let the
	// bot's account off its rules. For one that is merged or queued at this head it
	// does nothing. It never uses another method than the one that it is given.
	Merge(ctx context.Context, number int, head string, method Method) (queued bool, err error)
	// Dequeue takes the pull request out of the merge queue, if it is there.
	Dequeue(ctx context.Context, number int) error
}

// Pipelines is what a Client has besides where CI runs in pipelines, as on GitLab.
// Such a client sets no statuses, since they would change a pipeline's result.
type Pipelines interface {
	// Skipped returns the branches of one push, given in the order in which git sends them, that get no pipeline.
	Skipped(branches []string) []string
	// StartSkipped starts the pipeline that a push of head would have, unless there is one. It is safe to repeat.
	StartSkipped(ctx context.Context, number int, head string) error
	// PipelineFault says, with the remedy, why the pipelines that the bot starts on a commit or
	// branch fail where a person's would not. It is empty if they do not, and is not to be trusted.
	PipelineFault(ctx context.Context, ref string) (string, error)
}

// WorkflowHost is a Client whose Readiness has Workflows.
type WorkflowHost interface {
	// DisabledWorkflows returns those of the paths whose workflows are known to be switched off.
	DisabledWorkflows(ctx context.Context, paths []string) ([]string, error)
	// FollowingRuns lists the runs that began between two times because another had ended.
	// They belong to the default branch, and nothing says which run each has followed.
	FollowingRuns(ctx context.Context, from, to time.Time) ([]WorkflowRun, error)
}

// StackHost is a Client whose pull requests can be in a NativeStack, which Merge does not take.
type StackHost interface {
	// MergeStacked is Merge for a pull request in a stack. It fails with ErrNotReady unless all below it are merged, since the forge would
	// take them along. The forge works in the background: call again with what is Pending as request, to learn the outcome.
	MergeStacked(ctx context.Context, number int, head string, method Method, request string) (StackMerge, error)
}

package forge

import "context"

// Pipelines is what a Client has besides where CI runs in pipelines, as on GitLab.
// Such a client sets no statuses, since they would change a pipeline's result.
type Pipelines interface {
	// Skipped returns the branches of one push, given in the order in which git sends them, that get no pipeline.
	Skipped(branches []string) []string
	// StartSkipped starts the pipeline that a push of head would have, unless there is one. It is safe to repeat.
	StartSkipped(ctx context.Context, number int, head string) error
	// PipelineFault says, with the way on, why the pipelines that the bot starts on a commit or
	// branch fail where a person's would not. It is empty if they do not, and is not to be trusted.
	PipelineFault(ctx context.Context, ref string) (string, error)
}

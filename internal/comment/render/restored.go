package render

const (
	// CommandWithdrawn replaces the notice that a command is delayed.
	CommandWithdrawn = "This command was not carried out, since its comment has been edited or deleted. Give it again in a new comment, if you still want it."
	// LostInRestore replaces the comment of a run or a landing that the database does not have.
	LostInRestore = "⚠️ **This does not go on.** The server's database was restored from a backup, or replaced, and has no record of it. " +
		"What was pushed or merged stays so. For the rest, give the command again."
	// EndedBeforeRestore is for the page of a run whose true end the database does not have.
	EndedBeforeRestore = "The database was restored from a backup that was made during this run. Its comment tells how it really ended."
)

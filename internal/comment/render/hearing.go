package render

import (
	"fmt"
)

// HandOverAgain refuses an issue whose author is no writer, and whose words nobody has vouched for.
func HandOverAgain(author string) string {
	return "Nothing was done: this issue may have been edited since it was handed over, and its author, " + Code(author) + ", has no write access. " +
		"Read its title and text as they are now, and hand it over again with `/harness do`."
}

// LoopSuspected is the last answer to a long exchange of mentions.
func LoopSuspected(login string, rounds int) string {
	return fmt.Sprintf("Nothing was done: %s and the bot have answered each other %d times in a row, as two programs in a loop would. "+
		"Its mentions here count again after a command such as `/harness do`, or after anyone else's comment.", Code(login), rounds)
}

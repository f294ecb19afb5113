package render

import "regexp"

// dataFolder finds the server's data folder in an error, by what is kept in it.
var dataFolder = regexp.MustCompile(`(^|[\s'"(=])/[^":\n]*?/(mirrors|bundles|harness\.db)\b`)

// Delayed says that work is owed and why it is not done yet.
func Delayed(what string, why error) string {
	return Paragraphs("⏳ **"+what+" is delayed.** Nothing is lost, and the bot keeps trying. The cause:",
		Block(dataFolder.ReplaceAllString(why.Error(), "$1<data>/$2")))
}

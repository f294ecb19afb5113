// Package story sets the stage for tests that follow people and the bot through the whole path:
// webhooks, the server, real git, a runner and an agent. The stories are in the packages below it.
package story

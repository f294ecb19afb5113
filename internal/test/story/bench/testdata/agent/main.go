// Command agent is the scripted agent alone. The test binary would spend most of each start on its other packages.
package main

import (
	"context"
	"log"
	"os"

	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func main() {
	if err := scripted.Agent(context.Background(), os.Args[1], os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

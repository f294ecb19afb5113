// Command bare is the yardstick of BenchmarkWebhooks: a go-githubapp handler that checks and reads a delivery, and stores nothing.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"
)

type handler struct{}

func (handler) Handles() []string { return []string{"pull_request"} }

func (handler) Handle(_ context.Context, _, _ string, payload []byte) error {
	return json.Unmarshal(payload, new(github.PullRequestEvent))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, githubapp.NewEventDispatcher([]githubapp.EventHandler{handler{}}, os.Args[1])))
}

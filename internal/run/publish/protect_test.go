package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheFilesOfOutsideCIAreProtected(t *testing.T) {
	for file, protected := range map[string]bool{
		".circleci/config.yml": true, ".buildkite/pipeline.yml": true, ".woodpecker/test.yml": true, ".woodpecker.yaml": true,
		".drone.yml": true, ".travis.yml": true, "azure-pipelines.yaml": true, "bitbucket-pipelines.yml": true, "deploy/Jenkinsfile": true,
		".cirrus.yml": true, ".semaphore/semaphore.yml": true, "appveyor.yml": true, ".AppVeyor.yml": true,
		"semaphore/lock.go": false, "docs/appveyor.yml": false,
	} {
		assert.Equal(t, protected, new(Publisher).Protects(file), file)
	}
}

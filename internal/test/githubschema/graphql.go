package githubschema

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// graphQLVariable names the file of GitHub's GraphQL schema.
const graphQLVariable = "HARNESS_TEST_GITHUB_GRAPHQL"

// GraphQL returns an observer for a GitHub stand-in, which fails the test
// for each GraphQL request that GitHub's own schema does not allow.
func GraphQL(t testing.TB) func(standin.Exchange) {
	t.Helper()
	testenv.Path(t, graphQLVariable, "GitHub's schema.graphql (npm: @octokit/graphql-schema)")
	schema, err := loadSchema()
	if err != nil {
		t.Fatalf("loading $%s: %v", graphQLVariable, err)
	}
	return func(e standin.Exchange) {
		if e.Request.URL.Path != standin.GraphQLPath {
			return
		}
		if err := checkQuery(schema, e.RequestBody); err != nil {
			t.Errorf("%s is not as GitHub's schema has it: %v", e.RequestBody, err)
		}
	}
}

var loadSchema = sync.OnceValues(func() (*ast.Schema, error) {
	text, err := os.ReadFile(os.Getenv(graphQLVariable))
	if err != nil {
		return nil, err
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: string(text)})
	if err != nil {
		return nil, err
	}
	for _, definition := range document.Definitions { // the published file has a few fields twice
		definition.Fields = rest.Distinct(definition.Fields, func(f *ast.FieldDefinition) string { return f.Name })
	}
	return validator.ValidateSchemaDocument(document)
})

func checkQuery(schema *ast.Schema, body []byte) error {
	var request struct {
		Query     string
		Variables map[string]any
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	query, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil {
		return err
	}
	if faults := validator.ValidateWithRules(schema, query, nil); len(faults) > 0 {
		return faults
	}
	if len(query.Operations) != 1 {
		return fmt.Errorf("it has %d operations", len(query.Operations))
	}
	_, err = validator.VariableValues(schema, query.Operations[0], request.Variables)
	return err
}

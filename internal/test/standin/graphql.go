package standin

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// resolver is the value of a GraphQL field that has arguments or an effect.
type resolver func(args object) (any, *queryFailure)

// queryFailure is an entry of a GraphQL reply's errors.
type queryFailure struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message"`
}

// operation is the body of a GraphQL request.
type operation struct {
	Query     string
	Variables object
}

// execute answers a document of one operation, without named fragments.
func (o operation) execute(queries, mutations object) (any, *queryFailure) {
	parsed, err := parser.ParseQuery(&ast.Source{Input: o.Query})
	if err != nil || len(parsed.Operations) != 1 {
		return nil, &queryFailure{Message: fmt.Sprint("Expected one operation: ", err)}
	}
	operation := parsed.Operations[0]
	if operation.Operation == ast.Mutation {
		return project(mutations, operation.SelectionSet, o.Variables)
	}
	return project(queries, operation.SelectionSet, o.Variables)
}

// project returns the selected fields of value, and no others.
func project(value any, selections ast.SelectionSet, variables object) (any, *queryFailure) {
	switch value := value.(type) {
	case []object:
		list := make([]any, len(value))
		for i, item := range value {
			var failure *queryFailure
			list[i], failure = project(item, selections, variables)
			if failure != nil {
				return nil, failure
			}
		}
		return list, nil
	case object:
		selected := object{}
		for _, selection := range inlined(selections, value) {
			field, isField := selection.(*ast.Field)
			if !isField {
				return nil, &queryFailure{Message: "The stand-in takes no named fragments."}
			}
			found, failure := resolve(value, field, variables)
			if failure == nil {
				selected[field.Alias], failure = project(found, field.SelectionSet, variables)
			}
			if failure != nil {
				return nil, failure
			}
		}
		return selected, nil
	}
	return value, nil
}

// inlined replaces each inline fragment by its fields, if it is about the value's type.
func inlined(selections ast.SelectionSet, value object) (flat ast.SelectionSet) {
	for _, selection := range selections {
		if fragment, isInline := selection.(*ast.InlineFragment); !isInline {
			flat = append(flat, selection)
		} else if fragment.TypeCondition == value["__typename"] {
			flat = append(flat, inlined(fragment.SelectionSet, value)...)
		}
	}
	return flat
}

func resolve(parent object, field *ast.Field, variables object) (any, *queryFailure) {
	value, exists := parent[field.Name]
	if !exists {
		return nil, &queryFailure{Message: fmt.Sprintf("Field '%s' doesn't exist", field.Name)}
	}
	compute, isResolver := value.(resolver)
	if !isResolver {
		return value, nil
	}
	args := object{}
	for _, argument := range field.Arguments {
		var err error
		args[argument.Name], err = argument.Value.Value(variables)
		if err != nil {
			return nil, &queryFailure{Message: err.Error()}
		}
	}
	return compute(args)
}

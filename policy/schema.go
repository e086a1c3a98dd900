package policy

import (
	_ "embed" // for the schema
	"sync"

	"github.com/toolbailiff/bailiff/internal/document/shape"
)

//go:embed policy.schema.json
var schemaText string

// documentShape compiles the schema when the first policy is loaded.
var documentShape = sync.OnceValue(func() *shape.Shape { return shape.MustCompile(schemaText) })

// JSONSchema returns the JSON Schema of the policy format, for editors. [Parse]
// checks more than a schema can say, such as paths and regular expressions.
func JSONSchema() []byte { return []byte(schemaText) }

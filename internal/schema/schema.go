// Package schema holds the JSON Schema of scenario files and --policies files, for editors.
package schema

import _ "embed" // for the schema

//go:generate go run ./generate

// FileName is what the schema is called, here and beside a user's scenarios.
const FileName = "drover.schema.json"

// JSON is the schema. It describes the usual spelling of each key and value; drover itself reads more.
//
//go:embed drover.schema.json
var JSON string

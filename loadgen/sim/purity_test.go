package sim_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pureFolders hold all the code that decides a simulated figure.
var pureFolders = []string{
	"policies", "mockupstream", "reports/metrics", "internal/recorder", "loadgen", "loadgen/sim", "internal/steps",
	"internal/timerheap", "internal/dist", "internal/draw", "internal/fifo", "internal/ratelimit", "internal/layerpath",
}

// onTheWallClock are the files of package policies that only real HTTP reaches.
var onTheWallClock = []string{"wall.go", "answer*.go", "transport*.go"}

// impurities lists the uses of the wall clock, global randomness and real concurrency in a Go file.
func impurities(t *testing.T, name string, source any) (found []string) {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, 0)
	require.NoError(t, err)
	note := func(node ast.Node, what string) {
		found = append(found, positions.Position(node.Pos()).String()+": "+what)
	}
	forbidden := map[string][]string{
		"time":    {"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "NewTimer", "NewTicker", "Tick"},
		"context": {"WithTimeout", "WithDeadline", "WithTimeoutCause", "WithDeadlineCause"},
	}
	byLocalName := map[string][]string{}
	for _, imported := range file.Imports {
		importPath := strings.Trim(imported.Path.Value, `"`)
		if strings.Contains(importPath, "/rand") || importPath == "hash/maphash" {
			note(imported, importPath)
		}
		local := path.Base(importPath)
		if imported.Name != nil {
			local = imported.Name.Name
		}
		byLocalName[local] = forbidden[importPath]
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.GoStmt, *ast.SelectStmt:
			note(node, "real concurrency")
		case *ast.SelectorExpr:
			if owner, ok := node.X.(*ast.Ident); ok && slices.Contains(byLocalName[owner.Name], node.Sel.Name) {
				note(node, owner.Name+"."+node.Sel.Name)
			}
		}
		return true
	})
	return found
}

func TestSimulatedCodeUsesNoWallClockOrGlobalRandomness(t *testing.T) {
	for _, folder := range pureFolders {
		names, err := filepath.Glob(filepath.Join("../..", folder, "*.go"))
		require.NoError(t, err)
		require.NotEmpty(t, names, folder)
		for _, name := range names {
			exempt := folder == "policies" && slices.ContainsFunc(onTheWallClock, func(pattern string) bool {
				matched, _ := path.Match(pattern, filepath.Base(name))
				return matched
			})
			if !exempt && !strings.HasSuffix(name, "_test.go") {
				assert.Empty(t, impurities(t, name, nil))
			}
		}
	}
}

func TestThePurityCheckFindsEachKind(t *testing.T) {
	assert.Len(t, impurities(t, "bad.go", `package bad
import (clock "time"; "math/rand/v2")
func f() { go clock.Sleep(rand.N(clock.Second)) }`), 3)
}

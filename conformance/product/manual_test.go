package product

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../.."

// run returns what a command that must succeed printed.
func run(t *testing.T, folder string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, output)
	return string(output)
}

func pages(t *testing.T) []string {
	t.Helper()
	var names []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		found, err := filepath.Glob(filepath.Join(repository, pattern))
		require.NoError(t, err)
		names = append(names, found...)
	}
	return names
}

// example is a block of commands, and the output shown straight after it if there is any.
var example = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// repeatable tells the commands whose output does not depend on the wall clock.
var repeatable = regexp.MustCompile(`--engine sim|drover (tune|margins|check|diff|list)`)

// TestCommandsInTheManual runs every sh block, each page in a folder of its own. Blocks
// marked bash are those that never end, need another program, or run these tests.
func TestCommandsInTheManual(t *testing.T) {
	bin := t.TempDir()
	run(t, repository, "go", "build", "-o", bin, "./cmd/drover")
	run(t, ".", "go", "build", "-o", filepath.Join(bin, "vegeta"), "github.com/tsenart/vegeta/v12")
	for _, page := range pages(t) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		t.Run(strings.TrimPrefix(filepath.ToSlash(page), repository+"/"), func(t *testing.T) {
			folder := t.TempDir()
			for _, part := range []string{"docs/examples", "scenarios/testdata/cases"} {
				require.NoError(t, os.CopyFS(filepath.Join(folder, part), os.DirFS(filepath.Join(repository, part))))
			}
			for _, block := range example.FindAllStringSubmatch(string(text), -1) {
				commands := strings.ReplaceAll(block[1], "go run ./cmd/drover", "drover")
				output := runBlock(t, folder, bin, commands)
				if repeatable.MatchString(commands) && !strings.Contains(commands, "--confirm") {
					assertShows(t, output, block[2])
				}
			}
		})
	}
}

// runBlock tries again after an invalid run, which says that the machine was busy.
func runBlock(t *testing.T, folder, bin, commands string) string {
	t.Helper()
	const invalidRun = 3
	for tries := 1; ; tries++ {
		shell := exec.CommandContext(t.Context(), "sh", "-ec", commands)
		shell.Dir, shell.Env = folder, append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		output, err := shell.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != invalidRun || tries == 3 {
			require.NoError(t, err, "%s\n%s", commands, output)
			return string(output)
		}
	}
}

// assertShows allows a page to leave lines out, and to mark that with an ellipsis.
func assertShows(t *testing.T, output, shown string) {
	t.Helper()
	for line := range strings.Lines(shown) {
		if line = strings.TrimSpace(line); line != "…" && !assert.True(t, strings.Contains(output, line), "%q is not in:\n%s", line, output) {
			return
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^):]*))?\)`)
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var names []string
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(title[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor := match[1], match[2]
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "%s links to %s", page, target)
			}
		}
	}
}

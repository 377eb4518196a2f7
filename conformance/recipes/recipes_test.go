package recipes

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type workflow struct {
	Env  map[string]string
	Jobs map[string]struct {
		Strategy struct{ Matrix struct{ Shard []string } }
		Steps    []struct {
			Run string
			Env map[string]string
		}
	}
}

// run runs the steps of a job that call drover, with expressions filled in, and returns their exit codes.
func (w *workflow) run(c *checkout, job string, expressions ...string) (codes []int) {
	for _, step := range w.Jobs[job].Steps {
		if strings.Contains(step.Run, "drover ") {
			own := map[string]string{"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_BASE_REF": "main"}
			for name, value := range step.Env {
				own[name] = strings.NewReplacer(expressions...).Replace(value)
			}
			codes = append(codes, c.shell(step.Run, w.Env, own))
		}
	}
	return codes
}

func TestGitHubWorkflow(t *testing.T) {
	w := readRecipe[workflow](t, "github/drover.yml")[0]
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, change.onMain, change.changed)
			require.Equal(t, []int{change.run, change.compare}, w.run(c, "drover"), c.output)
			assert.Contains(t, c.read("summary.md"), "| mine")
			assert.Contains(t, c.read("summary.md")+c.output, change.says)
			assert.Contains(t, c.read("drover-out/report.html"), "<html")
		})
	}
}

func TestGitHubMatrix(t *testing.T) {
	w, c := readRecipe[workflow](t, "github/drover-sharded.yml")[0], newCheckout(t, "", scenario(5))
	shards := w.Jobs["shard"].Strategy.Matrix.Shard
	for _, shard := range shards {
		require.Equal(t, []int{0}, w.run(c, "shard", "${{ matrix.shard }}", shard, "${{ strategy.job-total }}", strconv.Itoa(len(shards))), c.output)
	}
	require.Equal(t, []int{0}, w.run(c, "merge"), c.output)
	c.requireAsUnsharded("drover-out")

	require.Zero(t, c.shell("rm shard-2.json"))
	assert.Equal(t, []int{2}, w.run(c, "merge"))
	assert.Contains(t, c.output, "shard 2/4 is missing")
}

type pipeline map[string]struct {
	Extends   string
	Variables map[string]string
	Parallel  int
	Script    []string
}

func (p pipeline) run(c *checkout, name string, predefined map[string]string) int {
	job := p[name]
	require.NotEmpty(c, job.Script)
	return c.shell(strings.Join(job.Script, "\n"), p[job.Extends].Variables, job.Variables, predefined)
}

func TestGitLabPipeline(t *testing.T) {
	p := readRecipe[pipeline](t, "gitlab/drover.gitlab-ci.yml")[0]
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, change.onMain, change.changed)
			require.Equal(t, change.run, p.run(c, "drover", nil), c.output)
			assert.Contains(t, c.read("drover-out/junit.xml"), "<testcase")
			assert.Equal(t, change.compare, p.run(c, "drover-diff", map[string]string{"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}), c.output)
			assert.Contains(t, c.output, change.says)
		})
	}
}

func TestGitLabParallelJobs(t *testing.T) {
	p, c := readRecipe[pipeline](t, "gitlab/drover.gitlab-ci.yml")[0], newCheckout(t, "", scenario(5))
	total := p["drover-shard"].Parallel
	for i := range total {
		require.Zero(t, p.run(c, "drover-shard", map[string]string{"CI_NODE_INDEX": strconv.Itoa(i + 1), "CI_NODE_TOTAL": strconv.Itoa(total)}), c.output)
	}
	require.Zero(t, p.run(c, "drover-merge", nil), c.output)
	c.requireAsUnsharded("drover-out")
}

type manifest struct {
	Spec struct {
		Completions int
		Template    struct {
			Spec struct{ Containers []struct{ Args []string } }
		}
	}
}

// run runs a Job's pod of the given index, with folders in place of its volumes.
func (m *manifest) run(c *checkout, index string) int {
	args := strings.NewReplacer("$(JOB_COMPLETION_INDEX)", index, " /scenarios", " resilience", " /results/", " results/", "=/results/", "=results/").
		Replace(strings.Join(m.Spec.Template.Spec.Containers[0].Args, " "))
	return c.shell("mkdir -p results; drover "+args, map[string]string{"JOB_COMPLETION_INDEX": index})
}

func TestKubernetesJobs(t *testing.T) {
	shards, c := readRecipe[manifest](t, "kubernetes/shards.yaml")[1], newCheckout(t, "", scenario(5))
	for index := range shards.Spec.Completions {
		require.Zero(t, shards.run(c, strconv.Itoa(index)), c.output)
	}
	require.Zero(t, readRecipe[manifest](t, "kubernetes/merge.yaml")[0].run(c, ""), c.output)
	c.requireAsUnsharded("results")
}

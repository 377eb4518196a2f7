package conformance

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// If this name were taken for markup, it would write to the console and ask for a file.
const markupName = `<script>console.error(1)</script><img src=x>`

// tab is a headless Chromium, found on PATH, with all that its page asked for or complained of.
type tab struct {
	ctx context.Context

	mu                   sync.Mutex
	requests, complaints []string
}

func newTab(t *testing.T) *tab {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	// chromedp turns the sandbox off only for root, for whom Chromium would not start otherwise.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &tab{ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			b.requests = append(b.requests, e.Request.URL)
		case *runtime.EventConsoleAPICalled:
			b.complaints = append(b.complaints, fmt.Sprint("console.", e.Type))
		case *runtime.EventExceptionThrown:
			b.complaints = append(b.complaints, e.ExceptionDetails.Text)
		case *log.EventEntryAdded: // such as a bad path in an SVG, or a request that was blocked
			b.complaints = append(b.complaints, e.Entry.Text)
		}
	}), "this test needs Chromium or Chrome on PATH")
	return b
}

// open loads a page from a file, and returns its address.
func (b *tab) open(t *testing.T, page []byte, width int64) string {
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, page, 0o600))
	address := (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
	b.heard()
	require.NoError(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900), chromedp.Navigate(address)))
	return address
}

// heard returns what has happened since it was last called.
func (b *tab) heard() (requests, complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests, complaints, b.requests, b.complaints = b.requests, b.complaints, nil, nil
	return requests, complaints
}

func evaluate[Result any](t *testing.T, b *tab, expression string) Result {
	t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[Result](expression))
	require.NoError(t, err)
	return result
}

// hover moves the mouse a share of the way across an element, and returns what is shown.
func (b *tab) hover(t *testing.T, selector string, share float64) string {
	// The scroll, which hides the values, is over by the second frame.
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](fmt.Sprintf(`(async () => {
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center"});
		await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
		const box = element.getBoundingClientRect();
		return [box.left + %g * box.width, box.top + box.height / 2];
	})()`, selector, share), chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	require.NoError(t, chromedp.Do(b.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1])))
	require.NoError(t, chromedp.Do(b.ctx, chromedp.WaitVisible(chromedp.CSS("#hover"))))
	return evaluate[string](t, b, `document.getElementById("hover").innerText.replace(/\s+/g, " ")`)
}

func simulateBuiltIn(t *testing.T, name string) *reports.Results {
	selection, err := scenarios.Open([]string{name}, scenarios.Options{})
	require.NoError(t, err)
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	return results
}

func htmlOf(t *testing.T, results *reports.Results) []byte {
	var page bytes.Buffer
	require.NoError(t, reports.Write(&page, results, reports.HTML))
	return page.Bytes()
}

// layout is what the browser made of a page, with every fold open.
type layout struct {
	Charts, EmptyCharts, Images int
	Width, SmallestText         float64
	// Cut lists the texts that are clipped or off the screen, and Hidden the plain words and names of faults that do not show.
	Cut, Hidden []string
}

const measureLayout = `(() => {
	const all = (selector, root = document) => [...root.querySelectorAll(selector)];
	all("details").forEach((fold) => { fold.open = true; });
	const shown = (element) => element.getBoundingClientRect().width > 0;
	const texts = all("figure :not(svg *)").filter((element) => shown(element) && element.textContent);
	return {
		Charts: all("figure").length, Images: document.images.length,
		EmptyCharts: all("figure").filter((chart) => !all("path, .track, .box", chart).some(shown)).length,
		Cut: all(".table :is(th, td), .flag, .legend li").filter((element) => shown(element) &&
			(element.getBoundingClientRect().right > innerWidth || element.scrollWidth > element.clientWidth + 7)).map((element) => element.textContent),
		Hidden: [...all("thead small").filter((gloss) => !shown(gloss)),
			...all("figure:has(.events data)").filter((chart) => !all(".events .flag, .legend .event", chart).some(shown))].map((element) => element.textContent),
		Width: document.documentElement.scrollWidth,
		SmallestText: Math.min(...new Set(texts.map((element) => parseFloat(getComputedStyle(element).fontSize)))),
	};
})()`

func TestHTMLReportInChromium(t *testing.T) {
	b, herd := newTab(t), simulateBuiltIn(t, "thundering-herd")
	odd := simulateBuiltIn(t, "sdk-defaults")
	for i, name := range []string{markupName, "ลองใหม่ที่นี่", "a|b", strings.Repeat("long", 40)} {
		policy := odd.Scenarios[0].Policies[i]
		policy.Name = name
		odd.Scenarios[0].Policies = append(odd.Scenarios[0].Policies, policy)
	}
	odd.Scenarios[0].Name = markupName

	for name, results := range map[string]*reports.Results{"flagship": herd, "odd names": odd, "all": simulateBuiltIn(t, "all")} {
		for _, width := range []int64{1280, 390} {
			t.Run(fmt.Sprint(name, " at ", width), func(t *testing.T) {
				address := b.open(t, htmlOf(t, results), width)
				seen := evaluate[layout](t, b, measureLayout)
				assert.GreaterOrEqual(t, seen.Charts, 6*len(results.Scenarios))
				assert.Zero(t, seen.EmptyCharts)
				assert.Zero(t, seen.Images)
				assert.LessOrEqual(t, seen.Width, float64(width), "the page must not scroll sideways")
				assert.Empty(t, seen.Cut)
				assert.Empty(t, seen.Hidden)
				assert.GreaterOrEqual(t, seen.SmallestText, 11.0)
				for _, chart := range []string{".strips .plot", ".lines .plot", ".bar"} {
					assert.Regexp(t, `\d`, b.hover(t, chart, 0.1))
				}
				requests, complaints := b.heard()
				assert.Equal(t, []string{address}, requests)
				assert.Empty(t, complaints)
			})
		}
	}

	t.Run("hover gives the figures of a wave", func(t *testing.T) {
		b.open(t, htmlOf(t, herd), 1280)
		seen := herd.Scenarios[0].Policy("exponential").Timeline.Upstreams["primary"]
		step, end := slices.Index(seen.Repeats, slices.Max(seen.Repeats)), evaluate[float64](t, b, `+document.querySelector(".rows").dataset.end`)
		assert.Equal(t,
			fmt.Sprintf("exponential, %gs to %gs first tries %d/s retries %d/s", float64(step)/10, float64(step+1)/10, 10*seen.FirstTries[step], 10*seen.Repeats[step]),
			b.hover(t, `.plot[data-name="exponential"]`, (float64(step)+0.5)/10/end))
	})

	t.Run("the arrow keys read a chart", func(t *testing.T) {
		b.open(t, htmlOf(t, herd), 1280)
		press := func(selector, key string) string {
			return evaluate[string](t, b, fmt.Sprintf(`(() => {
				document.querySelector(%q).focus();
				document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: %q, bubbles: true}));
				return document.querySelector("#hover:not([hidden])").innerText;
			})()`, selector, key))
		}
		assert.Contains(t, press(`.plot[data-name="exponential"]`, "ArrowRight"), "exponential, 0.1s to 0.2s")
		assert.Contains(t, press(".lines .plot", "End"), "ok_max")
		assert.Contains(t, press(".groups", "Home"), ", ok")
	})

	t.Run("dark on a dark screen, and light on paper", func(t *testing.T) {
		b.open(t, htmlOf(t, herd), 1280)
		for media, want := range map[string]string{"screen": "dark", "print": "light"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
			})
			require.NoError(t, err)
			assert.Equal(t, want, evaluate[string](t, b, `getComputedStyle(document.body).colorScheme`))
		}
	})
}

//go:build browser

package reports

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim/results"
)

// tab is a report that is open in Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

// open loads a result's report from a file. The test fails if the page ever logs, throws or asks for anything else.
func open(t *testing.T, result *results.Result) tab { return openPage(t, render(t, result)[0].Data) }

func openPage(t *testing.T, html []byte) tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, html, 0o600); err != nil {
		t.Fatal(err)
	}
	address := (&url.URL{Scheme: "file", Path: path}).String()

	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, chromedp.ExecPath(program), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true))
	t.Cleanup(stop)

	var mutex sync.Mutex
	var requests []string
	var complaints []any
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		if !slices.Equal(requests, []string{address}) || len(complaints) > 0 {
			t.Errorf("the page asked for %q and logged %+v", requests, complaints)
		}
	})
	ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, "data:") {
				requests = append(requests, event.Request.URL)
			}
		case *log.EventEntryAdded:
			complaints = append(complaints, event.Entry.Text)
		case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
			complaints = append(complaints, event)
		}
	}))
	t.Cleanup(stop)
	page := tab{t, ctx}
	page.do(chromedp.Navigate(address))
	return page
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

// texts returns the text of each element that a selector matches and a script's test of e passes.
func (t tab) texts(selector, test string) []string {
	t.Helper()
	texts, err := chromedp.Run(t.ctx, chromedp.Evaluate[[]string](
		`[...document.querySelectorAll("`+selector+`")].filter(e => `+test+`).map(e => e.textContent.slice(0, 80))`))
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestBrowserLayout(t *testing.T) {
	for name, files := range map[string][]File{
		"sample": render(t, sample()), "awkward": render(t, awkward()), "largest": render(t, largest()),
		"comparison": must(RenderComparison(awkwardComparison(t))), "sweep": must(RenderSweep(awkwardSweep(t, "fleet.gpu.nodes=1..4"))),
		"plan": must(RenderPlan(awkwardPlan(t, scenarios.PlanFile{Growth: []string{"0,50%"}}))),

		"calibration": must(RenderCalibration(calibrationOf(t, func(job int) int { return job % 3 * 1000 }))),
	} {
		t.Run(name, func(t *testing.T) {
			page, fewest := openPage(t, files[0].Data), cmp.Or(map[string]int{"comparison": 5, "sweep": 5, "calibration": 3, "plan": -1}[name], 9)
			for _, width := range []int64{1280, 700, 360} {
				page.do(chromedp.EmulateViewport(width, 800))
				if len(page.texts("html", "e.scrollWidth > e.clientWidth")) > 0 {
					t.Errorf("at %d pixels the page scrolls sideways", width)
				}
				drawn := page.texts("figure svg", "e.getBoundingClientRect().width >= 300 && e.getBoundingClientRect().height >= 60")
				if figures := page.texts("figure", "true"); len(drawn) != len(figures) || len(drawn) < fewest {
					t.Errorf("at %d pixels %d of %d charts are drawn", width, len(drawn), len(figures))
				}
				cut := page.texts("svg text", `{
					const text = e.getBoundingClientRect(), chart = e.ownerSVGElement.getBoundingClientRect();
					return text.left < chart.left - 2 || text.right > chart.right + 2;
				}`)
				if len(cut) > 0 {
					t.Errorf("at %d pixels charts cut off %q", width, cut)
				}
			}
		})
	}
}

func TestBrowserPrintsAPlanOnOnePage(t *testing.T) {
	page := openPage(t, must(RenderPlan(awkwardPlan(t, scenarios.PlanFile{Growth: []string{"0,20%,50%,100%"}})))[0].Data)
	for _, paper := range []chromedp.PaperSize{chromedp.PaperA4, chromedp.PaperLetter} {
		pdf := must(chromedp.Run(page.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(paper))))
		if pages := regexp.MustCompile(`/Type\s*/Page\b`).FindAll(pdf, -1); len(pages) != 1 {
			t.Errorf("on paper of %v it takes %d pages", paper, len(pages))
		}
	}
}

func TestBrowserSorting(t *testing.T) {
	result := sample()
	// Mean waits of 40 s, 80 s, 2 min and 2.7 min sort differently as text.
	withTeams(&result.Summary, []string{"t10", "t9", "t2", "t11"})
	page := open(t, result)
	const mean, name = chromedp.CSS("#team-waits thead th:nth-child(3) button"), chromedp.CSS("#team-waits thead th:first-child button")
	for _, step := range []struct {
		action      chromedp.Action[chromedp.Void]
		order, want string
	}{
		{chromedp.Click(name), "ascending", "t2 t9 t10 t11"},
		{chromedp.Click(mean), "descending", "t11 t2 t9 t10"},
		{chromedp.KeyEvent(kb.Enter), "ascending", "t10 t9 t2 t11"},
	} {
		page.do(step.action)
		if got := strings.Join(page.texts("#team-waits :is(tbody, tfoot) th", "true"), " "); got != step.want+" All teams" {
			t.Errorf("got the rows %s, want %s and then the total", got, step.want)
		}
		if marked := page.texts("#team-waits [aria-sort="+step.order+"]", "true"); len(marked) != 1 {
			t.Errorf("%q are marked %s", marked, step.order)
		}
	}
}

func TestBrowserKeepsNamesAsText(t *testing.T) {
	page := open(t, awkward())
	names := page.texts("#team-costs tbody th", "e.childElementCount == 0")
	for _, name := range []string{awkwardNames[0], awkwardNames[1], awkwardNames[2], "研究チーム"} {
		if !slices.Contains(names, name) {
			t.Errorf("%q is not among %q", name, names)
		}
	}
	if elements := page.texts("script, img", "true"); len(elements) != 1 {
		t.Errorf("names became elements: %q", elements)
	}
}

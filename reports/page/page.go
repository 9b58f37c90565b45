// Package page lays out a report as one HTML file that needs no network, beside a PNG of each chart.
// It knows nothing of what is reported.
package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
)

// Page is a report. All of its strings are plain text.
type Page struct {
	Kind     string // Stands above the title.
	Title    string
	Subtitle string
	// Caveats undermine the figures, so they come before the Findings.
	Caveats, Findings []Finding
	Figures           []Figure
	Doubt             string // How far the figures can be trusted.
	Sections          []Section
	Source            string // Signs the page and each PNG.
	// Omitted, if set, makes the page print as one sheet, on which it stands for the sections that are ScreenOnly.
	Omitted string
}

// Finding is a sentence that stands alone, and what backs it.
type Finding struct{ Lead, Detail string }

// Figure is a key number.
type Figure struct{ Label, Value, Note string }

// Section is a part of the page.
type Section struct {
	ID, Title  string
	Blocks     []Block
	ScreenOnly bool
}

// Block is a part of a section. Those of its fields that are set are shown, in this order.
type Block struct {
	Heading string
	Text    string
	Chart   *chart.Chart
	Table   *Table
	Terms   []Term
	Items   []string
	Note    string // Small print.
}

// Term is an entry in a list of definitions.
type Term struct {
	Name, Meaning string
	Swatch        chart.Color // Zero for none.
}

// File is a part of a report. Its name is a slash-separated path inside the results folder.
type File struct {
	Name string
	Data []byte
}

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed sort.js
	script string
)

// Render returns report.html, then charts/<name>.png for each chart in the page's order.
func (p *Page) Render() ([]File, error) {
	var charts []*chart.Chart
	for _, section := range p.Sections {
		for _, block := range section.Blocks {
			if block.Chart != nil {
				charts = append(charts, block.Chart)
			}
		}
	}
	files := make([]File, 1+len(charts))
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	work.Go(func() (err error) {
		files[0].Name = "report.html"
		files[0].Data, err = p.html()
		return err
	})
	for i, ch := range charts {
		work.Go(func() (err error) {
			files[1+i].Name = "charts/" + ch.Name + ".png"
			files[1+i].Data, err = ch.PNG(p.Source)
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}

func (p *Page) html() ([]byte, error) {
	svg := func(width chart.Width) func(*chart.Chart) (template.HTML, error) {
		return func(ch *chart.Chart) (template.HTML, error) {
			element, err := ch.SVG(width)
			return template.HTML(element), err
		}
	}
	scriptHash := sha256.Sum256([]byte(script))
	parsed, err := template.New("report.html").Funcs(template.FuncMap{
		"text":       human.Text,
		"wide":       svg(chart.Wide),
		"narrow":     svg(chart.Narrow),
		"style":      func() template.CSS { return template.CSS(style) },
		"script":     func() template.JS { return template.JS(script) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(scriptHash[:]) },
	}).Parse(layout)
	if err != nil {
		return nil, fmt.Errorf("reading the report's layout: %w", err)
	}
	var file bytes.Buffer
	err = parsed.Execute(&file, p)
	return file.Bytes(), err
}

package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
)

func TestEveryBuiltinEntryIsSourced(t *testing.T) {
	for _, a := range Builtin().All() {
		if a.Vendor == "" || a.MemoryGB == nil || a.Host.GPUs == nil || a.Host.CPUPerGPU == nil || a.Host.MemoryGiBPerGPU == nil {
			t.Errorf("%s lacks its vendor, memory or host", a.Name)
		}
		if strings.Contains(a.Source+a.Host.Source, userSource) {
			t.Errorf("%s lacks a source", a.Name)
		}
		for _, product := range a.Labels {
			if found, err := Builtin().Lookup(product); err != nil || found.Name != a.Name {
				t.Errorf("the label %s of %s finds %q, %v", product, a.Name, found.Name, err)
			}
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{
		"h100": "H100", "V100": "V100", "V100M32": "V100", "v100m16": "V100-16GB", "NVIDIA-A100-SXM4-80GB": "A100-80GB",
	} {
		if got, err := Builtin().Lookup(name); err != nil || got.Name != want {
			t.Errorf("%s: got %q, %v; want %s", name, got.Name, err, want)
		}
	}
	for name, want := range map[string]string{
		"a100":  `"a100" is ambiguous; write one of A100-40GB, A100-40GB-PCIe, A100-80GB, A100-80GB-PCIe`,
		"H1000": `unknown GPU "H1000" (did you mean "H100"?); valid: T4, V100, `,
		"":      `unknown GPU ""; valid: `,
	} {
		if _, err := Builtin().Lookup(name); !problem.IsBadInput(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestMatching(t *testing.T) {
	for name, want := range map[string][]string{
		"v100": {"V100", "V100-16GB"}, "V100M32": {"V100"}, "H100-SXM": {"H100"}, "A10": {"A10"}, "P100": nil,
	} {
		if got := Builtin().Matching(name); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestUnknownFiguresAreAbsent(t *testing.T) {
	a10g, _ := Builtin().Lookup("A10G")
	text, err := json.Marshal(a10g)
	if err != nil || strings.Contains(string(text), `"tflops"`) || strings.Contains(string(text), `"mig_slices"`) || !strings.Contains(string(text), `"tdp_w":300`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestExtend(t *testing.T) {
	extended, problems := Builtin().Extend([]Entry{
		{Accelerator: Accelerator{Name: "h100", TDPWatts: new(500.0), Host: Host{GPUs: new(4)}}},
		{Like: "H100", Accelerator: Accelerator{Name: "H800", Aliases: []string{"mine"}, LinkGBs: new(200.0), Source: "a quote"}},
		{Accelerator: Accelerator{Name: "P100"}},
	})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	h800, _ := extended.Lookup("MINE")
	if h800.Name != "H800" || *h800.TDPWatts != 500 || *h800.LinkGBs != 200 || *h800.MemoryGB != 80 || *h800.Host.GPUs != 4 || *h800.Host.CPUPerGPU != 24 ||
		!slices.Equal(h800.Aliases, []string{"mine"}) || !strings.HasPrefix(h800.Source, "a quote; otherwise the scenario; otherwise stas00") {
		t.Errorf("H800 is %+v", h800)
	}
	if p100, _ := extended.Lookup("p100"); p100.Resource != DefaultResource || p100.MemoryGB != nil || p100.Host != (Host{}) {
		t.Errorf("P100 is %+v", p100)
	}
	if h100, _ := Builtin().Lookup("H100"); *h100.TDPWatts != 700 || len(extended.All()) != len(Builtin().All())+2 {
		t.Error("extending changed the built-in catalog, or added the wrong number of entries")
	}
}

func TestExtendProblems(t *testing.T) {
	_, problems := Builtin().Extend([]Entry{
		{},
		{Like: "A100", Accelerator: Accelerator{Name: "X", Aliases: []string{"t4", "a|b"}, TFLOPS: new(0.0)}},
		{Accelerator: Accelerator{Name: "x"}},
	})
	const want = `0.name: needs up to 63 letters, digits, dots, dashes and underscores, such as H100-liquid
1.tflops: 0 is not above 0 and at most 1,000,000; leave out a figure that is not known
1.like: "A100" is ambiguous; write one of A100-40GB, A100-40GB-PCIe, A100-80GB, A100-80GB-PCIe
1.aliases.0: "t4" already names T4
1.aliases.1: needs up to 63 letters, digits, dots, dashes and underscores
2.name: an earlier entry already describes X`
	if got := problems.Err(); got == nil || got.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", got, want)
	}
}

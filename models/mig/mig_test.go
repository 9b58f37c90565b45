package mig_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
	"github.com/rackcast/rackcast/models/units"
)

func geometryOf(t *testing.T, name string) *mig.Geometry {
	t.Helper()
	gpu, _ := catalog.Builtin().Lookup(name)
	g, err := mig.Of(&gpu)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// enumerate visits every set of instances that do not overlap.
func enumerate(profiles []mig.Profile, visit func(layout []mig.Profile, maximal bool)) {
	var all []mig.Instance
	for _, p := range profiles {
		for _, cells := range p.Placements {
			all = append(all, mig.Instance{Profile: p, Cells: cells})
		}
	}
	var extend func(layout []mig.Profile, used uint64, from int)
	extend = func(layout []mig.Profile, used uint64, from int) {
		visit(layout, !slices.ContainsFunc(all, func(i mig.Instance) bool { return i.Cells&used == 0 }))
		for i := from; i < len(all); i++ {
			if all[i].Cells&used == 0 {
				extend(append(slices.Clip(layout), all[i].Profile), used|all[i].Cells, i+1)
			}
		}
	}
	extend(nil, 0, 0)
}

func TestTheNumbersOfLayouts(t *testing.T) {
	a100 := geometryOf(t, "A100-40GB").Profiles
	for name, c := range map[string]struct {
		profiles []mig.Profile
		want     [3]int // All, maximal, and distinct mixes among those.
	}{
		"A100 without 1g.10gb": {slices.Delete(slices.Clone(a100), 1, 2), [3]int{298, 19, 14}},
		"A100":                 {a100, [3]int{723, 78, 38}},
		"A30":                  {geometryOf(t, "A30").Profiles, [3]int{26, 5, 4}},
	} {
		var got [3]int
		mixes := map[string]bool{}
		enumerate(c.profiles, func(layout []mig.Profile, maximal bool) {
			var share units.Milli
			for _, p := range layout {
				share += p.Share
			}
			if _, err := mig.Arrange(layout); err != nil || share > units.Whole {
				t.Errorf("%s: %v has the share %v: %v", name, layout, share, err)
			}
			if got[0]++; maximal {
				got[1]++
				mixes[fmt.Sprint(layout)] = true
			}
		})
		if got[2] = len(mixes); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestArrangeRefusesWhatOnlyAddsUp(t *testing.T) {
	g := geometryOf(t, "A100-40GB")
	for _, names := range [][]string{{"3g.20gb", "3g.20gb", "1g.5gb"}, {"1g.5gb+me", "mig-1g.5gb.me"}, {"4g.20gb", "1g.10gb", "1g.10gb", "1g.5gb"}} {
		var profiles []mig.Profile
		for _, name := range names {
			p, err := g.Profile(name)
			if profiles = append(profiles, p); err != nil {
				t.Fatal(err)
			}
		}
		if layout, err := mig.Arrange(profiles); err == nil {
			t.Errorf("%v were arranged as %v", names, layout)
		}
	}
}

func TestEveryBuiltInGPUWithMIGHasAGeometry(t *testing.T) {
	for _, gpu := range catalog.Builtin().All() {
		if _, err := mig.Of(&gpu); (err == nil) != (gpu.MIGSlices != nil) || (mig.DeviceID(gpu.Name) != "") != (err == nil) {
			t.Errorf("%s: %v, with the ID %q", gpu.Name, err, mig.DeviceID(gpu.Name))
		}
	}
}

func TestSpread(t *testing.T) {
	p := geometryOf(t, "H100").Profiles
	for _, c := range []struct {
		totals       []mig.Tally
		stated, want int
	}{
		{[]mig.Tally{{Profile: p[0], Count: 56}}, 0, 8},
		{[]mig.Tally{{Profile: p[0], Count: 8}}, 8, 8},
		{[]mig.Tally{{Profile: p[0], Count: 16}, {Profile: p[2], Count: 8}, {Profile: p[3], Count: 8}}, 0, 8},
		{[]mig.Tally{{Profile: p[0], Count: 7}, {Profile: p[3], Count: 2}, {Profile: p[5], Count: 1}}, 2, 3},
	} {
		if got := mig.Spread(c.totals, c.stated); len(got) != c.want {
			t.Errorf("%v are on %d GPUs, want %d", c.totals, len(got), c.want)
		}
	}
}

package mig

import "slices"

// Tally is a number of instances of one profile.
type Tally struct {
	Profile
	Count int
}

// Spread returns layouts that hold a node's instances, where only their totals are known. It gives each of so many
// devices the same one if it can. Otherwise it takes the fewest devices, and equal layouts if those need no more.
func Spread(totals []Tally, devices int) [][]Instance {
	if layouts := evenly(totals, devices); layouts != nil {
		return layouts
	}
	packed := firstFit(totals)
	for devices := 1; devices <= len(packed); devices++ {
		if layouts := evenly(totals, devices); layouts != nil {
			return layouts
		}
	}
	return packed
}

func evenly(totals []Tally, devices int) [][]Instance {
	var profiles []Profile
	for _, total := range totals {
		if devices < 1 || total.Count%devices != 0 {
			return nil
		}
		profiles = append(profiles, slices.Repeat([]Profile{total.Profile}, total.Count/devices)...)
	}
	layout, err := Arrange(profiles)
	if err != nil {
		return nil
	}
	return slices.Repeat([][]Instance{layout}, devices)
}

func firstFit(totals []Tally) (layouts [][]Instance) {
	for _, total := range slices.SortedStableFunc(slices.Values(totals), func(a, b Tally) int { return b.Compute - a.Compute }) {
		for device, left := 0, total.Count; left > 0; {
			if device == len(layouts) {
				layouts = append(layouts, nil)
			}
			profiles := []Profile{total.Profile}
			for _, instance := range layouts[device] {
				profiles = append(profiles, instance.Profile)
			}
			if layout, err := Arrange(profiles); err == nil {
				layouts[device], left = layout, left-1
			} else {
				device++
			}
		}
	}
	return layouts
}

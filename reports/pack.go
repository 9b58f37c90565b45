package reports

import (
	"fmt"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/study"
)

// Packing returns the text of a packing experiment.
func Packing(p *study.Packing) string {
	percent := func(share float64) string { return human.Fixed(100*share, 2) + "%" }
	text := fmt.Sprintf("%s: %s allocates %s of %s GPUs, at a demand of %s.\n",
		named(p.Name), p.Placement, percent(float64(p.Allocation)), human.Number(p.GPUs), human.Fixed(100*p.Demand, 0)+"%")
	if p.Low.IsEmpty() {
		text += "That is one random order of " + human.Plural(p.Jobs, "job") + ", so it has no interval.\n"
	} else {
		text += fmt.Sprintf("That is the mean of %s of %s; its 95%% interval is %s to %s.\n",
			human.Plural(len(p.Experiments), "random order"), human.Plural(p.Jobs, "job"), percent(float64(p.Low)), percent(float64(p.High)))
	}
	return text + when(p.Unschedulable > 0, "Left out: "+human.Plural(p.Unschedulable, "job")+" that could never fit.\n")
}

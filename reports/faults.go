package reports

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

func (r *run) faulting() page.Finding {
	return r.interrupting(r.Faults, "fault", "%s interrupted a running job %s.")
}

func (r *run) reclaiming() page.Finding {
	return r.interrupting(r.Spot, "spot node", "The loss of %s interrupted a running job %s.")
}

func (r *run) interrupting(faults *results.Faults, noun, format string) page.Finding {
	if faults == nil || faults.Count == 0 {
		return page.Finding{}
	}
	return page.Finding{
		Lead: fmt.Sprintf(format, human.Plural(faults.Count, noun), human.Plural(faults.Interruptions, "time")),
		Detail: when(faults.Interruptions > 0 && !slices.Contains(r.Inputs.Models, "checkpoint"),
			"Each such job started again from nothing, since models.checkpoint is not on."),
	}
}

package reports

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
)

func (r *run) faulting() page.Finding {
	if r.Faults == nil || r.Faults.Count == 0 {
		return page.Finding{}
	}
	return page.Finding{
		Lead: fmt.Sprintf("%s interrupted a running job %s.", human.Plural(r.Faults.Count, "fault"), human.Plural(r.Faults.Interruptions, "time")),
		Detail: when(r.Faults.Interruptions > 0 && !slices.Contains(r.Inputs.Models, "checkpoint"),
			"Each such job started again from nothing, since models.checkpoint is not on."),
	}
}

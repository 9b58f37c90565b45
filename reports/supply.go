package reports

import (
	"fmt"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
)

// breakingEven sets each owned or reserved pool against the cheapest on-demand GPU of its type that an autoscaler could rent.
func (r *run) breakingEven() page.Finding {
	var leads []string
	for _, pool := range r.Inputs.Fleet {
		allocation, breakEven := r.Pools[pool.Name].Allocation, 0.0
		for _, rented := range r.Inputs.Fleet {
			if pool.Committed() && rented.Capacity == "on-demand" && rented.Max > 0 && rented.GPU == pool.GPU && billed(rented.Price) && billed(pool.Price) {
				breakEven = max(breakEven, ratio(*pool.Price, *rented.Price)*float64(rented.GPUs)/float64(pool.GPUs))
			}
		}
		if allocation != nil && breakEven > 0 {
			leads = append(leads, fmt.Sprintf("Pool %s is cheaper than on-demand above %s allocation, and had %s.",
				pool.Name, human.Share(breakEven), human.Share(*allocation)))
		}
	}
	if len(leads) == 0 {
		return page.Finding{}
	}
	return page.Finding{Lead: sentences(leads...), Detail: "That takes every rented GPU-hour to be used, which favours renting."}
}

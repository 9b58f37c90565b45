package results

import "github.com/rackcast/rackcast/models/units"

// Turnover is what an autoscaler did to the fleet over the whole run, and what that cost the jobs.
type Turnover struct {
	Launches int `json:"launches"`
	// Emptied nodes were removed with no job on them.
	Emptied int `json:"emptied"`
	// Consolidated nodes were removed from under their jobs, some for a cheaper one of the Replacements.
	Consolidated Harm `json:"consolidated"`
	Replacements int  `json:"replacements"`
	// Saved is what the run would have cost, with its drain, if only empty nodes were removed, less what it did.
	// It is nil unless that was replayed too, and completed no more jobs.
	Saved   *units.USD `json:"saved,omitempty"`
	Expired Harm       `json:"expired"`
}

// Harm is what the removal of some nodes did to jobs.
type Harm struct {
	Nodes        int       `json:"nodes"`
	Restarts     int       `json:"restarts"`
	LostGPUHours float64   `json:"lost_gpu_hours"`
	LostCost     units.USD `json:"lost_cost"`
}

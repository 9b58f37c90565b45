package scenarios

import (
	"cmp"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

// owning is the costs of one owned node, which take the place of a price.
type owning struct {
	Purchase    units.USD   `yaml:"purchase"`
	Life        *units.Time `yaml:"life"`
	KW          float64     `yaml:"kw"`
	PUE         *float64    `yaml:"pue"`
	PricePerKWh units.USD   `yaml:"price_per_kwh"`
	Hosting     units.USD   `yaml:"hosting"`
}

func (l *loader) checkOwning(entry *fleetEntry, path string) {
	if entry.Own == nil {
		return
	}
	own := *entry.Own
	if entry.Capacity = cmp.Or(entry.Capacity, "owned"); entry.Capacity != "owned" {
		l.Addf(path+".own", "goes with capacity: owned")
	}
	if entry.Price != nil || entry.PricePerGPU != nil {
		l.Addf(path+".own", "is given as well as a price; keep one")
	}
	path += ".own."
	for _, field := range [...]string{"purchase", "kw", "price_per_kwh", "hosting"} {
		if !l.Has(path + field) {
			l.Addf(path+field, "is required, so that owning does not look cheaper than it is; write 0 if it costs nothing")
		}
	}
	const source = "Epoch AI's study of training costs (epoch-research/training-cost-trends)"
	if own.Life == nil {
		own.Life = new(5 * units.Year)
		l.modelled = appendNew(l.modelled, results.Assumption{Subject: "Life of an owned node", Value: "5 years", Source: source})
	} else if *own.Life < units.Day {
		l.Addf(path+"life", "%v is under a day; write a unit, as in 5y", *own.Life)
	}
	if own.PUE == nil {
		own.PUE = new(1.25)
		l.modelled = appendNew(l.modelled, results.Assumption{Subject: "PUE of owned nodes", Value: "1.25", Source: source})
	}
	checkRange(l, path+"purchase", &own.Purchase, 0, 1000*maxPrice)
	checkRange(l, path+"kw", &own.KW, 0, 1000)
	checkRange(l, path+"pue", own.PUE, 1, 5)
	checkRange(l, path+"price_per_kwh", &own.PricePerKWh, 0, 100)
	checkRange(l, path+"hosting", &own.Hosting, 0, maxPrice)
	entry.ownership = &cost.Ownership{
		Purchase: own.Purchase, LifeHours: own.Life.Hours(), KW: own.KW, PUE: *own.PUE, PricePerKWh: own.PricePerKWh, Hosting: own.Hosting,
	}
}

// interrupted reports whether an entry's nodes can be taken back.
func (l *loader) interrupted(entry *fleetEntry) bool {
	return entry.Capacity == "spot" && l.Mentions("models.spot")
}

// growsTo is zero for a pool that cannot grow.
func (p *pool) growsTo() int {
	if p.Max > p.Nodes {
		return p.Max
	}
	return 0
}

// setBoot gives a time to boot to a pool that may launch nodes.
func (l *loader) setBoot(p *pool) {
	if p.entry.Capacity == "spot" && !l.interrupted(p.entry) {
		l.remarkf("Pool %s is spot, and is never interrupted, since models.spot is not on.", p.Name)
	}
	if p.Max < max(1, p.Nodes) && !l.interrupted(p.entry) {
		return
	}
	if p.Boot = p.entry.Boot; !l.Has(p.path + ".boot") {
		p.Boot = 10 * units.Minute
		l.modelled = appendNew(l.modelled, results.Assumption{
			Subject: "Time for a new node to boot", Value: "10 minutes", Source: "assumption, from two reports of GPU nodes on GKE",
		})
	}
}

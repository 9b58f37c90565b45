package sites

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

const (
	month   = cost.HoursPerMonth * units.Hour
	nowhere = -1
	// recheck is how long a job stays put once its own site is found to have room for it.
	recheck = units.Minute
)

// dispatcher is the admission policy that gives each job its site.
type dispatcher struct {
	*Map
	tally func(site int, team sim.TeamID, sent results.Site)
	sites []siteState
	jobs  paged.Table[traveller] // By slot.
	// timers has, by slot × sites + site, when each waiting job may next be offered to another site.
	timers pqueue.Queue
	// landings has, by slot, when each job that is on its way can be admitted.
	landings pqueue.Queue
	arrived  []*sim.Job
	// stirred is whether anything has changed since the scheduler last had its turn.
	stirred bool
	serial  int64
	// arrivals counts the times that a job, not a replica, was sent to a site that was new to it.
	arrivals int64
}

type siteState struct {
	mark   func(sim.Template) sim.Template
	shapes paged.Table[route] // By the job's own shape.
	claims claims
	// lines are those that have jobs.
	lines    []*line
	byFamily paged.Table[line]
	// spent is in the month with this number.
	spent units.USD
	month units.Time
}

// route is a shape at one site. Its own shape is nil if the site could never run it.
type route struct {
	known bool
	shape *sim.JobShape
	line  *line
}

// line is the jobs of one family that have waited long enough to go to a site, the earliest first.
type line struct {
	tickets []ticket
	listed  bool
}

// ticket is good while its job's wait has this serial.
type ticket struct {
	slot   int
	serial int64
}

type traveller struct {
	site int
	// serial numbers its present wait, and is zero if it is not open to offers.
	serial int64
	// claim is what it has of its site's claims, or nil.
	claim *sim.JobShape
	// lands is when its data will be there.
	lands units.Time
	// hopesFrom is the count of arrivals from which it may again keep the run going for a budget's renewal.
	hopesFrom int64
	// hasData and refused have a bit for each site.
	hasData, refused uint64
}

// Admission returns the dispatcher for one run. It tells tally of each job that it sends, or that a budget turns away.
func (m *Map) Admission(tally func(site int, team sim.TeamID, sent results.Site)) sim.Admission {
	d := &dispatcher{Map: m, tally: tally, sites: make([]siteState, len(m.Sites))}
	for site := range d.sites {
		d.sites[site].mark = selecting(m.Sites[site].Name)
	}
	return d
}

func (d *dispatcher) Watches() sim.ChangeKind {
	return sim.JobArrived | sim.JobReady | sim.JobStarted | sim.JobReleased | sim.JobEnded | sim.PodGone | sim.NodeOpened | sim.NodeClosed | sim.NodeGone | sim.Restocked
}

func (d *dispatcher) Notice(c *sim.Cluster, change sim.Change) {
	d.stirred = true
	switch job := change.Job; change.Kind {
	case sim.JobArrived:
		*d.jobs.At(job.Slot), d.arrived = traveller{site: nowhere}, append(d.arrived, job)
	case sim.JobReady:
		if d.jobs.At(job.Slot).serial == 0 {
			d.beginWait(c, job)
		}
	case sim.JobStarted, sim.JobEnded:
		d.endWait(job)
	case sim.JobReleased:
		d.landings.Set(job.Slot, pqueue.Key{A: int64(d.jobs.At(job.Slot).lands), B: int64(job.Index)})
	}
}

func (d *dispatcher) Act(c sim.AdmissionControls) {
	for _, job := range d.arrived {
		d.place(c, job)
	}
	d.arrived = d.arrived[:0]
	d.land(c)
	// A job moves only once the scheduler has had its turn, and not started it.
	switch due := d.timers.Len() > 0 && units.Time(d.timers.FirstKey().A) <= c.Now(); {
	case !due && !slices.ContainsFunc(d.sites, func(s siteState) bool { return len(s.lines) > 0 }):
	case d.stirred:
		c.WakeAt(c.Now())
	default:
		d.fileDue(c.Cluster)
		for site := range d.sites {
			d.fill(c, site)
		}
		d.land(c)
	}
	d.stirred = false
	for _, queue := range [...]*pqueue.Queue{&d.timers, &d.landings} {
		if queue.Len() > 0 {
			c.WakeAt(max(c.Now(), units.Time(queue.FirstKey().A)))
		}
	}
}

func (d *dispatcher) route(c *sim.Cluster, job *sim.Job, site int) *route {
	s := &d.sites[site]
	r := s.shapes.At(job.Shape.ID)
	if !r.known {
		if shape := d.confine(c.Shapes(), job.Shape, site, s.mark); c.Shapes().CouldFit(shape) {
			r.shape, r.line = shape, s.byFamily.At(c.Shapes().Family(shape).ID)
		}
		r.known = true
	}
	return r
}

// place gives a new job the first site that asks for no wait and has room, or else the first such site at all.
// A job that none of those could run need not wait for the others.
func (d *dispatcher) place(c sim.AdmissionControls, job *sim.Job) {
	chosen, hasHome := nowhere, false
	for site := range d.sites {
		shape := d.route(c.Cluster, job, site).shape
		if shape == nil || d.Sites[site].After > 0 {
			continue
		}
		if hasHome = true; !d.affords(c.Cluster, job, site) {
			continue
		}
		if hasRoom(c.Cluster, shape, d.sites[site].claims.rivals(shape)) {
			chosen = site
			break
		} else if chosen == nowhere {
			chosen = site
		}
	}
	for site := 0; !hasHome && chosen == nowhere && site < len(d.sites); site++ {
		if d.route(c.Cluster, job, site).shape != nil && d.affords(c.Cluster, job, site) {
			chosen = site
		}
	}
	if chosen == nowhere {
		d.beginWait(c.Cluster, job)
		return
	}
	d.send(c, job, chosen)
}

func (d *dispatcher) beginWait(c *sim.Cluster, job *sim.Job) {
	t := d.jobs.At(job.Slot)
	d.serial++
	if t.serial = d.serial; t.site != nowhere && t.claim == nil {
		t.claim = job.Grant.Shape
		d.sites[t.site].claims.add(t.claim, +1)
	}
	for site := range d.sites {
		if site != t.site && d.route(c, job, site).shape != nil {
			d.offerAt(job, site, c.Now()+d.Sites[site].After)
		}
	}
}

func (d *dispatcher) offerAt(job *sim.Job, site int, at units.Time) {
	d.timers.Set(job.Slot*len(d.sites)+site, pqueue.Key{A: int64(at), B: d.jobs.At(job.Slot).serial, C: int64(site)})
}

func (d *dispatcher) endWait(job *sim.Job) {
	t := d.jobs.At(job.Slot)
	if t.claim != nil {
		d.sites[t.site].claims.add(t.claim, -1)
	}
	t.serial, t.claim = 0, nil
	for site := range d.sites {
		d.timers.Remove(job.Slot*len(d.sites) + site)
	}
}

func (d *dispatcher) fileDue(c *sim.Cluster) {
	for d.timers.Len() > 0 && units.Time(d.timers.FirstKey().A) <= c.Now() {
		slot, site := d.timers.First()/len(d.sites), d.timers.First()%len(d.sites)
		d.timers.Remove(d.timers.First())
		l := d.route(c, c.Job(slot), site).line
		if l.tickets = append(l.tickets, ticket{slot, d.jobs.At(slot).serial}); !l.listed {
			l.listed, d.sites[site].lines = true, append(d.sites[site].lines, l)
		}
	}
}

// fill sends a site the jobs that it has room for, those that have waited longest first.
func (d *dispatcher) fill(c sim.AdmissionControls, site int) {
	s := &d.sites[site]
	for {
		var next *line
		s.lines = slices.DeleteFunc(s.lines, func(l *line) bool {
			for len(l.tickets) > 0 && l.tickets[0].serial != d.jobs.At(l.tickets[0].slot).serial {
				l.tickets = l.tickets[1:]
			}
			if l.listed = len(l.tickets) > 0; l.listed && (next == nil || l.tickets[0].serial < next.tickets[0].serial) {
				if shape := d.route(c.Cluster, c.Job(l.tickets[0].slot), site).shape; hasRoom(c.Cluster, shape, s.claims.rivals(shape)) {
					next = l
				}
			}
			return !l.listed
		})
		if next == nil {
			return
		}
		job := c.Job(next.tickets[0].slot)
		next.tickets = next.tickets[1:]
		switch t := d.jobs.At(job.Slot); {
		case t.claim != nil && hasRoom(c.Cluster, t.claim, d.sites[t.site].claims.rivals(t.claim)-sizeOf(t.claim)):
			d.offerAt(job, site, c.Now()+recheck)
		case d.affords(c.Cluster, job, site):
			d.send(c, job, site)
		case d.expected(c.Cluster, job, site) <= *d.Sites[site].Budget:
			renewal := (c.Now()/month + 1) * month
			// Replicas never stop coming, and may take every month's budget, so only other jobs' moves renew the hope.
			if d.offerAt(job, site, renewal); !job.Replica && t.hasData&(1<<site) == 0 && d.arrivals >= t.hopesFrom {
				t.hopesFrom = d.arrivals + 1
				c.Await(renewal)
			}
		}
	}
}

// dataOf returns what must be moved for a job to run at a site, and its price.
func (d *dispatcher) dataOf(job *sim.Job, site int) (bytes float64, price units.USD) {
	if s := &d.Sites[site]; d.jobs.At(job.Slot).hasData&(1<<site) == 0 {
		bytes = float64(s.PerJob) + float64(s.PerGPU)*job.GPUs.Float()
	}
	return bytes, units.USD(bytes/1e9) * d.Sites[site].PricePerGB
}

// expected prices a job's data, and its remaining work on the dearest of the pools that it might get.
func (d *dispatcher) expected(c *sim.Cluster, job *sim.Job, site int) units.USD {
	shape, dearest := d.route(c, job, site).shape, units.USD(0)
	for _, id := range shape.Pools {
		node := c.Fleet().Pools[id].Node.GPU
		if shape.GPUs == 0 {
			node = c.Fleet().Pools[id].Node.CPU
		}
		dearest = max(dearest, d.Prices[id]*units.USD(cmp.Or(shape.GPUs, sizeOf(shape)))/units.USD(max(1, node)))
	}
	_, transfer := d.dataOf(job, site)
	return transfer + dearest*units.USD(c.Remaining(job).Hours())
}

func (d *dispatcher) affords(c *sim.Cluster, job *sim.Job, site int) bool {
	s, t, budget := &d.sites[site], d.jobs.At(job.Slot), d.Sites[site].Budget
	if now := c.Now() / month; now > s.month {
		s.spent, s.month = 0, now
	}
	if budget == nil || s.spent+d.expected(c, job, site) <= *budget {
		return true
	}
	if t.refused&(1<<site) == 0 {
		t.refused |= 1 << site
		d.tally(site, job.Team, results.Site{OverBudget: 1})
	}
	return false
}

// send takes a job out of its site's queue, if it is in one, and starts its data on the way to another.
func (d *dispatcher) send(c sim.AdmissionControls, job *sim.Job, site int) {
	s, t := &d.sites[site], d.jobs.At(job.Slot)
	if d.Sites[site].Budget != nil {
		s.spent += d.expected(c.Cluster, job, site)
	}
	bytes, price := d.dataOf(job, site)
	sent := results.Site{Jobs: 1, TransferGB: bytes / 1e9, TransferCost: price}
	if t.site != nowhere {
		sent.Bursts = 1
	}
	if !job.Replica && t.hasData&(1<<site) == 0 {
		d.arrivals++
	}
	d.tally(site, job.Team, sent)
	d.endWait(job)
	t.site, t.claim, t.lands, t.hasData = site, d.route(c.Cluster, job, site).shape, c.Now(), t.hasData|1<<site
	if s.claims.add(t.claim, +1); d.Sites[site].Bandwidth > 0 {
		t.lands += units.FromSeconds(min(bytes/float64(d.Sites[site].Bandwidth), units.MaxSpan.Seconds()))
	}
	if job.State() == sim.Queued {
		d.landings.Set(job.Slot, pqueue.Key{A: int64(t.lands), B: int64(job.Index)})
	} else {
		c.Withdraw(job, 0)
	}
	c.Refuse(job, sim.NodeBoot)
}

func (d *dispatcher) land(c sim.AdmissionControls) {
	for d.landings.Len() > 0 && units.Time(d.landings.FirstKey().A) <= c.Now() {
		job := c.Job(d.landings.First())
		d.landings.Remove(job.Slot)
		t := d.jobs.At(job.Slot)
		c.Admit(job, sim.Grant{Shape: t.claim, Terms: "site " + d.Sites[t.site].Name})
	}
}

// Explain implements sim.Explainer.
func (d *dispatcher) Explain(_ *sim.Cluster, job *sim.Job, _ sim.Reason, _ func(int) string) sim.Hold {
	switch t := d.jobs.At(job.Slot); {
	case job.State() != sim.Queued:
		return sim.Hold{}
	case t.site == nowhere:
		return sim.Hold{Cause: "site_budget", Because: "every site that could run it was over its budget for the month, or had no room"}
	default:
		return sim.Hold{Cause: "transfer", Because: fmt.Sprintf("its data was on the way to site %s", d.Sites[t.site].Name)}
	}
}

package sim

import (
	"fmt"
	"strings"

	"github.com/rackcast/rackcast/models/units"
)

// Command is a kind of decision.
type Command uint8

// The commands that are decisions. Waking, refusing and creating pods are not.
const (
	Admits Command = iota
	Withdraws
	Fails
	Binds
	Nominates
	Evicts
	// These are decisions only when the autoscaler gives them.
	Launches
	Cordons
	Uncordons
	Drains
)

func (c Command) String() string {
	return [...]string{"admit", "withdraw", "fail", "bind", "nominate", "evict", "launch", "cordon", "uncordon", "drain"}[c]
}

// Decision is one command of a policy. It holds nothing that depends on how the policy
// reached it, so two engines agree exactly if their decisions are equal under ==.
type Decision struct {
	At      units.Time
	Command Command
	// Job and By are indexes in the workload, and Pod a number in the job. Each may be Nobody.
	Job, Pod int
	// By is the job for whose sake this one is stopped.
	By int
	// Node may be NoNode.
	Node NodeID
	// Terms is what an admission grants, or the rule of a preemption.
	Terms string
}

// Nobody stands for no job or pod.
const Nobody = none

// Preemption is a job, or one pod of it, being stopped for the sake of another job.
type Preemption struct {
	Victim, By *Job
	// Rule is the policy's name for what allowed it.
	Rule string
	// Lost is the victim's work since its last save, if it has to restart.
	Lost []UnsavedWork
}

func (c *Cluster) decideJob(command Command, job *Job, by int, terms string) {
	if c.config.Decided != nil {
		c.config.Decided(Decision{c.now, command, job.Index, Nobody, by, NoNode, terms})
	}
}

func (c *Cluster) decidePod(command Command, pod *Pod, node NodeID, by int, terms string) {
	if c.config.Decided != nil {
		c.config.Decided(Decision{c.now, command, pod.Job.Index, pod.Number, by, node, terms})
	}
}

func (c NodeControls) decideNode(command Command, node NodeID) {
	if c.config.Decided != nil && c.role.name == autoscalerRole {
		c.config.Decided(Decision{c.now, command, Nobody, Nobody, Nobody, node, ""})
	}
}

func (c *Cluster) decideAdmission(job *Job, grant *Grant) {
	if c.config.Decided == nil {
		return
	}
	var terms strings.Builder
	if fmt.Fprintf(&terms, "%d of %d pods", grant.Shape.Pods, job.Shape.Pods); grant.Terms != "" {
		terms.WriteString(" on " + grant.Terms)
	}
	for pod, domain := range grant.Nodes {
		separator := ", "
		if pod == 0 {
			separator = " at "
		}
		if len(domain) > 0 {
			terms.WriteString(separator + c.Fleet().NodeName(domain[0]))
		}
		if len(domain) > 1 {
			fmt.Fprintf(&terms, " and %d more", len(domain)-1)
		}
	}
	c.decideJob(Admits, job, Nobody, terms.String())
}

// preempt reports what stopping a job, or a pod of it, costs.
func (c *Cluster) preempt(victim, by *Job, rule string, stop func()) {
	c.accrue(victim)
	lost := c.preemption.Lost[:0]
	lost = append(lost, victim.unsaved...)
	if stop(); len(victim.unsaved) > 0 {
		lost = lost[:0]
	}
	c.preemption = Preemption{victim, by, rule, lost}
	c.config.Observer.Preempted(&c.preemption)
}

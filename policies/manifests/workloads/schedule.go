package workloads

import (
	"iter"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/kubernetes/pkg/util/parsers"
	"k8s.io/utils/ptr"
)

// Schedule is when a CronJob makes its jobs.
type Schedule struct {
	times  cron.Schedule
	zone   *time.Location // Nil is the cluster's.
	policy batchv1.ConcurrencyPolicy
	// late is how many seconds after its time a job may still be made.
	late *int64
}

func (w *Workload) schedule(text string, zone *string, policy string, late *int64, suspend *bool) {
	s := &Schedule{policy: batchv1.ConcurrencyPolicy(policy), late: late}
	var err error
	if s.times, err = parsers.ParseCronScheduleWithPanicRecovery(text); err != nil {
		w.fail("spec.schedule", "%v", err)
	} else if strings.Contains(text, "TZ") {
		w.fail("spec.schedule", "names a zone, which Kubernetes takes only in timeZone")
	}
	if zone != nil {
		if s.zone, err = time.LoadLocation(*zone); err != nil || *zone == "" || strings.EqualFold(*zone, "Local") {
			w.fail("spec.timeZone", "is not a zone such as UTC or Europe/Berlin")
		}
	}
	switch s.policy {
	case "", batchv1.AllowConcurrent:
	case batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent:
		w.note("its concurrencyPolicy is applied as if none of its jobs waited")
	default:
		w.fail("spec.concurrencyPolicy", "is not Allow, Forbid or Replace")
	}
	if w.Schedule = s; ptr.Deref(suspend, false) {
		w.fail("spec.suspend", "keeps it from making any job; remove it")
	}
}

// Jobs yields when each job is made from a time on, and how long it runs. The time's zone is the cluster's.
func (s *Schedule) Jobs(from time.Time, length time.Duration) iter.Seq2[time.Time, time.Duration] {
	if s.zone != nil {
		from = from.In(s.zone)
	}
	return func(yield func(time.Time, time.Duration) bool) {
		free := from
		for due := s.times.Next(from.Add(-time.Second)); !due.IsZero(); due = s.times.Next(due) {
			at, runs, next := due, length, s.times.Next(due)
			switch {
			case s.policy == batchv1.ReplaceConcurrent && !next.IsZero():
				runs = min(runs, next.Sub(due))
			case s.policy != batchv1.ForbidConcurrent || !due.Before(free):
			case !next.After(free) || s.late != nil && free.Sub(due).Seconds() > float64(*s.late):
				continue // Of the times that it missed, only the last is made up for.
			default:
				at = free
			}
			if free = at.Add(runs); !yield(at, runs) {
				return
			}
		}
	}
}

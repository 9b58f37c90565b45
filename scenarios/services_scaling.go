package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/services"
)

// autoscaleEntry is an autoscaler's main settings. Its manifest can give the rest.
type autoscaleEntry struct {
	Kind   string   `yaml:"kind"`
	Min    *int     `yaml:"min"`
	Max    *int     `yaml:"max"`
	Metric string   `yaml:"metric"`
	Target *float64 `yaml:"target"`
	// DownDelay is HPA's window of stabilization, and KPA's scale-down-delay.
	DownDelay *units.Time `yaml:"down_delay"`
	Cooldown  *units.Time `yaml:"cooldown"`
}

type updateEntry struct {
	At     units.Time    `yaml:"at"`
	Every  units.Time    `yaml:"every"`
	Canary replicaAmount `yaml:"canary"`
	Bake   units.Time    `yaml:"bake"`
}

// replicaAmount is written as 2 or as 25%.
type replicaAmount services.Amount

func (a *replicaAmount) UnmarshalText(text []byte) (err error) {
	var number string
	number, a.Percent = strings.CutSuffix(string(text), "%")
	if a.Value, err = strconv.Atoi(strings.TrimSpace(number)); err != nil || a.Value < 0 || a.Value > maxReplicas {
		return fmt.Errorf("%q is not a number of replicas, such as 2, or a share of them, such as 25%%", text)
	}
	return nil
}

func (v *servicing) deployment(entry *replicaEntry, path string, lane, slots int) *services.Deployment {
	quarter := &replicaAmount{Value: 25, Percent: true}
	d := &services.Deployment{
		Lane: lane, Replicas: *cmp.Or(entry.Count, new(services.Enough)),
		Startup: setting[units.Time]{strings.TrimPrefix(path+".startup", "."), "Time for a replica to load its model", 0, units.Day, 2 * units.Minute, assumed}.of(&v.fitting, entry.Startup),
		Surge:   services.Amount(*cmp.Or(entry.MaxSurge, quarter)), Unavailable: services.Amount(*cmp.Or(entry.MaxUnavailable, quarter)),
	}
	checkRange(v.loader, v.path+path+".replicas", entry.Count, 0, maxReplicas)
	if entry.Autoscale != nil {
		d.Scaling = v.autoscaler(entry.Autoscale, path+".autoscale", slots)
	} else if entry.Count == nil {
		v.failf(path, "needs replicas, with their number, or autoscale")
	}
	for i, update := range entry.Updates {
		at := fmt.Sprint(path, ".updates.", i)
		if update.At = cmp.Or(update.At, update.Every); update.At == 0 || update.Every > 0 && update.Every < units.Minute {
			v.failf(at, "needs at, a time after the start, or every, of a minute or more")
		}
		if (update.Canary.Value > 0) != (update.Bake > 0) {
			v.failf(at, "needs both canary and bake, or neither")
		}
		d.Updates = append(d.Updates, services.Update{At: update.At, Every: update.Every, Canary: services.Amount(update.Canary), Bake: update.Bake})
	}
	return d
}

func (v *servicing) autoscaler(entry *autoscaleEntry, path string, slots int) scaling.Policy {
	kinds, metrics := []string{"hpa", "kpa", "keda"}, scaling.MetricNames[:]
	kind, bounds := cmp.Or(entry.Kind, kinds[0]), scaling.Bounds{Min: 1, Max: maxReplicas}
	switch kind {
	case "hpa":
		if entry.Max == nil {
			v.failf(path+".max", "is required of an HPA")
		}
	case "kpa":
		bounds.Min, metrics = 0, metrics[:scaling.Rate+1]
	case "keda":
		bounds = scaling.Bounds{Max: scaling.DefaultKEDAMax}
	default:
		v.failf(path+".kind", "%s", problem.Unknown("autoscaler", kind, kinds))
		return nil
	}
	checkRange(v.loader, v.path+path+".min", entry.Min, bounds.Min, maxReplicas)
	bounds.Min = *cmp.Or(entry.Min, &bounds.Min)
	checkRange(v.loader, v.path+path+".max", entry.Max, max(1, bounds.Min), maxReplicas)
	bounds.Max = *cmp.Or(entry.Max, new(max(bounds.Min, bounds.Max)))
	metric := scaling.Metric(slices.Index(metrics, cmp.Or(entry.Metric, metrics[scaling.Concurrency])))
	if int(metric) >= len(metrics) {
		v.failf(path+".metric", "%s", problem.Unknown("metric", entry.Metric, metrics))
		return nil
	}
	target := scaling.Target{Metric: metric, Value: v.target(entry, path, metric, slots), External: kind == "keda"}
	if entry.Cooldown != nil && kind != "keda" {
		v.failf(path+".cooldown", "goes with kind: keda")
	}

	if kind == "kpa" {
		kpa := scaling.NewKPA(bounds, metric, target.Value)
		kpa.DownDelay = *cmp.Or(entry.DownDelay, &kpa.DownDelay)
		return kpa
	}
	hpa := scaling.NewHPA(scaling.Bounds{Min: max(1, bounds.Min), Max: bounds.Max}, target)
	if entry.DownDelay != nil {
		hpa.Down.Window = *entry.DownDelay
		hpa.Behave()
	}
	if kind == "hpa" {
		return hpa
	}
	return &scaling.KEDA{HPA: hpa, ToZero: bounds.Min == 0, Poll: scaling.DefaultPoll, Cooldown: *cmp.Or(entry.Cooldown, new(scaling.DefaultCooldown)), Activation: []float64{0}}
}

// target returns what each replica should have of a metric. For concurrency that is by default Knative's share of its slots.
func (v *servicing) target(entry *autoscaleEntry, path string, metric scaling.Metric, slots int) float64 {
	switch {
	case entry.Target == nil && metric == scaling.Concurrency:
		return scaling.DefaultUtilization * float64(slots)
	case entry.Target == nil:
		v.failf(path+".target", "is required: the value of the metric that each replica should have")
		return 1
	case *entry.Target < 0.001 || metric == scaling.Busy && *entry.Target > 1:
		v.failf(path+".target", "must be above 0; for busy it is a share, as in 0.7")
	}
	return *entry.Target
}

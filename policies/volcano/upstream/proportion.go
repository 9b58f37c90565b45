package upstream

import (
	"reflect"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/api/helpers"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/proportion"

	"github.com/rackcast/rackcast/policies/volcano"
)

// roundedProportion is the plugin proportion, with the noise of map order taken out of what each queue deserves.
// No hook reaches that, so it works on private fields.
type roundedProportion struct{ framework.Plugin }

func newRoundedProportion(arguments framework.Arguments) framework.Plugin {
	return roundedProportion{proportion.New(arguments)}
}

func (r roundedProportion) OnSessionOpen(s *framework.Session) {
	r.Plugin.OnSessionOpen(s)
	for _, queue := range r.queues().Seq2() {
		deserved, asked, held := amount(queue, "deserved"), amount(queue, "request"), amount(queue, "allocated")
		deserved.MilliCPU, deserved.Memory = volcano.Denoise(deserved.MilliCPU, asked.MilliCPU), volcano.Denoise(deserved.Memory, asked.Memory)
		for name, value := range deserved.ScalarResources {
			deserved.ScalarResources[name] = volcano.Denoise(value, asked.Get(name))
		}
		share := queue.Elem().FieldByName("share").Addr()
		var greatest float64
		for _, name := range deserved.ResourceNames() {
			greatest = max(greatest, helpers.Share(held.Get(name), deserved.Get(name)))
		}
		*unlocked[float64](share) = greatest
	}
}

func (r roundedProportion) queues() reflect.Value {
	return reflect.ValueOf(r.Plugin).Elem().FieldByName("queueOpts")
}

func amount(queue reflect.Value, field string) *api.Resource {
	return unlocked[api.Resource](queue.Elem().FieldByName(field))
}

// unlocked returns a pointer that was reached through private fields. It panics if upstream has changed its type.
func unlocked[T any](pointer reflect.Value) *T {
	return reflect.NewAt(pointer.Type().Elem(), pointer.UnsafePointer()).Interface().(*T)
}

package upstream

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/workload"

	"github.com/rackcast/rackcast/policies/kueue"
)

// server is as much of an API server as Kueue's scheduler calls. Any other call panics on the nil Client.
type server struct {
	client.Client
	lock    sync.Mutex // Evictions are written in parallel.
	records map[string]*record
	// writes are those of this cycle that reserved quota or evicted.
	writes []write
}

// record is a workload on both sides. Its object is replaced and never changed.
type record struct {
	*kueue.Workload
	object *kueueapi.Workload
}

type write struct {
	*record
	before *kueueapi.Workload
}

func (s *server) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.Namespace:
		into.Name = key.Name
	case *kueueapi.Workload:
		s.lock.Lock()
		defer s.lock.Unlock()
		s.records[key.Name].object.DeepCopyInto(into)
	default:
		panic(fmt.Sprintf("Kueue asked for a %T", into))
	}
	return nil
}

// List finds nothing: requests already have their LimitRanges' defaults, and queues are made before what is in them.
func (*server) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list.(type) {
	case *corev1.LimitRangeList, *kueueapi.LocalQueueList, *kueueapi.WorkloadList:
		return nil
	}
	panic(fmt.Sprintf("Kueue asked for a %T", list))
}

func (s *server) Status() client.SubResourceWriter { return statusWriter{server: s} }

type statusWriter struct {
	client.SubResourceWriter
	server *server
}

// Patch applies a status, and answers with the whole object. A write that only says why a workload
// is still pending is dropped: in a cluster it races with the next cycle, and here the cycle wins.
func (w statusWriter) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	applied := object.(*kueueapi.Workload)
	w.server.lock.Lock()
	defer w.server.lock.Unlock()
	r := w.server.records[applied.Name]
	after := *r.object
	if after.Status = applied.Status; workload.HasQuotaReservation(&after) {
		w.server.writes = append(w.server.writes, write{r, r.object})
		r.object = &after
	}
	*applied = after
	return nil
}

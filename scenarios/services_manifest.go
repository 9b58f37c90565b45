package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	kueueconstants "sigs.k8s.io/kueue/pkg/controller/constants"
	volcanoscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/manifests/workloads"
	"github.com/rackcast/rackcast/traces"
)

// listedService is what a manifest says of some replicas.
type listedService struct {
	*workloads.Service
	pods []workloads.Pods
}

// readListedServices gives each service what its manifests say and the scenario does not. Its pods' constraints become a template.
func (l *loader) readListedServices(setup *policies.Setup) {
	for i := range l.file.Services {
		service, path := &l.file.Services[i], fmt.Sprint("services.", i)
		if template := l.readReplicas(path, &service.Replicas, service.Name, setup); template != nil {
			listed := service.Replicas.listed
			service.Name, service.Team = cmp.Or(service.Name, listed.Meta.Name), cmp.Or(service.Team, listed.Meta.Namespace)
			if service.Timeout == nil && listed.Timeout > 0 {
				service.Timeout = &listed.Timeout
			}
			if service.Concurrency == nil && service.LLM == nil && listed.Concurrency > 0 {
				service.Concurrency = &listed.Concurrency
			} else if service.LLM != nil && listed.Concurrency > 0 && listed.Concurrency < service.LLM.Batch {
				l.Addf(path+".llm.batch", "is above the containerConcurrency of %s, which is %d; give that, and the tokens a second that go with it", listed, listed.Concurrency)
			}
			l.constrainReplicas(path, path, service.Name, template)
		}
		if service.Prefill != nil {
			if template := l.readReplicas(path+".prefill", service.Prefill, service.Name+"-prefill", setup); template != nil {
				l.constrainReplicas(path, path+".prefill", service.Name+"-prefill", template)
			}
		}
	}
}

func (l *loader) constrainReplicas(service, path, name string, template *manifests.Template) {
	if l.Has(service + ".priority") {
		template.Spec.PriorityClassName = ""
	}
	if l.Has(service + ".queue") {
		delete(template.Labels, kueueconstants.QueueLabel)
		delete(template.Annotations, volcanoscheduling.QueueNameAnnotationKey)
	}
	made := templateEntry{Name: name, Match: jobMatch{PodTemplate: []string{name}}, listedAt: path + ".manifest"}
	made.set(template)
	l.file.Templates = append(l.file.Templates, made)
}

// readReplicas returns nil if the entry has no manifest, or one with problems. Of several objects, it takes that with the name.
func (l *loader) readReplicas(path string, entry *replicaEntry, name string, setup *policies.Setup) *manifests.Template {
	if entry.Manifest == "" {
		return nil
	}
	objects := slices.DeleteFunc(l.manifests.In(l.resolve(entry.Manifest)), func(d *manifests.Document) bool { return !workloads.IsService(d) })
	var names []string
	for _, d := range objects {
		names = append(names, d.Name)
	}
	if len(objects) == 0 {
		l.Addf(path+".manifest", "%s has no %s", entry.Manifest, workloads.ServiceKinds())
		return nil
	} else if len(objects) > 1 && !slices.Contains(names, name) {
		l.Addf(path+".manifest", "%s has %d objects, of which the service's name picks one: %s", entry.Manifest, len(objects), problem.Unknown("name", name, names))
		return nil
	}
	service, err := workloads.ReadService(l.manifests, objects[max(0, slices.Index(names, name))])
	if l.note(nil, err); err != nil {
		return nil
	}
	pods, template := l.podsOf(service.Workload, workloads.NewSizer(l.catalog, nil), setup)
	if template == nil {
		return nil
	}
	amount := func(field string, given intstr.IntOrString) *replicaAmount {
		read := new(replicaAmount)
		if err := read.UnmarshalText([]byte(given.String())); err != nil {
			l.note(nil, service.Problemf("spec", "%s: %v", field, err))
		}
		return read
	}
	entry.listed = &listedService{service, pods}
	entry.MaxSurge, entry.MaxUnavailable = cmp.Or(entry.MaxSurge, amount("maxSurge", service.Surge)), cmp.Or(entry.MaxUnavailable, amount("maxUnavailable", service.Unavailable))
	if len(service.Notes) > 0 {
		l.remarks = appendNew(l.remarks, fmt.Sprintf("%s: %s.", service, strings.Join(service.Notes, "; ")))
	}
	return template
}

// listedRequest returns what one replica asks for in its manifest, if it has one.
func (v *servicing) listedRequest(entry *replicaEntry) *traces.Request {
	if entry.listed == nil {
		return new(traces.Request)
	}
	request, err := v.sizer().Request(entry.listed.pods)
	if err != nil {
		v.note(nil, entry.listed.Problemf("", "%v", err))
		return new(traces.Request)
	}
	if entry.GPUs != nil || entry.Pods > 0 || entry.CPU > 0 || entry.Memory > 0 { // New totals are shared evenly.
		request.Pods, request.PodSets = podsOf(request), nil
	}
	return request
}

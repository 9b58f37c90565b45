package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
)

// router finds the ways into the ClusterQueues.
type router struct {
	*loader
	byNamespace map[string][]*kueueapi.LocalQueue // Each sorted by name.
	made        map[[2]string]*kueueapi.LocalQueue
	// unmatched says, for each flavor that has been looked at, why no node is of it, or "".
	unmatched map[kueueapi.ResourceFlavorReference]string
}

func (l *loader) route() {
	r := router{l, map[string][]*kueueapi.LocalQueue{}, map[[2]string]*kueueapi.LocalQueue{}, map[kueueapi.ResourceFlavorReference]string{}}
	sortByName(l.locals)
	for _, local := range l.locals {
		r.byNamespace[local.Namespace] = append(r.byNamespace[local.Namespace], local)
	}
	builtIn := len(l.config.Queues) == 0
	if builtIn {
		l.shareEqually()
	}
	for _, submitter := range l.Submitters {
		origin := kueue.Origin{Team: submitter.Team, Queue: submitter.Queue, Label: submitter.Template.Labels[constants.QueueLabel]}
		team := l.Teams[submitter.Team]
		route, found := l.config.Routes[origin]
		switch {
		case found:
		case builtIn:
			route, found = r.direct(team, addressable(team))
		default:
			route, found = r.find(team, cmp.Or(l.Queues[submitter.Queue], origin.Label))
		}
		if found {
			l.config.Routes[origin] = route
			r.checkAdmits(submitter, route)
		}
	}
}

// find returns the route of a team's jobs that name a queue, or "". It reports why there is none.
func (r *router) find(team, name string) (kueue.Route, bool) {
	locals, named := r.byNamespace[team], name != ""
	if _, hasDefault := find(locals, constants.DefaultLocalQueueName); !named && hasDefault {
		name = string(constants.DefaultLocalQueueName)
	} else if !named && len(locals) == 1 {
		name = locals[0].Name
	} else if !named {
		name = team
	}
	if at, found := find(locals, name); found {
		local := locals[at]
		queue, found := find(r.config.Queues, local.Spec.ClusterQueue)
		if !found {
			r.fail(undefined(r.sources[local], "spec.clusterQueue", "ClusterQueue", string(local.Spec.ClusterQueue), namesOf(r.config.Queues)))
		}
		return kueue.Route{Queue: queue, Local: local}, found
	}
	if route, found := r.direct(team, name); found {
		return route, true
	}

	switch queues := namesOf(r.config.Queues); {
	case named:
		r.failInScenario("manifests", "team %.60q has jobs for no LocalQueue in its namespace and no ClusterQueue: %s",
			team, problem.Unknown("queue", name, slices.Concat(namesOf(locals), queues)))
	case len(locals) > 0:
		r.failInScenario("manifests", "team %q has jobs that name no queue, and the LocalQueues %s; name one default, or give the jobs a queue in the trace or in a template's label %s",
			team, english.WordSeries(namesOf(locals), "and"), constants.QueueLabel)
	default:
		r.failInScenario("manifests", "team %.60q has no queue; %s", team, r.queueAdvice(team))
	}
	return kueue.Route{}, false
}

func (r *router) queueAdvice(team string) string {
	advice := "add a LocalQueue to the namespace of that name, or a ClusterQueue of that name, or give its jobs a queue"
	if len(validation.IsDNS1123Label(team)) > 0 {
		advice = "no namespace can have that name, so give its jobs the name of a ClusterQueue as their queue, or rename the team with a transform"
	}
	if nearest := problem.Nearest(team, slices.Concat(slices.Sorted(maps.Keys(r.byNamespace)), namesOf(r.config.Queues))); nearest != "" {
		advice += fmt.Sprintf(" (the manifests have %q)", nearest)
	}
	return advice
}

// direct returns the route by which a team reaches a ClusterQueue with no LocalQueue of the user's.
func (r *router) direct(team, name string) (kueue.Route, bool) {
	queue, found := find(r.config.Queues, name)
	key := [2]string{team, name}
	if found && r.made[key] == nil {
		r.made[key] = &kueueapi.LocalQueue{
			ObjectMeta: metav1.ObjectMeta{Namespace: addressable(team), Name: name},
			Spec:       kueueapi.LocalQueueSpec{ClusterQueue: kueueapi.ClusterQueueReference(name), StopPolicy: new(kueueapi.None)},
		}
	}
	return kueue.Route{Queue: queue, Local: r.made[key]}, found
}

// addressable returns a team's name without the slash by which Kueue parts a namespace from a name. No two teams get the same.
var addressable = strings.NewReplacer("%", "%25", "/", "%2F").Replace

// requested returns the resources for which some of a submitter's jobs need quota, in order.
func (l *loader) requested(submitter policies.Submitter) []corev1.ResourceName {
	requests := manifests.ResourceList(l.Fleet, submitter.Most, submitter.Template.GPUResource)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(requests)), l.excluded)
}

func (l *loader) asksFor(name corev1.ResourceName) bool {
	return slices.ContainsFunc(l.Submitters, func(s policies.Submitter) bool { return slices.Contains(l.requested(s), name) })
}

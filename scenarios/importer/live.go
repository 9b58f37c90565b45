package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/rackcast/rackcast/internal/kubeconfig"
	"github.com/rackcast/rackcast/internal/problem"
)

// Live says how to reach a cluster.
type Live struct {
	// Kubeconfig and Context are kubectl's own if empty.
	Kubeconfig, Context string
	// PageSize is how many objects each request asks for.
	PageSize int
}

// listed are the resources that a live import lists, by API group. It reads nothing else but configMaps.
var listed = []struct {
	group     string
	resources []string
}{
	{"", []string{"nodes", "namespaces", "resourcequotas", "pods"}},
	{"batch", []string{"jobs"}},
	{"scheduling.k8s.io", []string{"priorityclasses"}},
	{"resource.k8s.io", []string{"resourceslices", "resourceclaims", "resourceclaimtemplates"}},
	{kueueGroup, []string{"clusterqueues", "localqueues", "resourceflavors", "cohorts", "topologies", "workloadpriorityclasses", "admissionchecks", "workloads"}},
	{volcanoGroup, []string{"queues", "podgroups"}},
	{volcanoBatchGroup, []string{"jobs"}},
	{"jobset.x-k8s.io", []string{"jobsets"}},
	{"ray.io", []string{"rayclusters"}},
}

// configMaps are where Kueue and Volcano keep their settings when installed as their guides say.
var configMaps = map[string]string{
	kueueGroup:   "/api/v1/namespaces/kueue-system/configmaps/kueue-manager-config",
	volcanoGroup: "/api/v1/namespaces/volcano-system/configmaps/volcano-scheduler-configmap",
}

// readLive sends only GET requests.
func (c *cluster) readLive(ctx context.Context, live *Live) error {
	config, _, err := kubeconfig.Load(live.Kubeconfig, live.Context)
	if errors.Is(err, kubeconfig.ErrNoCluster) {
		return problem.Newf("%v, or give the output of kubectl get", err)
	} else if err != nil {
		return err
	}
	finder, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return problem.Newf("%v", err)
	}
	client := finder.RESTClient()
	var groups metav1.APIGroupList
	if err := client.Get().AbsPath("/apis").Do(ctx).Into(&groups); err != nil {
		return fmt.Errorf("asking the cluster for its APIs: %w", err)
	}

	for _, each := range listed {
		roots := []string{"/api/v1"}
		if each.group != "" {
			roots = nil
			if at := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == each.group }); at >= 0 {
				for _, version := range groups.Groups[at].Versions { // The preferred one is first.
					roots = append(roots, "/apis/"+version.GroupVersion)
				}
			}
		}
		for _, resource := range each.resources {
			if err := c.list(ctx, client, roots, resource, live.PageSize); apierrors.IsForbidden(err) && resource != "pods" {
				c.skip("lists that the account may not read: "+path.Join(each.group, resource), 1)
			} else if err != nil {
				return fmt.Errorf("listing %s: %w", path.Join(each.group, resource), err)
			}
		}
		if address := configMaps[each.group]; address != "" && roots != nil {
			text, err := client.Get().AbsPath(address).DoRaw(ctx)
			if err == nil {
				err = c.add(text, metav1.TypeMeta{})
			}
			if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("reading %s: %w", address, err)
			}
		}
	}
	c.saw(time.Now().Truncate(time.Second))
	return nil
}

// list reads a resource, page by page, from the first version that serves it.
func (c *cluster) list(ctx context.Context, client rest.Interface, roots []string, resource string, pageSize int) error {
	for next := ""; len(roots) > 0; {
		request := client.Get().AbsPath(roots[0], resource).SetHeader("Accept", "application/json").Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		page, err := request.Stream(ctx)
		var status apierrors.APIStatus
		switch {
		case apierrors.IsNotFound(err) && next == "":
			roots = roots[1:]
		case apierrors.IsResourceExpired(err) && errors.As(err, &status) && status.Status().Continue != "" && status.Status().Continue != next:
			next = status.Status().Continue // The snapshot is gone, and this goes on from the same place in the present one.
		case err != nil:
			return err
		default:
			next, err = c.readJSON(ctx, json.NewDecoder(page))
			if err = errors.Join(err, page.Close()); err != nil || next == "" {
				return err
			}
		}
	}
	return nil
}

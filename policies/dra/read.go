// Package dra reads the objects of Kubernetes' dynamic resource allocation, publishes GPUs as NVIDIA's driver does,
// and works out what a pod's claims come to. The scheduler's own allocator chooses the devices in a run.
package dra

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/resource"
	"k8s.io/kubernetes/pkg/apis/resource/install"
	"k8s.io/kubernetes/pkg/apis/resource/validation"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Objects are a scenario's classes, claims and templates of claims.
type Objects struct {
	// Classes includes the driver's own two, unless the manifests have their names.
	Classes []*resourceapi.DeviceClass
	// Slices counts the ResourceSlices, which are not used.
	Slices int
	claims []*Claim
}

// Claim is a ResourceClaim or a ResourceClaimTemplate. One that names no namespace is in every team's.
type Claim struct {
	*manifests.Document
	Spec resourceapi.ResourceClaimSpec
}

// The kinds of claim.
const (
	ClaimKind    = "ResourceClaim"
	templateKind = "ResourceClaimTemplate"
)

var scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	install.Install(s)
	return s
})

// Read returns the objects among some manifests, in any version that Kubernetes serves. Its error is problem.Problems, joined.
func Read(set *manifests.Set) (*Objects, error) {
	o := new(Objects)
	var problems []error
	for _, d := range set.InGroups(resourceapi.GroupName) {
		problems = append(problems, o.read(d))
	}
	for _, kind := range [...]string{wholeType, migType} {
		class := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: kind + ".nvidia.com"}}
		expression := fmt.Sprintf("device.driver == '%s' && device.attributes['%[1]s'].type == '%s'", manifests.Driver, kind)
		if class.Spec.Selectors = []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: expression}}}; o.class(class.Name) == nil {
			o.Classes = append(o.Classes, class)
		}
	}
	return o, manifests.Join(problems)
}

func (o *Objects) class(name string) *resourceapi.DeviceClass {
	if i := slices.IndexFunc(o.Classes, func(class *resourceapi.DeviceClass) bool { return class.Name == name }); i >= 0 {
		return o.Classes[i]
	}
	return nil
}

func (o *Objects) read(d *manifests.Document) error {
	switch d.Kind {
	case "DeviceClass":
		class := new(resourceapi.DeviceClass)
		o.Classes = append(o.Classes, class)
		return decode(d, class, "", validation.ValidateDeviceClass)
	case ClaimKind:
		var claim resourceapi.ResourceClaim
		if err := decode(d, &claim, corev1.NamespaceDefault, validation.ValidateResourceClaim); err != nil {
			return err
		}
		return o.add(&Claim{d, claim.Spec}, "spec.devices.")
	case templateKind:
		var template resourceapi.ResourceClaimTemplate
		if err := decode(d, &template, corev1.NamespaceDefault, validation.ValidateResourceClaimTemplate); err != nil {
			return err
		}
		return o.add(&Claim{d, template.Spec.Spec}, "spec.spec.devices.")
	case "ResourceSlice":
		o.Slices++
		return nil
	}
	return d.Problemf("kind", "%s", problem.Unknown("kind", d.Kind, []string{"DeviceClass", ClaimKind, templateKind, "ResourceSlice"}))
}

// decode does what the API server does with a new object, and gives it as v1.
func decode[Internal resource.DeviceClass | resource.ResourceClaim | resource.ResourceClaimTemplate](
	d *manifests.Document, into runtime.Object, namespace string, validate func(*Internal) field.ErrorList,
) error {
	object, err := scheme().New(d.GroupVersionKind)
	if err != nil {
		return d.Problemf("apiVersion", "%s serves this kind as v1, v1beta2 and v1beta1 of %s", manifests.Release, d.Group)
	}
	if err := d.Decode(object, manifests.Release); err != nil {
		return err
	}
	object.(metav1.Object).SetNamespace(namespace)
	scheme().Default(object)
	internal := new(Internal)
	if err := scheme().Convert(object, internal, nil); err != nil {
		return d.Problemf("", "%v", err)
	}
	if err := d.Problems(validate(internal)).Err(); err != nil {
		return err
	}
	return scheme().Convert(internal, into, nil)
}

func (o *Objects) add(claim *Claim, path string) error {
	const gated = "which is off by default in " + manifests.Release + "; remove it"
	var problems problem.List
	refuse := func(used bool, at, message string) {
		if used {
			problems = append(problems, claim.Problemf(path+at, "%s", message))
		}
	}
	for i, request := range claim.Spec.Devices.Requests {
		at := fmt.Sprint("requests.", i)
		refuse(request.Exactly != nil && request.Exactly.AdminAccess != nil && *request.Exactly.AdminAccess, at, "has adminAccess, which takes no device and is not modelled; remove it")
		for _, way := range manifests.Alternatives(&request) {
			refuse(way.Capacity != nil, at, "asks for part of a device's capacity, "+gated)
			refuse(len(way.Tolerations) > 0, at, "tolerates the taints of devices, a feature "+gated)
		}
	}
	for i, constraint := range claim.Spec.Devices.Constraints {
		refuse(constraint.DistinctAttribute != nil, fmt.Sprint("constraints.", i), "has distinctAttribute, "+gated)
	}
	o.claims = append(o.claims, claim)
	return problems.Err()
}

// Find returns the claim or template that an entry of a pod's resourceClaims names.
func (o *Objects) Find(entry corev1.PodResourceClaim, namespace string) (found *Claim, _ error) {
	kind, name := templateKind, entry.ResourceClaimTemplateName
	if name == nil {
		kind, name = ClaimKind, entry.ResourceClaimName
	}
	var names []string
	var elsewhere *Claim
	for _, claim := range o.claims {
		switch {
		case claim.Kind != kind:
		case claim.Name != *name:
			names = append(names, claim.Name)
		case claim.Namespace == namespace || claim.Namespace == "" && found == nil:
			found = claim
		default:
			elsewhere = claim
		}
	}
	if found == nil && elsewhere != nil {
		return nil, fmt.Errorf("%s is not in the namespace of the team %.60s; put one there, or leave its namespace out to give it to every team", elsewhere, namespace)
	} else if found == nil {
		return nil, fmt.Errorf("%s; or add it to the manifests", problem.Unknown(kind, *name, names))
	}
	return found, nil
}

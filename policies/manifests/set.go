// Package manifests reads users' Kubernetes objects, and presents a fleet and its jobs as Kubernetes would see them.
package manifests

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
)

// Set is a scenario's manifests. The zero value has none.
type Set struct {
	// The core kinds are defaulted, valid and in the order read.
	Namespaces      []*corev1.Namespace
	PriorityClasses []*schedulingv1.PriorityClass
	ResourceQuotas  []*corev1.ResourceQuota
}

package kinds

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/rackcast/rackcast/policies/manifests"
)

// betaNodePool is a NodePool of v1beta1, which the pinned release no longer has a type for.
type betaNodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Metadata v1.ObjectMeta `json:"metadata"`
			Spec     struct {
				Taints        []corev1.Taint                            `json:"taints"`
				StartupTaints []corev1.Taint                            `json:"startupTaints"`
				Requirements  []v1.NodeSelectorRequirementWithMinValues `json:"requirements"`
				NodeClassRef  map[string]string                         `json:"nodeClassRef"`
				Kubelet       json.RawMessage                           `json:"kubelet"`
			} `json:"spec"`
		} `json:"template"`
		Disruption struct {
			v1.Disruption `json:",inline"`
			ExpireAfter   v1.NillableDuration `json:"expireAfter"`
		} `json:"disruption"`
		Limits v1.Limits `json:"limits"`
		Weight *int32    `json:"weight"`
	} `json:"spec"`
}

func readBeta(d *manifests.Document, pool *v1.NodePool) error {
	var beta betaNodePool
	if err := d.Decode(&beta, "Karpenter's v1beta1"); err != nil {
		return err
	}
	template, disruption := &beta.Spec.Template, beta.Spec.Disruption.Disruption
	if template.Spec.Kubelet != nil {
		return d.Problemf("spec.template.spec.kubelet", "is not modelled; give the fleet's pools their max_pods, cpu and memory, and remove it")
	}
	if disruption.ConsolidationPolicy == "WhenUnderutilized" {
		disruption.ConsolidationPolicy = v1.ConsolidationPolicyWhenEmptyOrUnderutilized
	}
	pool.ObjectMeta, pool.Spec = beta.ObjectMeta, v1.NodePoolSpec{
		Template: v1.NodeClaimTemplate{ObjectMeta: template.Metadata, Spec: v1.NodeClaimTemplateSpec{
			Taints: template.Spec.Taints, StartupTaints: template.Spec.StartupTaints, Requirements: template.Spec.Requirements, ExpireAfter: beta.Spec.Disruption.ExpireAfter,
		}},
		Disruption: disruption, Limits: beta.Spec.Limits, Weight: beta.Spec.Weight,
	}
	return nil
}

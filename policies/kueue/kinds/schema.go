package kinds

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/webhooks"

	_ "github.com/rackcast/rackcast/internal/gates" // Before Kueue's packages.
)

// Kueue's defaults and part of its rules are in its CRDs, which its Go packages do not hold.
// This file applies those, and calls the webhooks for the rest.

// The CRDs' limits on lists.
const (
	mostGroups        = 16
	mostInGroup       = 64
	mostChecks        = 64
	mostLevels        = 16
	mostFlavorEntries = 8
)

const checksPath = "spec.admissionChecksStrategy.admissionChecks"

func (c *checker) clusterQueue(queue *kueueapi.ClusterQueue) {
	spec := &queue.Spec
	if spec.CohortName != "" {
		c.reference("spec.cohortName", string(spec.CohortName))
	}
	c.resourceGroups(spec.ResourceGroups)
	c.stopPolicy(&spec.StopPolicy)
	defaultWeight(spec.FairSharing)
	oneOf(c, "spec.queueingStrategy", &spec.QueueingStrategy, kueueapi.BestEffortFIFO, kueueapi.StrictFIFO)

	fungibility := section(&spec.FlavorFungibility)
	oneOf(c, "spec.flavorFungibility.whenCanBorrow", &fungibility.WhenCanBorrow, kueueapi.MayStopSearch, kueueapi.TryNextFlavor)
	oneOf(c, "spec.flavorFungibility.whenCanPreempt", &fungibility.WhenCanPreempt, kueueapi.TryNextFlavor, kueueapi.MayStopSearch)
	if fungibility.Preference != nil {
		oneOf(c, "spec.flavorFungibility.preference", fungibility.Preference, kueueapi.BorrowingOverPreemption, kueueapi.PreemptionOverBorrowing)
	}

	preemption := section(&spec.Preemption)
	oneOf(c, "spec.preemption.reclaimWithinCohort", &preemption.ReclaimWithinCohort,
		kueueapi.PreemptionPolicyNever, kueueapi.PreemptionPolicyLowerPriority, kueueapi.PreemptionPolicyAny)
	oneOf(c, "spec.preemption.withinClusterQueue", &preemption.WithinClusterQueue,
		kueueapi.PreemptionPolicyNever, kueueapi.PreemptionPolicyLowerPriority, kueueapi.PreemptionPolicyLowerOrNewerEqualPriority)
	borrow := &section(&preemption.BorrowWithinCohort).Policy
	oneOf(c, "spec.preemption.borrowWithinCohort.policy", borrow, kueueapi.BorrowWithinCohortPolicyNever, kueueapi.BorrowWithinCohortPolicyLowerPriority)
	if *borrow == kueueapi.BorrowWithinCohortPolicyLowerPriority && preemption.ReclaimWithinCohort == kueueapi.PreemptionPolicyNever {
		c.addf("spec.preemption.borrowWithinCohort.policy", "needs reclaimWithinCohort to be LowerPriority or Any")
	}

	if scope := spec.AdmissionScope; scope != nil {
		c.require("spec.admissionScope.admissionMode")
		oneOf(c, "spec.admissionScope.admissionMode", &scope.AdmissionMode, kueueapi.NoAdmissionFairSharing, kueueapi.UsageBasedAdmissionFairSharing)
		if scope.AdmissionMode == kueueapi.UsageBasedAdmissionFairSharing {
			c.addf("spec.admissionScope.admissionMode", "this version of Rackcast does not model %s, which orders jobs by their LocalQueues' past usage; remove admissionScope",
				scope.AdmissionMode)
		}
	}
	if strategy := spec.AdmissionChecksStrategy; strategy != nil {
		const path = checksPath
		c.count(path, len(strategy.AdmissionChecks), 1, mostChecks)
		for i, rule := range strategy.AdmissionChecks[:min(len(strategy.AdmissionChecks), mostChecks)] {
			c.reference(fmt.Sprint(path, ".", i, ".name"), string(rule.Name))
			if slices.ContainsFunc(strategy.AdmissionChecks[:i], func(other kueueapi.AdmissionCheckStrategyRule) bool { return other.Name == rule.Name }) {
				c.addf(fmt.Sprint(path, ".", i), "repeats an earlier check")
			}
		}
	}
	c.webhook(webhooks.ValidateClusterQueue(queue).ToAggregate())
}

func (c *checker) cohort(cohort *kueueapi.Cohort) {
	if cohort.Spec.ParentName != "" {
		c.reference("spec.parentName", string(cohort.Spec.ParentName))
	}
	c.resourceGroups(cohort.Spec.ResourceGroups)
	defaultWeight(cohort.Spec.FairSharing)
	_, err := new(webhooks.CohortWebhook).ValidateCreate(logr.NewContext(context.Background(), logr.Discard()), cohort)
	c.webhook(err)
}

func (c *checker) resourceGroups(groups []kueueapi.ResourceGroup) {
	c.count("spec.resourceGroups", len(groups), 0, mostGroups)
	for i, group := range groups[:min(len(groups), mostGroups)] {
		path := fmt.Sprint("spec.resourceGroups.", i)
		c.count(path+".coveredResources", len(group.CoveredResources), 1, mostInGroup)
		c.count(path+".flavors", len(group.Flavors), 1, mostInGroup)
		for j, flavor := range group.Flavors[:min(len(group.Flavors), mostInGroup)] {
			path := fmt.Sprint(path, ".flavors.", j)
			c.reference(path+".name", string(flavor.Name))
			if len(flavor.Resources) != len(group.CoveredResources) {
				c.addf(path+".resources", "has %d entries for %d coveredResources; give each its quota, in the same order",
					len(flavor.Resources), len(group.CoveredResources))
			}
			for k := range flavor.Resources[:min(len(flavor.Resources), mostInGroup)] {
				c.quota(fmt.Sprint(path, ".resources.", k, "."), &flavor.Resources[k])
			}
		}
	}
}

func (c *checker) quota(path string, quota *kueueapi.ResourceQuota) {
	c.require(path + "nominalQuota")
	most := float64(math.MaxInt64)
	if quota.Name == corev1.ResourceCPU {
		most /= 1000
	}
	countable := func(name string, amount *resource.Quantity) {
		if amount != nil && amount.AsApproximateFloat64() >= most {
			c.addf(path+name, "is more than Kueue can count in 64 bits")
		}
	}
	countable("nominalQuota", &quota.NominalQuota)
	countable("borrowingLimit", quota.BorrowingLimit)
	countable("lendingLimit", quota.LendingLimit)
}

func (c *checker) stopPolicy(policy **kueueapi.StopPolicy) {
	oneOf(c, "spec.stopPolicy", section(policy), kueueapi.None, kueueapi.Hold, kueueapi.HoldAndDrain)
}

func defaultWeight(sharing *kueueapi.FairSharing) {
	if sharing != nil && sharing.Weight == nil {
		sharing.Weight = new(resource.MustParse("1"))
	}
}

func (c *checker) localQueue(queue *kueueapi.LocalQueue) {
	c.reference("spec.clusterQueue", string(queue.Spec.ClusterQueue))
	c.stopPolicy(&queue.Spec.StopPolicy)
	defaultWeight(queue.Spec.FairSharing)
}

func (c *checker) flavor(flavor *kueueapi.ResourceFlavor) {
	spec := &flavor.Spec
	c.count("spec.nodeLabels", len(spec.NodeLabels), 0, mostFlavorEntries)
	c.count("spec.nodeTaints", len(spec.NodeTaints), 0, mostFlavorEntries)
	c.count("spec.tolerations", len(spec.Tolerations), 0, mostFlavorEntries)
	if spec.TopologyName != nil {
		if c.reference("spec.topologyName", string(*spec.TopologyName)); len(spec.NodeLabels) == 0 {
			c.addf("spec.nodeLabels", "needs at least one label, since the flavor has a topology")
		}
	}
	effect := func(path string, effect corev1.TaintEffect) {
		oneOf(c, path, &effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	}
	for i, taint := range spec.NodeTaints {
		path := fmt.Sprint("spec.nodeTaints.", i, ".effect")
		c.require(path)
		effect(path, taint.Effect)
	}
	for i, toleration := range spec.Tolerations {
		path := fmt.Sprint("spec.tolerations.", i, ".")
		effect(path+"effect", toleration.Effect)
		oneOf(c, path+"operator", &toleration.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
		switch exists := toleration.Operator == corev1.TolerationOpExists; {
		case exists && toleration.Value != "":
			c.addf(path+"value", "cannot go with the operator Exists")
		case !exists && toleration.Key == "":
			c.addf(path+"key", "is required, unless the operator is Exists")
		case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
			c.addf(path+"tolerationSeconds", "needs the effect NoExecute")
		}
	}
	c.webhook(webhooks.ValidateResourceFlavor(flavor).ToAggregate())
}

func (c *checker) topology(topology *kueueapi.Topology) {
	levels := topology.Spec.Levels
	c.count("spec.levels", len(levels), 1, mostLevels)
	for i, level := range levels[:min(len(levels), mostLevels)] {
		path := field.NewPath("spec", "levels").Index(i).Child("nodeLabel")
		c.add(metavalidation.ValidateLabelName(level.NodeLabel, path))
		if slices.Contains(levels[:i], level) {
			c.addf(path.String(), "repeats an earlier level")
		} else if level.NodeLabel == corev1.LabelHostname && i < len(levels)-1 {
			c.addf(path.String(), "%s can only be the last level", corev1.LabelHostname)
		}
	}
}

func (c *checker) priorityClass(*kueueapi.WorkloadPriorityClass) { c.require("value") }

func (c *checker) admissionCheck(check *kueueapi.AdmissionCheck) {
	if c.require("spec.controllerName"); check.Spec.ControllerName == kueueapi.MultiKueueControllerName {
		c.addf("spec.controllerName", noMultiKueue)
	}
}

package fast

// rule is something that decided a head's fate.
type rule int

const (
	borrowingQuota rule = iota
	takingNextFlavor
	admittingPart
	placing
	placingAgain
	passingOver
	reserving
	sticking
)

var ruleNames = [...]string{
	borrowingQuota: "borrow", takingNextFlavor: "next flavor", admittingPart: "partial admission", placing: "topology",
	placingAgain: "topology found again", passingOver: "head passed over", reserving: "quota held for a head", sticking: "sticky head",
}

// count notes the rules by which a head was admitted.
func (e *engine) count(h *head) {
	for rule, fired := range [...]bool{
		borrowingQuota: h.level > 0, takingNextFlavor: h.nextFlavor, admittingPart: h.sets[0].Pods < h.class.sets[0].pods, placing: h.class.placed,
	} {
		if fired {
			e.fired[rule]++
		}
	}
}

// Rules implements policies.RuleCounter.
func (e *engine) Rules() map[string]int {
	rules := map[string]int{}
	for rule, count := range e.fired {
		rules[ruleNames[rule]] = count
	}
	return rules
}

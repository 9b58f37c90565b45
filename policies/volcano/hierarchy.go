package volcano

import (
	"cmp"
	"math"
)

// linkAccounts makes a tree of the accounts, and sets their limits as capacity does with enableHierarchy.
func (b *Books) linkAccounts() {
	named := map[string]*Account{}
	for i := range b.Accounts {
		named[b.Accounts[i].Name] = &b.Accounts[i]
	}
	for i := range b.Accounts {
		a := &b.Accounts[i]
		if parent := named[cmp.Or(a.Spec.Parent, Root)]; parent != nil && a.Name != Root {
			a.parent, parent.children = parent, append(parent.children, a)
		}
	}
	root := named[Root]
	if root == nil {
		return
	}
	for resource := range b.Resources {
		root.limit(resource, math.Inf(+1))
		root.Deserved[resource] = 0
		for _, child := range root.children {
			root.Deserved[resource] += child.Deserved[resource]
		}
	}
}

// limit sets the limits of a queue and its descendants, given the most that its ancestors and their guarantees leave it.
func (a *Account) limit(resource int, most float64) {
	ceiling := min(most, a.capability[resource])
	a.Ceiling[resource], a.MostDeserved[resource] = ceiling, math.Inf(+1)
	a.Deserved[resource] = max(a.stated[resource], a.Guarantee[resource])
	var promised float64
	for _, child := range a.children {
		promised += child.Guarantee[resource]
	}
	for _, child := range a.children {
		child.limit(resource, min(ceiling, max(0, ceiling-promised)+child.Guarantee[resource]))
	}
}

package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/reports/human"
)

// meansInstance reports whether a name is no accelerator's, and is an instance type's or nearly so.
func meansInstance(known *catalog.Catalog, name string) bool {
	var names []string
	for _, instance := range catalog.Instances() {
		names = append(names, instance.Name)
	}
	return len(known.Matching(name)) == 0 && problem.Nearest(name, names) != ""
}

// printInstances prints the instance type that is named, or else all.
func printInstances(command *cobra.Command, names []string, asJSON bool) error {
	if len(names) == 0 && asJSON {
		return printJSON(command, catalog.Instances())
	} else if len(names) == 0 {
		return printText(command, instanceTable(catalog.Instances()))
	}
	instance, err := catalog.LookupInstance(names[0])
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(command, instance)
	}
	return printText(command, instanceEntry(instance))
}

func instanceTable(all []catalog.Instance) string {
	rows, sources := [][]string{{"Name", "Cloud", "GPU", "GPUs", "Cores", "GiB", "On-demand", "Spot"}}, []string{}
	for _, i := range all {
		row := []string{i.Name, i.Cloud, i.GPU, strconv.Itoa(i.GPUs), strconv.Itoa(i.CPU), strconv.Itoa(i.GiB), human.None, human.None}
		for column, terms := range [...]string{"on-demand", "spot"} {
			if price, known := i.Prices[terms]; known {
				row[len(row)-2+column] = human.Fixed(float64(price), 2)
			}
		}
		rows, sources = append(rows, row), append(sources, fmt.Sprintf("  %s, %s: %s\n", i.Cloud, i.Region, i.PriceSource))
	}
	return human.Columns("lllrrrrr", rows) + "\nPrices are list prices in US dollars a node-hour, and go out of date:\n" + strings.Join(slices.Compact(sources), "")
}

func instanceEntry(i catalog.Instance) string {
	var rows facts
	rows.add("Name", i.Name)
	rows.add("Cloud", i.Cloud)
	rows.add("GPUs", fmt.Sprint(i.GPUs, " × ", i.GPU))
	rows.add("Cores", fmt.Sprintf("%d, with %v for pods", i.CPU, i.ForPods.CPU))
	rows.add("Memory", fmt.Sprintf("%dGi, with %v for pods", i.GiB, i.ForPods.Memory))
	rows.add("Source", i.Source)
	for _, terms := range slices.Sorted(maps.Keys(i.Prices)) {
		rows.add("Price", fmt.Sprintf("$%v an hour, %s in %s", i.Prices[terms], terms, i.Region))
	}
	if len(i.Prices) > 0 {
		rows.add("Price source", i.PriceSource)
	}
	for _, key := range slices.Sorted(maps.Keys(i.Labels)) {
		rows.add("Label", key+"="+i.Labels[key])
	}
	return human.Columns("ll", rows)
}

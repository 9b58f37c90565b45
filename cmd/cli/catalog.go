package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
)

func catalogCommand() *cobra.Command {
	var scenario string
	command := &cobra.Command{
		Use:               "catalog [NAME]",
		Short:             "List the known accelerators or instance types, or show one with its sources",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(catalog.Builtin().Names(), cobra.ShellCompDirectiveNoFileComp),
	}
	asJSON := jsonFlag(command)
	command.Flags().StringVar(&scenario, "scenario", "", "include the entries of this scenario file")
	instances := command.Flags().Bool("instances", false, "list the clouds' instance types, with their prices")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		known := catalog.Builtin()
		if scenario != "" {
			if known, err = scenarios.LoadCatalog(scenarios.Source{Path: scenario}); err != nil {
				return err
			}
		}
		if *instances || len(args) > 0 && meansInstance(known, args[0]) {
			return printInstances(command, args, *asJSON)
		}
		if len(args) == 0 && *asJSON {
			return printJSON(command, known.All())
		} else if len(args) == 0 {
			return printText(command, catalogTable(known.All()))
		}
		accelerator, err := known.Lookup(args[0])
		if err != nil {
			return problem.Problem{Message: err.Error()}
		} else if *asJSON {
			return printJSON(command, accelerator)
		}
		return printText(command, catalogEntry(accelerator))
	}
	return command
}

func figure(x *float64) string {
	return human.Optional(x, func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) })
}

func catalogTable(all []catalog.Accelerator) string {
	rows := [][]string{{"Name", "Vendor", "GB", "TFLOPS", "GB/s", "Watts", "MIG", "Per node", "Resource"}}
	for _, a := range all {
		rows = append(rows, []string{
			a.Name, a.Vendor, figure(a.MemoryGB), figure(a.TFLOPS), figure(a.BandwidthGBs), figure(a.TDPWatts),
			human.Optional(a.MIGSlices, strconv.Itoa), human.Optional(a.Host.GPUs, strconv.Itoa), a.Resource,
		})
	}
	return human.Columns("llrrrrrrl", rows) + "\nTFLOPS are dense BF16, or FP16 without it. `rackcast catalog NAME` gives labels and sources.\n" +
		"`rackcast catalog --instances` lists the clouds' instance types.\n"
}

// facts is a list of names and values.
type facts [][]string

func (f *facts) add(name, value string) {
	if value == human.None {
		return
	}
	for _, line := range human.Wrap(value, 76) {
		*f, name = append(*f, []string{name, line}), ""
	}
}

func catalogEntry(a catalog.Accelerator) string {
	var rows facts
	add := rows.add
	add("Name", a.Name)
	add("Also called", strings.Join(a.Aliases, ", "))
	add("Vendor", a.Vendor)
	add("Memory, GB", figure(a.MemoryGB))
	add("Dense TFLOPS", figure(a.TFLOPS))
	add("Memory, GB/s", figure(a.BandwidthGBs))
	add("Power limit, W", figure(a.TDPWatts))
	add("Link", a.Link)
	add("Link, GB/s each way", figure(a.LinkGBs))
	add("MIG slices", human.Optional(a.MIGSlices, strconv.Itoa))
	add("Resource", a.Resource)
	for _, key := range slices.Sorted(maps.Keys(a.Labels)) {
		add("Label", key+"="+a.Labels[key])
	}
	add("Source", a.Source)
	if a.SecondHand {
		add("", "These figures are second-hand: the source compiled them.")
	}
	add("Derived", strings.Join(a.Derived, ", "))
	add("Note", a.Note)
	add("GPUs per node", human.Optional(a.Host.GPUs, strconv.Itoa))
	add("Cores per GPU", figure(a.Host.CPUPerGPU))
	add("GiB per GPU", figure(a.Host.MemoryGiBPerGPU))
	add("Node source", a.Host.Source)
	return human.Columns("ll", rows)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/importer"
	"github.com/rackcast/rackcast/traces"
)

// mostJobsChecked bounds the imports that are loaded again to see that they run. Past it, that would take as long as the import.
const mostJobsChecked = 200_000

func importCommand(table policies.Table) *cobra.Command {
	command := &cobra.Command{Use: "import", Short: "Turn your cluster and its history into a scenario folder"}
	command.AddCommand(importKubernetesCommand(table), importPrometheusCommand(table), importSlurmCommand(table))
	return command
}

// importFlags are those that every source takes.
type importFlags struct {
	output, from, to, timezone string
	anonymize                  bool
	asJSON                     *bool
}

func (f *importFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "rackcast-import", "the folder to write")
	flags.StringVar(&f.from, "from", "", "where the history begins: a date, or a time ago such as 90d")
	flags.StringVar(&f.to, "to", "", "where it ends, likewise")
	flags.StringVar(&f.timezone, "timezone", "UTC", "the zone of days, and of dates that name none")
	flags.BoolVar(&f.anonymize, "anonymize", false, "replace the names of jobs, teams, users, queues, nodes and labels")
	f.asJSON = jsonFlag(command)
}

func (f *importFlags) options() (options importer.Options, err error) {
	if options.Zone, err = scenarios.Zone(f.timezone); err != nil {
		return options, problem.Problem{Field: "--timezone", Message: err.Error()}
	}
	date := func(flag, text string) time.Time {
		at, dated, fault := traces.ParseInstant(text, options.Zone)
		switch {
		case text == "":
		case fault != nil:
			err = problem.Problem{Field: flag, Message: fault.Error()}
		case dated || at.Seconds() >= 1e9:
			return time.UnixMicro(int64(at))
		default:
			return time.Now().Add(-time.Duration(at) * time.Microsecond).Truncate(time.Second)
		}
		return time.Time{}
	}
	options.From, options.To, options.Anonymize = date("--from", f.from), date("--to", f.to), f.anonymize
	return options, err
}

type importSource interface {
	Import(context.Context, importer.Options) (*importer.Import, error)
}

// run imports a source, which may be told of the progress bar.
func (f *importFlags) run(command *cobra.Command, table policies.Table, source func(*progress) importSource) (err error) {
	options, err := f.options()
	if err != nil {
		return err
	}
	draft, err := folder.Begin(f.output)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	if err := draft.Check(importer.ScenarioFile); err != nil {
		return err
	}
	progress := startProgress(command.ErrOrStderr(), "Importing")
	made, err := source(progress).Import(command.Context(), options)
	if err = cmp.Or(command.Context().Err(), err); err == nil {
		err = made.Write(draft)
	}
	if progress.stop(); err != nil {
		return err
	}
	if *f.asJSON {
		err = printJSON(command, made.Report)
	} else {
		err = printText(command, reports.ImportText(&made.Report, f.output))
	}
	if err != nil || made.Jobs > mostJobsChecked {
		return err
	}
	return checkImport(command, table, filepath.Join(f.output, importer.ScenarioFile))
}

// checkImport says what stands between an import and its first run.
func checkImport(command *cobra.Command, table policies.Table, path string) error {
	scenario, err := scenarios.Load(command.Context(), scenarios.Source{Path: path}, table)
	if problem.IsBadInput(err) {
		command.PrintErrln("\nThe folder is written, but the cluster has things that must be edited before it will run:")
		printError(command.ErrOrStderr(), err)
		return errNotMet
	} else if err != nil {
		return err
	}
	var remarks []string
	for _, misfit := range scenario.Misfits() {
		remarks = append(remarks, fmt.Sprintf("%s could never fit the fleet as it is now (first: %s): %s", human.Plural(misfit.Jobs, "job"), misfit.FirstJob, misfit.Reason))
	}
	printRemarks(command, remarks)
	return nil
}

// liveFlags name a cluster.
type liveFlags struct{ importer.Live }

func (f *liveFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.Kubeconfig, "kubeconfig", "", "read from the cluster that this file names")
	command.Flags().StringVar(&f.Context, "context", "", "read from the cluster of this context")
	command.Flags().IntVar(&f.PageSize, "page-size", 500, "how many objects to ask the cluster for at a time")
}

// live returns nil unless a cluster is named or wanted.
func (f *liveFlags) live(wanted bool) *importer.Live {
	if f.PageSize = max(f.PageSize, 1); wanted || f.Kubeconfig != "" || f.Context != "" {
		return &f.Live
	}
	return nil
}

func importKubernetesCommand(table policies.Table) *cobra.Command {
	var flags importFlags
	var cluster liveFlags
	command := &cobra.Command{
		Use:     "kubernetes [DUMP...]",
		Aliases: []string{"k8s", "kube"},
		Short:   "Import from the output of kubectl get, or from a live cluster",
		Long: "Import nodes, queues, priorities and the jobs that the cluster still has, from files or folders of kubectl's JSON or YAML.\n" +
			"With no file, it reads the cluster of kubectl's current context. It only reads, never asks for Secrets, and keeps no environment or command.",
		Example: `  rackcast import kubernetes --context production -o production
  kubectl get nodes,pods,jobs,priorityclasses -A -o json > dump.json && rackcast import kubernetes dump.json`,
		RunE: func(command *cobra.Command, args []string) error {
			return flags.run(command, table, func(*progress) importSource {
				return importer.Kubernetes{Dumps: args, Live: cluster.live(len(args) == 0)}
			})
		},
	}
	flags.register(command)
	cluster.register(command)
	return command
}

func importPrometheusCommand(table policies.Table) *cobra.Command {
	var flags importFlags
	var cluster liveFlags
	var server importer.Prometheus
	command := &cobra.Command{
		Use:   "prometheus URL [DUMP...]",
		Short: "Import the history that kube-state-metrics and DCGM have left in Prometheus",
		Long: "Rebuild jobs and nodes from kube-state-metrics, over the last 30 days unless --from says otherwise, with DCGM's utilization if it is there.\n" +
			"Prometheus has no queues or priorities: add them from dumps, or with --kubeconfig or --context.",
		Example: "  rackcast import prometheus http://localhost:9090 --from 90d --context production",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.run(command, table, func(progress *progress) importSource {
				server.Address, server.Progress = args[0], func(done, total int) {
					if done == 1 {
						progress.count("Asking Prometheus", total)
					}
					progress.step()
				}
				return importer.Kubernetes{Dumps: args[1:], Live: cluster.live(false), Prometheus: &server}
			})
		},
	}
	flags.register(command)
	cluster.register(command)
	command.Flags().StringVar(&server.TokenFile, "token-file", "", "a file that holds a bearer token")
	command.Flags().StringVar(&server.Match, "match", "", `label matchers for every query, such as 'cluster="a"'`)
	command.Flags().DurationVar(&server.Stretch, "stretch", 6*time.Hour, "how much history each query covers")
	command.Flags().DurationVar(&server.Step, "step", time.Minute, "how finely to look for a pod's end; no less than the scrape interval")
	return command
}

func importSlurmCommand(table policies.Table) *cobra.Command {
	var flags importFlags
	var source importer.Slurm
	const advice = "Run these where Slurm's commands work. Only sacct's file is needed; slurm.conf can stand for scontrol's three.\n\n" +
		importer.SlurmCommands + "\nThen: rackcast import slurm sacct.txt nodes.txt partitions.txt config.txt qos.txt accounts.txt\n"
	command := &cobra.Command{
		Use:   "slurm [FILE...]",
		Short: "Import from the output of sacct and scontrol; with no file, print the commands that write it",
		Long:  "Import jobs, nodes and settings from Slurm. Each file is known by what it holds.\n" + strings.TrimSpace(advice),
		RunE: func(command *cobra.Command, args []string) error {
			if source.Files = args; len(args) == 0 {
				return printText(command, advice)
			}
			return flags.run(command, table, func(*progress) importSource { return source })
		},
	}
	flags.register(command)
	command.Flags().StringVar(&source.Cluster, "cluster", "", "the cluster to take, if sacct's output has several")
	command.Flags().StringVar(&source.Fields, "fields", "", "sacct's --format, if its output has no header")
	return command
}

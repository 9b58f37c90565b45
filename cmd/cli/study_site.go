package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/batch"
)

const (
	onLocal, onSlurm, onKubernetes = "local", "slurm", "kubernetes"

	defaultShards = 16
	maxShards     = 10_000
	maxRetries    = 100
)

var sites = []string{onLocal, onSlurm, onKubernetes}

// siteFlags say where a study's runs execute.
type siteFlags struct {
	on             string
	shards         int
	dryRun         bool
	memory, volume string
	resources      batch.Resources
	slurm          batch.Slurm
	kubernetes     batch.Kubernetes
}

// sitesOf has the sites on which each flag means something.
var sitesOf = []struct{ sites, flags []string }{
	{[]string{onLocal}, []string{"shard"}},
	{[]string{onSlurm, onKubernetes}, []string{"shards", "cpus", "memory", "queue", "retries", "dry-run"}},
	{[]string{onSlurm}, []string{"sbatch"}},
	{[]string{onKubernetes}, []string{"image", "volume", "namespace", "kubeconfig", "context"}},
}

func (f *studyFlags) registerShard(command *cobra.Command) {
	command.Flags().StringVar(&f.shard, "shard", "", "run only one share of the study, as in 0/8, into the store; the same command without it then writes the results")
}

func (f *studyFlags) registerSite(command *cobra.Command) {
	s, flags := &f.site, command.Flags()
	flags.StringVar(&s.on, "on", onLocal, "where the runs execute: local, slurm or kubernetes; the last two must share the output folder")
	flags.IntVar(&s.shards, "shards", defaultShards, "with --on, the most array tasks or pods at a time")
	flags.IntVar(&s.resources.CPUs, "cpus", 1, "with --on, the cores of each shard")
	flags.StringVar(&s.memory, "memory", "", "with --on, the memory of each shard, as in 4Gi")
	flags.StringVar(&s.resources.Queue, "queue", "", "with --on, Slurm's partition or Kueue's LocalQueue")
	flags.IntVar(&s.resources.Retries, "retries", 2, "with --on, how often a failed shard is started again")
	flags.BoolVar(&s.dryRun, "dry-run", false, "with --on, stage the inputs and print the script or manifest, but submit nothing")
	flags.StringArrayVar(&s.slurm.Options, "sbatch", nil, "on Slurm, another option of sbatch, as in --sbatch=--time=2:00:00 (may be repeated)")
	flags.StringVar(&s.kubernetes.Image, "image", "", "on Kubernetes, an image with this release of rackcast")
	flags.StringVar(&s.volume, "volume", "", "on Kubernetes, a PersistentVolumeClaim and where it is mounted here, as in studies=/mnt/studies")
	flags.StringVar(&s.kubernetes.Namespace, "namespace", "", "on Kubernetes, the Job's namespace (default: the context's)")
	flags.StringVar(&s.kubernetes.Kubeconfig, "kubeconfig", "", "on Kubernetes, the kubeconfig file (default: as kubectl)")
	flags.StringVar(&s.kubernetes.Context, "context", "", "on Kubernetes, the kubeconfig's context (default: the current one)")
	completeWith(command, "on", sites)
}

// check refuses flags that are out of range, or that would do nothing.
func (s *siteFlags) check(command *cobra.Command) error {
	if command.Flags().Lookup("on") == nil {
		return nil
	}
	var problems problem.List
	if !slices.Contains(sites, s.on) {
		return problem.Problem{Field: "--on", Message: problem.Unknown("site", s.on, sites)}
	}
	for _, group := range sitesOf {
		for _, flag := range group.flags {
			if command.Flags().Changed(flag) && !slices.Contains(group.sites, s.on) {
				problems.Addf("--"+flag, "goes only with --on %s", strings.Join(group.sites, " or --on "))
			}
		}
	}
	within := func(flag string, value, least, most int) {
		if value < least || value > most {
			problems.Addf(flag, "%d is out of range; valid: %d to %d", value, least, most)
		}
	}
	within("--shards", s.shards, 1, maxShards)
	within("--cpus", s.resources.CPUs, 1, maxWorkers)
	within("--retries", s.resources.Retries, 0, maxRetries)
	if command.Flags().Changed("memory") {
		const mebibyte = 1 << 20
		var memory units.Bytes
		if err := memory.UnmarshalText([]byte(s.memory)); err != nil || memory < mebibyte {
			problems.Addf("--memory", "%q is not an amount of memory such as 4Gi", s.memory)
		}
		s.resources.MemoryMiB = (int64(memory) + mebibyte - 1) / mebibyte
	}
	if s.on == onKubernetes {
		if s.kubernetes.Image == "" {
			problems.Addf("--image", "is needed on Kubernetes: an image with this release of rackcast")
		}
		if s.kubernetes.Claim, s.kubernetes.Mount, _ = strings.Cut(s.volume, "="); s.kubernetes.Claim == "" || s.kubernetes.Mount == "" {
			problems.Addf("--volume", "needs a PersistentVolumeClaim and where it is mounted on this machine, as in studies=/mnt/studies")
		}
	}
	return problems.Err()
}

// dispatch has a runner send its rounds to the batch system. It returns nil if there is none.
func (f *studyFlags) dispatch(command *cobra.Command, runner *study.Runner, progress *progress) (*batch.Client, error) {
	s := &f.site
	if s.on != onSlurm && s.on != onKubernetes {
		return nil, nil
	}
	output, err := filepath.Abs(f.dir)
	if err != nil {
		return nil, err
	}
	s.slurm.Resources, s.kubernetes.Resources = s.resources, s.resources
	client := &batch.Client{System: s.slurm, Output: output, Shards: s.shards, Report: func(line string) {
		progress.clear()
		command.PrintErrln(human.Text(line))
	}}
	if s.dryRun {
		client.DryRun = command.OutOrStdout()
	}
	if s.on == onKubernetes {
		client.System = &s.kubernetes
		if s.kubernetes.Mount, err = filepath.Abs(s.kubernetes.Mount); err == nil && !s.dryRun {
			err = s.kubernetes.Connect()
		}
	}
	runner.Dispatch = client.Dispatch
	return client, err
}

// stopShort does a shard or a dry run, and returns study.ErrStopped if that went well.
// It takes no lock on the folder, since neither writes results and shards work side by side.
func (f *studyFlags) stopShort(command *cobra.Command, table policies.Table, work func(*study.Runner) ([]reports.File, error)) (err error) {
	var share study.Share
	if !f.site.dryRun {
		if share.Shard, err = study.ParseShard(f.shard); err != nil {
			return err
		}
	}
	err = f.experiment(command, table, func(runner *study.Runner) error {
		if !f.site.dryRun {
			runner.Dispatch = share.Dispatch
		}
		_, err := work(runner)
		return err
	})
	switch {
	case err == nil:
		command.PrintErrln("There is nothing to submit: every run is in the store.")
	case f.site.dryRun || !errors.Is(err, study.ErrStopped):
		return err
	case *f.asJSON:
		err = printJSON(command, map[string]int{"shard": share.Index, "shards": share.Count, "runs": share.Runs, "total_runs": share.Total})
	default:
		err = printText(command, fmt.Sprintf("Shard %d/%d is done: %s of %s. Without --shard, the same command writes the results.\n",
			share.Index, share.Count, human.Count(share.Runs), human.Plural(share.Total, "run")))
	}
	return cmp.Or(err, study.ErrStopped)
}

// workerCommand is what a batch system runs for each shard.
func workerCommand(table policies.Table) *cobra.Command {
	return &cobra.Command{
		Use: batch.WorkerCommand + " FOLDER JOB SHARD", Hidden: true, Args: cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			shard, err := strconv.Atoi(args[2])
			if err != nil {
				return problem.Newf("%q is not the number of a shard", args[2])
			}
			output, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			flags := studyFlags{dir: output}
			return flags.experiment(command, table, func(runner *study.Runner) error {
				if err := batch.Work(command.Context(), runner, output, args[1], shard); err != nil {
					return err
				}
				return printText(command, fmt.Sprintf("Shard %d is done: %s.\n", shard, human.Plural(runner.Tally().Asked, "run")))
			})
		},
	}
}

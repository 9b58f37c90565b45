package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/traces"
)

const fetchPatience = 10 * time.Minute

func fetchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "fetch [NAME]",
		Short:   "Download a public trace and check its SHA-256, or list those that there are",
		Example: "  rackcast trace fetch thetagpu",
		Args:    cobra.MaximumNArgs(1),
	}
	output := command.Flags().StringP("output", "o", "", "the file to write (default: its published name)")
	mirror := command.Flags().String("mirror", traces.PublicHost, "a server that has the file under the same path")
	force := forceFlag(command)
	rows := [][]string{{"Name", "What", "Licence"}}
	for _, public := range traces.Publics() {
		command.ValidArgs, rows = append(command.ValidArgs, public.Name), append(rows, []string{public.Name, public.About, public.Licence})
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return printText(command, human.Columns("lll", rows))
		}
		public, err := traces.FindPublic(args[0])
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(command.Context(), fetchPatience)
		defer cancel()
		path := cmp.Or(*output, public.FileName())
		if err := writeNew(path, *force, func(w io.Writer) error { return public.Fetch(ctx, *mirror, w) }); err != nil {
			return err
		}
		return printText(command, fmt.Sprintf("%s: %s\nSHA-256: %s, as pinned\nLicence: %s\nCredit:  %s\n", human.Text(path), public.About, public.SHA256, public.Licence, public.Credit))
	}
	return command
}

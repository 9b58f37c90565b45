// Command plugin is all of Rackcast, with one more kube-scheduler plugin built in.
package main

import "github.com/rackcast/rackcast/cmd/cli"

var plugins = []cli.Plugin{{Name: name, New: newKeepWhole}}

func main() { cli.Main(cli.Policies(plugins...)) }

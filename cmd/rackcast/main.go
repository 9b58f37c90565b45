// Command rackcast replays GPU job traces on a modelled fleet and reports where the hours and dollars went.
package main

import "github.com/rackcast/rackcast/cmd/cli"

func main() { cli.Main(cli.Policies()) }

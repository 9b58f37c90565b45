package importer

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
)

// maxHosts is the limit on a fleet's nodes.
const maxHosts = 1_000_000

// stanza is one node's or partition's settings, by their names in lower case.
type stanza struct {
	values map[string]string
	file   string
	line   int
}

func (s *stanza) problemf(key, format string, args ...any) error {
	return problem.Problem{File: s.file, Line: s.line, Field: key, Message: fmt.Sprintf(format, args...)}
}

// get returns the first of some settings that is given.
func (s *stanza) get(keys ...string) string {
	for _, key := range keys {
		if value := s.values[key]; value != "" && value != "(null)" && value != "N/A" {
			return value
		}
	}
	return ""
}

// slurmConfig gathers slurm.conf, and what scontrol and sacctmgr show.
type slurmConfig struct {
	report                      *Report
	nodes, partitions, nodeSets []*stanza
	// general has a stanza of one value for each of the cluster's settings.
	general map[string]*stanza
	// priorities is by QOS.
	priorities map[string]int32
	accounts   []*stanza
	// models has the GPUs that each type of GRES is on the nodes. One type may come in several sizes.
	models map[string][]string
	// includes is whether slurm.conf names other files.
	includes bool
	// partitionSets has the names that each value of partitionsLabel stands for.
	partitionSets [][]string
}

func newSlurmConfig(report *Report) *slurmConfig {
	return &slurmConfig{report: report, general: map[string]*stanza{}, priorities: map[string]int32{}, models: map[string][]string{}}
}

var (
	confLine     = regexp.MustCompile(`(?im)(^|\r)\s*(NodeName|PartitionName|ClusterName|SlurmctldHost|Priority[A-Z]\w+|Scheduler[A-Z]\w+|AccountingStorage\w+)\s*=`)
	managerTable = regexp.MustCompile(`(?i)\A\s*(\w[\w ]*\|)*(Name|Account)\|`)
	confPair     = regexp.MustCompile(`(?:^|\s)([A-Za-z][\w/:]*)=("[^"]*"|\S*)`)
	shownSetting = regexp.MustCompile(`^(\w+)\s+=\s*(.*)$`)
	// proseKeys are those after which scontrol prints free text.
	proseKeys = []string{"reason", "comment", "extra"}
)

// readerOf returns the function that reads a file which starts so, or nil.
func (c *slurmConfig) readerOf(head string) func(path string, text io.Reader) error {
	switch {
	case managerTable.MatchString(head):
		return c.readManager
	case confLine.MatchString(head):
		return c.readConf
	}
	return nil
}

func eachLine(text io.Reader, use func(line string, number int) error) error {
	lines := tabular.Lines(text)
	for number := 1; lines.Scan(); number++ {
		if err := use(strings.ReplaceAll(lines.Text(), "\u00a0", " "), number); err != nil {
			return err
		}
	}
	return lines.Err()
}

// readConf reads slurm.conf, where a stanza is one line, and scontrol's output, where it goes on in indented ones.
func (c *slurmConfig) readConf(path string, text io.Reader) error {
	var open *stanza
	var pending strings.Builder
	lists := map[string]*[]*stanza{"nodename": &c.nodes, "partitionname": &c.partitions, "nodeset": &c.nodeSets}
	defaults := map[string]map[string]string{}
	return eachLine(text, func(line string, number int) error {
		if code, _, _ := strings.Cut(line, "#"); !strings.Contains(code, " OS=") { // A kernel's version has a # in it.
			line = code
		}
		line, continues := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		if pending.WriteString(line); continues {
			return nil
		}
		line = pending.String()
		pending.Reset()
		if setting := shownSetting.FindStringSubmatch(line); setting != nil {
			line = setting[1] + `="` + setting[2] + `"`
		} else if strings.HasPrefix(strings.ToLower(strings.TrimSpace(line)), "include ") {
			c.includes = true
			c.report.skip("Include lines of slurm.conf: name those files too, if they hold nodes, partitions or priorities", 1)
		}
		pairs := confPair.FindAllStringSubmatch(line, -1)
		if len(pairs) == 0 {
			return nil
		}
		kind := strings.ToLower(pairs[0][1])
		if list := lists[kind]; list != nil {
			open = &stanza{map[string]string{}, path, number}
			if maps.Copy(open.values, defaults[kind]); strings.EqualFold(strings.Trim(pairs[0][2], `"`), "DEFAULT") {
				defaults[kind] = open.values
			} else {
				*list = append(*list, open)
			}
		} else if line[0] != ' ' && line[0] != '\t' || kind == "downnodes" {
			open = nil
		}
		for _, pair := range pairs {
			key, value := strings.ToLower(pair[1]), strings.Trim(pair[2], `"`)
			if slices.Contains(proseKeys, key) && pair[2] == value {
				break
			}
			if open != nil {
				open.values[key] = value
			} else {
				c.general[key] = &stanza{map[string]string{key: value}, path, number}
			}
		}
		return nil
	})
}

// readManager reads sacctmgr's QOS or associations.
func (c *slurmConfig) readManager(path string, text io.Reader) error {
	var header []string
	return eachLine(text, func(line string, number int) error {
		cells := strings.Split(line, "|")
		if strings.TrimSpace(line) == "" {
			return nil
		} else if header == nil {
			header = strings.Split(strings.ToLower(strings.ReplaceAll(line, " ", "")), "|")
			return nil
		}
		row := &stanza{map[string]string{}, path, number}
		if len(cells) != len(header) {
			return row.problemf("", "the header has %d fields but this row has %d", len(header), len(cells))
		}
		for i, name := range header {
			row.values[name] = strings.TrimSpace(cells[i])
		}
		if slices.Contains(header, "account") {
			c.accounts = append(c.accounts, row)
			c.report.read("associations", 1)
			return nil
		}
		priority, err := row.number("priority", 0)
		c.priorities[row.get("name")] = int32(min(priority, 1<<31-1))
		c.report.read("QOS", 1)
		return err
	})
}

// number returns a whole number of zero or more, or the fallback if it is not given.
func (s *stanza) number(key string, fallback int64) (int64, error) {
	if s == nil || s.get(key) == "" {
		return fallback, nil
	}
	number, err := strconv.ParseUint(s.get(key), 10, 32)
	if err != nil {
		return 0, s.problemf(key, "%.60q is not a whole number", s.get(key))
	}
	return int64(number), nil
}

var hostRange = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9}))?$`)

// expandHosts writes out a list such as gpu[01-04,07],rack[1-2]n[1-8].
func expandHosts(list string) (hosts []string, _ error) {
	names := []string{""}
	for rest := list + ","; rest != ""; {
		at := strings.IndexAny(rest, "[,")
		if at < 0 || strings.ContainsAny(rest[:at], " =]") {
			return nil, fmt.Errorf("%.100q is not a list of nodes such as gpu[01-04,07]", list)
		}
		text, suffixes := rest[:at], []string{""}
		if rest[at] == '[' {
			ranges, after, _ := strings.Cut(rest[at+1:], "]")
			suffixes, rest = nil, after
			for part := range strings.SplitSeq(ranges, ",") {
				ends := hostRange.FindStringSubmatch(part)
				if ends == nil || after == "" {
					return nil, fmt.Errorf("%.100q is not a list of nodes such as gpu[01-04,07]", list)
				}
				first, _ := strconv.Atoi(ends[1]) // The pattern admits only numbers.
				last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
				if last < first || len(hosts)+len(names)*(len(suffixes)+last-first+1) > maxHosts {
					return nil, fmt.Errorf("%.100q runs backwards, or is over the limit of %d nodes", list, maxHosts)
				}
				for number := first; number <= last; number++ {
					suffixes = append(suffixes, fmt.Sprintf("%0*d", len(ends[1]), number))
				}
			}
		} else {
			rest, at = rest[at+1:], -1
		}
		var longer []string
		for _, name := range names {
			if len(name)+len(text) > 253 {
				return nil, fmt.Errorf("%.100q has a name of over 253 characters", list)
			}
			for _, suffix := range suffixes {
				longer = append(longer, name+text+suffix)
			}
		}
		if names = longer; at < 0 {
			hosts, names = append(hosts, slices.DeleteFunc(names, func(name string) bool { return name == "" })...), []string{""}
		}
	}
	return hosts, nil
}

package traces_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/traces"
)

// fromSacct returns the jobs of some files of sacct's as our own table, and what was said of the rest.
func fromSacct(t testing.TB, log *traces.Sacct, from units.Time, files ...string) (table, account string, _ error) {
	for _, text := range files {
		if err := log.ReadOpen(t.Context(), "sacct.txt", strings.NewReader(text)); err != nil {
			return "", "", err
		}
	}
	history, err := log.History()
	if err != nil {
		return "", "", err
	}
	history.Coverage()
	history.Trim(max(from, history.Beginning()), units.Unknown)
	jobs, err := history.Table()
	if err != nil {
		return "", "", err
	}
	var out bytes.Buffer
	err = traces.Write(&out, tabular.CSV, jobs)
	return out.String(), fmt.Sprint(history.Source.Skipped, history.Source.Changes), err
}

const (
	plainSacct = "JobID|JobName|Submit|Start|End|State|AllocTRES\n7|a|2025-03-03T09:00:00|2025-03-03T09:05:00|2025-03-03T10:05:00|COMPLETED|cpu=8,gres/gpu=2,mem=1G,node=1\n"
	plainJobs  = "id,submit,duration,gpus,pods,cpu,memory,start\n7,2025-03-03T09:00:00Z,3600,2,1,8,1Gi,2025-03-03T09:05:00Z\n"
	sacctTimes = "2025-03-03T09:00:00|2025-03-03T09:05:00|2025-03-03T10:05:00"
)

var sacctSpellings = map[string]string{
	"plain":           plainSacct,
	"Unix time":       strings.Replace(plainSacct, sacctTimes, "1740992400|1740992700|1740996300", 1),
	"a zone":          strings.Replace(plainSacct, sacctTimes, "2025-03-03T10:00:00+0100|2025-03-03T10:05:00+0100|2025-03-03T11:05:00+0100", 1),
	"a space":         strings.ReplaceAll(plainSacct, "03T", "03 "),
	"--parsable":      strings.ReplaceAll(plainSacct, "\n", "|\n"),
	"--delimiter":     strings.ReplaceAll(plainSacct, "|", "|#"),
	"tabs and CRLF":   strings.NewReplacer("|", "\t", "\n", "\r\n").Replace(plainSacct),
	"a spreadsheet":   strings.NewReplacer("|cpu", `,"cpu`, "=1\n", "=1\"\n", "|", ",").Replace(plainSacct),
	"returns alone":   strings.ReplaceAll(plainSacct, "\n", "\r"),
	"a title":         "$ sacct -P\n\n" + plainSacct,
	"a bar in a name": strings.Replace(plainSacct, "|a|", "|a|b||c|", 1),
	"a name of lines": strings.Replace(plainSacct, "|a|", "|a\n\nb|", 1),
	"joined exports":  plainSacct + plainSacct,
	"steps":           plainSacct + "7.0|b|" + sacctTimes + "|COMPLETED|cpu=1\n",
	"typed alone":     "JobID|Submit|Start|End|ReqTRES|AllocTRES\n7|" + sacctTimes + "||cpu=8,gres/gpu:a=1,gres/gpu:b=1,gres/gpumem=9G,mem=1024,node=1\n",
	"GRES of a job":   "JobID|Submit|Start|End|NNodes|NCPUS|ReqMem|AllocGRES\n7|" + sacctTimes + "|1|8|128Mc|7696487:2\n",
	"no End":          "JobIDRaw|Submit|Start|Elapsed|NNodes|NCPUS|ReqMem|ReqGRES\n7|2025-03-03T09:00:00|2025-03-03T09:05:00|01:00:00|1|8|2147483776Mn|gpu:2\n",
}

func TestEverySpellingOfSacctGivesTheSameJob(t *testing.T) {
	for name, text := range sacctSpellings {
		if got, _, err := fromSacct(t, new(traces.Sacct), units.Unknown, text); got != plainJobs {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
	header, row, _ := strings.Cut(plainSacct, "\n")
	if got, _, err := fromSacct(t, &traces.Sacct{Fields: strings.ReplaceAll(header, "|", "%20,")}, units.Unknown, row); got != plainJobs {
		t.Errorf("with no header: %v\n%s", err, got)
	}
}

func TestSlurmsLengthsOfTime(t *testing.T) {
	for text, want := range map[string]string{
		"90": "1h30m", "05:07": "5m7s", "00:15.057": "15.057s", "26:30:01": "1d2h30m1s", "2-03": "2d3h", "2-03:04": "2d3h4m", "365-00:00:09": "365d9s",
		"UNLIMITED": "unknown", "Partition_Limit": "unknown", "INVALID": "unknown", "1:2:3:4": "", "-5": "", "1-": "", "999999999-00": "", "999999999": "", "soon": "",
	} {
		if got, err := traces.ParseSlurmSpan(text, units.Minute); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestSacctsAttemptsAndEdges(t *testing.T) {
	const header = "JobID|Submit|Start|End|ElapsedRaw|TimelimitRaw|State|AllocTRES\n"
	at := func(hour int) string { return fmt.Sprint(1740960000 + 3600*hour) } // From 2025-03-03.
	row := func(id string, submit int, start, end string, hours int, state string) string {
		return fmt.Sprintf("%s|%s|%s|%s|%d|600|%s|gres/gpu=1\n", id, at(submit), start, end, 3600*hours, state)
	}
	march := header + row("1", -9, at(-4), at(2), 6, "COMPLETED") + row("2", -1, at(2), at(3), 1, "FAILED") + row("0", -9, at(-9), at(-8), 1, "COMPLETED") +
		row("3", 1, at(3), at(4), 1, "PREEMPTED") + row("3", 4, at(6), "Unknown", 1, "RUNNING") + row("4_[1-10%2]", 5, "Unknown", "Unknown", 0, "PENDING") +
		row("5", 5, "Unknown", "Unknown", 0, "PENDING")
	april := header + row("3", 4, at(6), at(9), 3, "COMPLETED") + row("5", 5, at(9), "Unknown", 99, "RUNNING") + row("2", 80, at(80), at(81), 1, "COMPLETED") +
		row("6_[1-3]", 5, "None", at(6), 0, "CANCELLED by 1")
	got, account, err := fromSacct(t, new(traces.Sacct), 1740960000*units.Second, march, april)
	if want := `id,submit,duration,gpus,limit,start,underway,unfinished
1,2025-03-03T00:00:00Z,7200,1,21600,2025-03-03T00:00:00Z,true,
2,2025-03-03T00:00:05Z,3600,1,36000,2025-03-03T02:00:00Z,,
3,2025-03-03T01:00:00Z,14400,1,39600,2025-03-03T03:00:00Z,,
5,2025-03-03T05:00:00Z,356400,1,36000,2025-03-03T09:00:00Z,,true
"2#2",2025-03-06T08:00:00Z,3600,1,36000,2025-03-06T08:00:00Z,,
`; got != want {
		t.Errorf("%v\n%s\nwant\n%s", err, got, want)
	}
	for _, want := range []string{"{repeats of other rows 2}", "{further attempts of requeued jobs 1}", "cancelled while waiting 3}", "still waiting 10}", "{ended before the history begins 1}"} {
		if !strings.Contains(account, want) {
			t.Errorf("no %q in %s", want, account)
		}
	}
}

func TestSacctsLocalTimesAcrossAChangeOfClocks(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	got, _, err := fromSacct(t, &traces.Sacct{Zone: berlin}, units.Unknown, "JobID|Submit|Start|End|NCPUS\n1|2025-03-30T01:10:00|2025-03-30T01:30:00|2025-03-30T03:30:00|1\n")
	if !strings.Contains(got, "1,2025-03-30T00:10:00Z,3600,") {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestBadSacctIsRefusedWithItsCause(t *testing.T) {
	for want, text := range map[string]string{
		"sacct.txt:1: sacct has cut these columns":       "JobID    JobName  Partition State ExitCode\n",
		"sacct.txt:1: sacct was not asked for Submit":    "JobID|State|ExitCode\n1|FAILED|0:0\n",
		`sacct.txt:2: start: "Ystday 09:05" is not`:      strings.Replace(plainSacct, "2025-03-03T09:05:00", "Ystday 09:05", 1),
		"may have the day or the month first":            strings.Replace(plainSacct, "2025-03-03T09:05:00", "03/04/2025 09:05", 1),
		`sacct.txt:2: alloctres: "x" is not an amount`:   strings.Replace(plainSacct, "gpu=2", "gpu=x", 1),
		"sacct.txt:3: the header has 7 fields but this":  plainSacct + "8|b|2025-03-03T09",
		"wait of over 100 years":                         strings.Replace(plainSacct, "2025-03-03T09:05:00", "2127-01-01T00:00:00", 1),
		"import one at a time":                           "JobID|Cluster|Submit|Start|End|NCPUS\n1|a|" + sacctTimes + "|1\n1|b|" + sacctTimes + "|1\n",
		"there is no job that started; passed over: 1 s": strings.Replace(plainSacct, "7|", "7.batch|", 1),
		"has no header of sacct's":                       "",
	} {
		if _, _, err := fromSacct(t, new(traces.Sacct), units.Unknown, text); !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}

func readText(t *testing.T, name, text string) (table, format string, _ error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	jobs, source, err := traces.Read(t.Context(), path, traces.Options{})
	if err != nil {
		return "", "", err
	}
	var out bytes.Buffer
	err = traces.Write(&out, tabular.CSV, jobs)
	return out.String(), source.Format, err
}

func TestSacctIsATraceAndOurTableWithItsColumnsIsStillOurs(t *testing.T) {
	if got, format, err := readText(t, "jobs.log", plainSacct); got != plainJobs || format != "sacct" {
		t.Errorf("%s, %v\n%s", format, err, got)
	}
	if _, format, err := readText(t, "jobs.csv", "JobID,submit,start,duration,gpus,NNodes\n1,0,0,60,1,1\n"); format != "rackcast" {
		t.Errorf("%s, %v", format, err)
	}
}

func TestARedrawKeepsTheJobsThatWereUnderwayOnceAndAtTheStart(t *testing.T) {
	records := []traces.Record{{ID: "underway", Request: &traces.Request{Underway: true}}}
	for hour := range 240 {
		records = append(records, traces.Record{ID: fmt.Sprint(hour), Submit: units.Time(hour) * units.Hour, Start: units.Unknown, Request: new(traces.Request)})
	}
	jobs, _ := traces.Make(records, nil)
	for seed := range uint64(30) {
		redrawn := jobs.Redraw(seed)
		for row := range redrawn.Len() {
			if strings.HasPrefix(redrawn.ID(row), "underway") != (row == 0) {
				t.Fatalf("seed %d: row %d is %s", seed, row, redrawn.ID(row))
			}
		}
	}
}

const unevenJobs = "submit,duration,gpus,cpu,pod_sets,pod_template,unfinished,gpu_busy,a.io/b\n0,60,16,194,\"2x(gpus=8,cpu=96,a.io/b=1) 1x(cpu=2)\",mpi,true,0.07,2\n"

func TestPodSetsRoundTripAndMustAddUp(t *testing.T) {
	if got, _, err := readText(t, "jobs.csv", unevenJobs); got != unevenJobs {
		t.Errorf("%v\n%s", err, got)
	}
	for want, change := range map[string][2]string{
		"pod_sets: the pods add up to (gpus=16,cpu=194,a.io/b=2)": {",16,", ",8,"}, "is not a list of pods": {"1x(", "1("}, `"disk" is not gpus`: {"(cpu", "(disk"},
		"is not a share from 0 to 1": {"0.07", "7"},
	} {
		if _, _, err := readText(t, "jobs.csv", strings.Replace(unevenJobs, change[0], change[1], 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
}

// FuzzSacct holds that any text is refused as bad input, or gives a table that reads back as itself.
func FuzzSacct(f *testing.F) {
	for _, text := range sacctSpellings {
		f.Add(text)
	}
	f.Add("JobID|Submit|Eligible|Start|End|Elapsed|Timelimit|State|NNodes|ReqTRES|AllocTRES\n" +
		"1_[1-3:2%1]|1740992400||Unknown|Unknown|0|1-00|PENDING|1-2|gres/gpu:1g.5gb=1|\n2+0|1740992400|1740992500|1740992700|None|1:00|5|RUNNING|2||gres/gpu=3,node=2\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, _, err := fromSacct(t, new(traces.Sacct), units.Unknown, text)
		if err != nil && !problem.IsBadInput(err) {
			t.Fatal(err)
		} else if err == nil {
			if _, _, err := readText(t, "jobs.csv", table); err != nil {
				t.Fatalf("%v\n%s", err, table)
			}
		}
	})
}

func FuzzPodSets(f *testing.F) {
	f.Add("2x(gpus=8,cpu=96,a.io/b=1) 1x(cpu=2)")
	f.Fuzz(func(t *testing.T, sets string) {
		table, _, err := readText(t, "jobs.csv", strings.Replace(unevenJobs, "2x(gpus=8,cpu=96,a.io/b=1) 1x(cpu=2)", sets, 1))
		if err != nil && !problem.IsBadInput(err) {
			t.Fatal(err)
		} else if again, _, fault := readText(t, "jobs.csv", table); err == nil && again != table {
			t.Fatalf("%v\n%s\n%s", fault, table, again)
		}
	})
}

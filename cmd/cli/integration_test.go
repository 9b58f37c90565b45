//go:build integration

package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/internal/servers"
)

// succeeds runs a command line and returns its stdout.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), cli.Policies(), args...)
	if status != 0 {
		t.Fatalf("%q: status %d\n%s%s", args, status, stdout, stderr)
	}
	return stdout
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// rowsOf returns a table's rows by their ids, each with its cells by their columns.
func rowsOf(t *testing.T, path ...string) map[string]map[string]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(textOf(t, path...))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]map[string]string{}
	for _, record := range records[1:] {
		rows[record[0]] = map[string]string{}
		for i, name := range records[0] {
			rows[record[0]][name] = record[i]
		}
	}
	return rows
}

// expectRows checks the cells in want, each written column=value.
func expectRows(t *testing.T, rows map[string]map[string]string, want map[string]string) {
	t.Helper()
	for id, cells := range want {
		for cell := range strings.FieldsSeq(cells) {
			if name, value, _ := strings.Cut(cell, "="); rows[id] == nil || rows[id][name] != value {
				t.Errorf("%s should have %s: %v", id, cell, rows[id])
			}
		}
	}
}

func TestIntegrationOurParquetOpensInPyarrowAndDuckDB(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeeds(t, "run", "--no-report", "--set", "horizon=5d", "-o", dir)
	succeeds(t, "run", "--no-report", "--set", "horizon=5d", "--tables", "csv", "-o", filepath.Join(dir, "csv"))
	for _, name := range []string{"trace.parquet", "csv/trace.csv"} {
		succeeds(t, "trace", "generate", "--set", "jobs=20000", "-o", filepath.Join(dir, name))
	}
	// Each library must find in the Parquet file, cell for cell, what Python's own reader finds in the CSV.
	output := servers.Run(t, "python", "-c", `
import csv, sys, duckdb, pyarrow.parquet
def same(cell, text):
    if cell is None or isinstance(cell, str): return (cell or "") == text
    return text != "" and (str(cell).lower() == text if isinstance(cell, bool) else abs(cell - float(text)) <= 1e-9 * max(1, abs(cell)))
counts = {}
for name in ["jobs", "timeline", "trace"]:
    path = f"{sys.argv[1]}/{name}.parquet"
    header, *want = csv.reader(open(f"{sys.argv[1]}/csv/{name}.csv"))
    arrow, duck = pyarrow.parquet.read_table(path), duckdb.read_parquet(path)
    for columns, rows in [(arrow.column_names, [list(row.values()) for row in arrow.to_pylist()]), (duck.columns, duck.fetchall())]:
        assert columns == header and len(rows) == len(want), (name, columns, len(rows))
        for row, texts in zip(rows, want):
            assert all(map(same, row, texts)), (name, row, texts)
    counts[name] = len(want)
assert pyarrow.parquet.read_metadata(path).metadata[b"rackcast.trace.version"] == b"1"
print(str(counts).replace("'", '"'))`, dir)
	var counts struct{ Jobs, Timeline, Trace int }
	if err := json.Unmarshal([]byte(output), &counts); err != nil || counts.Jobs < 100 || counts.Timeline < 10 || counts.Trace != 20000 {
		t.Errorf("too little was compared: %s", output)
	}
}

func TestIntegrationTheirParquetOpensInOurs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	servers.Run(t, "python", "-c", `
import sys, datetime as dt, decimal, duckdb, pyarrow as pa, pyarrow.parquet as pq
rows, start = range(5000), dt.datetime(2025, 3, 4, 9, tzinfo=dt.timezone.utc)
table = pa.table({
    "id": [f"é{i}" for i in rows], "submit": pa.array([start + dt.timedelta(seconds=i) for i in rows], pa.timestamp("ns", "UTC")),
    "duration": [dt.timedelta(seconds=i + 0.5) for i in rows], "gpus": pa.array([i % 9 for i in rows], pa.int16()),
    "cpu": [decimal.Decimal(i % 7) / 4 for i in rows], "team": pa.array([f"t{i % 3}" for i in rows]).dictionary_encode(),
    "gpu_type": [["H100", "A100"] if i % 2 else None for i in rows]})
for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
    for pages in ["1.0", "2.0"]:
        pq.write_table(table, f"{sys.argv[1]}/pyarrow-{codec}-{pages}.parquet", compression=codec, data_page_version=pages, row_group_size=2000)
for codec in ["snappy", "zstd", "lz4"]:
    for version in ["v1", "v2"]:
        duckdb.from_arrow(table).query("t", f"copy t to '{sys.argv[1]}/duckdb-{codec}-{version}.parquet' (compression {codec}, parquet_version {version})")`, dir)
	want := "id,submit,duration,gpus,cpu,team,gpu_type\n"
	for i := range 5000 {
		want += fmt.Sprintf("é%d,2025-03-04T%02d:%02d:%02dZ,%d.5,%d,%g,t%d,%s\n", i, 9+i/3600, i/60%60, i%60, i, i%9, float64(i%7)/4, i%3, []string{"", "H100|A100"}[i%2])
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	for _, path := range files {
		if got := succeeds(t, "trace", "convert", path); got != want {
			t.Errorf("%s was read as\n%.400s\nand not as\n%.400s", filepath.Base(path), got, want)
		}
	}
	if len(files) != 18 {
		t.Errorf("%d files were written", len(files))
	}
}

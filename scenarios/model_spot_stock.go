package scenarios

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rackcast/rackcast/models/spot"
	"github.com/rackcast/rackcast/models/units"
)

// stockTrace is one of uclasystem/bamboo's traces as far as it has been read. Its rows have no header.
type stockTrace struct {
	stocks []spot.Stock
	up     map[string]bool
	origin time.Time
}

// readStocks returns how many nodes could be had, from time zero on.
func readStocks(path string) ([]spot.Stock, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	if info, err := file.Stat(); err == nil && info.Size() > maxJSONBytes {
		return nil, errors.New("it is over the limit of 256 MiB")
	}
	rows := csv.NewReader(transform.NewReader(io.LimitReader(file, maxJSONBytes), unicode.BOMOverride(transform.Nop)))
	rows.FieldsPerRecord, rows.Comment = -1, '#'
	t := stockTrace{stocks: []spot.Stock{{}}, up: map[string]bool{}}
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(t.stocks) == 1 && t.stocks[0].Nodes == 0:
			return nil, errors.New("it never has a node")
		case errors.Is(err, io.EOF):
			return t.stocks, nil
		case err != nil:
			return nil, err
		}
		if err := t.add(row); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("line %d %w", line, err)
		}
	}
}

func (t *stockTrace) add(row []string) error {
	if strings.TrimSpace(strings.Join(row, "")) == "" {
		return nil
	} else if len(row) != 3 {
		return errors.New("does not have three values with commas between them")
	}
	next, err := t.parse(strings.TrimSpace(row[0]), strings.ToLower(strings.TrimSpace(row[1])), strings.TrimSpace(row[2]))
	last := &t.stocks[len(t.stocks)-1]
	switch {
	case err != nil:
		return err
	case next.At < last.At:
		return errors.New("is earlier than the one before it")
	case next.At > units.MaxSpan:
		return errors.New("is over 100 years from the start")
	case next.At == 0 || next.At == last.At && (next.Nodes < last.Nodes) == (last.Nodes < t.stocks[len(t.stocks)-2].Nodes):
		*last = next // Nodes that come together, or go together, are one change.
	default:
		t.stocks = append(t.stocks, next)
	}
	return nil
}

func (t *stockTrace) parse(first, second, third string) (spot.Stock, error) {
	if second != "add" && second != "remove" {
		at, err := time.Parse(time.DateTime, first+" "+second)
		nodes, countErr := strconv.Atoi(third)
		if err != nil || countErr != nil || nodes < 0 {
			return spot.Stock{}, errors.New("is like neither 60000,add,node1 nor 2021-12-11,11:11:30,55")
		} else if t.origin.IsZero() {
			t.origin = at
		}
		return spot.Stock{At: units.FromSeconds(at.Sub(t.origin).Seconds()), Nodes: nodes}, nil
	}
	milliseconds, err := strconv.ParseFloat(first, 64)
	if valid := err == nil && milliseconds >= 0 && milliseconds < 1e15; !valid {
		return spot.Stock{}, errors.New("does not start with a time in milliseconds")
	} else if t.up[third] == (second == "add") {
		return spot.Stock{}, fmt.Errorf("adds a node that is there, or removes one that is not: %.60q", third)
	}
	if t.up[third] = true; second == "remove" {
		delete(t.up, third)
	}
	return spot.Stock{At: units.FromSeconds(milliseconds / 1000), Nodes: len(t.up)}, nil
}

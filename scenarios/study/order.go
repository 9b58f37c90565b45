package study

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/buildinfo"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim/results"
)

// Order is one shard of a round, for a process elsewhere to run into the store.
type Order struct {
	// Build and Release are buildinfo's, of the program that gave the order.
	Build, Release string
	// Texts has each scenario and built-in manifest once, however many variants share it.
	Texts    []string
	Variants []orderedVariant
	// Runs is in the order in which they start.
	Runs []OrderedRun
}

// OrderedRun is a replicate of one of an order's variants, with its key in the store.
type OrderedRun struct {
	Variant, Replicate int
	Key                string
}

type orderedVariant struct {
	Name, Digest string
	// Source lacks its Text and Manifests, which are here as places in the order's Texts.
	Source    scenarios.Source
	Text      int
	Manifests map[string]int
}

// Orders deals a round's runs into at most so many orders. It also returns the digests, by path, of the files that they read.
// The digest of a folder is empty.
func (r *Runner) Orders(ctx context.Context, round []Run, count int) (orders []*Order, files map[string]string, err error) {
	outlines, err := r.Outline(ctx, variantsOf(round)...)
	if err != nil {
		return nil, nil, err
	}
	build, err := buildinfo.Digest()
	if err != nil {
		return nil, nil, err
	}
	shares := make([][]int, min(count, len(round)))
	for i, shard := range deal(round, len(shares)) {
		shares[shard] = append(shares[shard], i)
	}
	files = map[string]string{}
	for _, share := range shares {
		slices.SortStableFunc(share, func(a, b int) int { return cmp.Compare(round[a].Replicate, round[b].Replicate) })
		order, places := &Order{Build: build, Release: buildinfo.Release()}, map[*Variant]int{}
		for _, i := range share {
			run := round[i]
			if _, met := places[run.Variant]; !met {
				places[run.Variant] = len(order.Variants)
				if err := r.enter(order, run.Variant, files); err != nil {
					return nil, nil, err
				}
			}
			order.Runs = append(order.Runs, OrderedRun{places[run.Variant], run.Replicate, keyIn(build, outlines[i].digest, run.Replicate)})
		}
		orders = append(orders, order)
	}
	return orders, files, nil
}

// enter adds a variant to an order, and what it reads to the files.
func (r *Runner) enter(order *Order, variant *Variant, files map[string]string) error {
	source, err := r.cache.Freeze(variant.Source)
	if err != nil {
		return err
	}
	place := func(text []byte) int {
		at := slices.IndexFunc(order.Texts, func(known string) bool { return known == string(text) })
		if at < 0 {
			at, order.Texts = len(order.Texts), append(order.Texts, string(text))
		}
		return at
	}
	entry := orderedVariant{Name: variant.Name, Digest: r.outlines[variant].digest, Source: source, Text: place(source.Text), Manifests: map[string]int{}}
	for _, name := range slices.Sorted(maps.Keys(source.Manifests)) {
		entry.Manifests[name] = place(source.Manifests[name])
	}
	entry.Source.Text, entry.Source.Manifests = nil, nil
	order.Variants = append(order.Variants, entry)
	for _, path := range r.outlines[variant].files {
		if _, met := files[path]; !met {
			if files[path], err = r.cache.DigestOf(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Fill runs an order into the store. Files with absolute paths are looked for under root.
func (r *Runner) Fill(ctx context.Context, order *Order, root string) error {
	build, err := buildinfo.Digest()
	if err != nil {
		return err
	}
	if release := buildinfo.Release(); build != order.Build && (release == "" || release != order.Release) {
		return problem.Newf("this worker is another build of Rackcast (%s) than the one that started the study (%s); use the same executable, or the same release, for both",
			cmp.Or(release, "unreleased, "+build), cmp.Or(order.Release, "unreleased, "+order.Build))
	}
	texts := make([][]byte, len(order.Texts))
	for i, text := range order.Texts {
		texts[i] = []byte(text)
	}
	variants := make([]*Variant, len(order.Variants))
	for i, entry := range order.Variants {
		source := entry.Source
		source.Root, source.Text, source.Manifests = root, texts[entry.Text], map[string][]byte{}
		for name, text := range entry.Manifests {
			source.Manifests[name] = texts[text]
		}
		variants[i] = &Variant{Name: entry.Name, Source: source}
	}
	outlines, err := r.Outline(ctx, variants...)
	if err != nil {
		return err
	}
	for i, outline := range outlines {
		if outline.digest != order.Variants[i].Digest {
			return fmt.Errorf("%s: %w", variants[i].Name, errChanged)
		}
	}
	runs := make([]Run, len(order.Runs))
	for i, run := range order.Runs {
		runs[i] = Run{variants[run.Variant], run.Replicate}
	}
	r.client = order.Build
	return r.each(ctx, runs, func(int, *results.Summary) {})
}

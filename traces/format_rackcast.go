package traces

import (
	"fmt"
	"strings"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
)

// versionTag marks our Parquet files. A change that would make older programs misread the table raises it.
var versionTag = tabular.Tag{Key: "rackcast.trace.version", Value: "1"}

var ownFormat = format{
	name:     "rackcast",
	required: []string{"submit", "duration", "gpus"},
	optional: []string{
		"id", "pods", "cpu", "memory", "team", "queue", "priority", "limit", "gpu_type", "recorded_on", "mig", "after", "start",
		"pod_sets", "pod_template", "underway", "unfinished", "gpu_busy",
		"node_selector", "tolerations", "class", "user",
	},
	unused: []string{"__index_level_0__"}, // What pandas calls an index in Parquet.
	bind:   bindOwn,

	whyRequired: ", unless columns maps other names to them",
}

func bindOwn(l *loader) func() {
	id, team, queue, after := l.column("id"), l.column("team"), l.column("queue"), l.column("after")
	submit, start, duration := l.column("submit"), l.column("start"), l.column("duration")
	limit, priority := l.column("limit"), l.column("priority")
	requests := newRequestCells(l)
	parseTime := l.parseTime
	return func() {
		job := Job{
			Submit:   required(l, submit, parseTime),
			Duration: required(l, duration, parseSpan),
			Limit:    optional(l, limit, parseSpan, units.Unknown),
			Start:    optional(l, start, parseTime, units.Unknown),
			Priority: optional(l, priority, parsePriority, 0),
			Request:  requests.index(),
		}
		switch {
		case job.Start == units.Unknown:
		case job.Start < job.Submit:
			l.fail("start", "%s is before the submission at %s", l.text(start), l.text(submit))
		case job.Start-job.Submit > units.MaxSpan:
			l.fail("start", "%s is over the limit of 100 years after the submission", l.text(start))
		}
		l.keep(job, optional(l, id, parseName, ""), optional(l, team, parseName, ""), optional(l, queue, parseName, ""),
			strings.Join(optional(l, after, parseWords, nil), " "))
	}
}

// requestCells reads the columns that make up a Request. Most traces repeat a few, so it remembers them by their text.
type requestCells struct {
	*loader
	present, extended []column
	gpus              column
	seen              map[string]int32
	spelling          []byte
	doubtedMemory     bool
}

func newRequestCells(l *loader) *requestCells {
	r := &requestCells{loader: l, gpus: l.column("gpus"), seen: map[string]int32{}}
	for i, name := range l.header {
		switch name {
		case "gpus", "pods", "cpu", "memory", "gpu_type", "recorded_on", "class", "mig", "node_selector", "tolerations":
			r.present = append(r.present, column(i))
		case "pod_sets", "pod_template", "underway", "unfinished", "gpu_busy":
			r.present = append(r.present, column(i))
		default:
			if isExtendedResource(name) {
				r.present, r.extended = append(r.present, column(i)), append(r.extended, column(i))
			}
		}
	}
	return r
}

func (r *requestCells) index() int32 {
	const mostRemembered = 1 << 16
	r.spelling = r.spelling[:0]
	for _, c := range r.present {
		r.spelling = appendSized(r.spelling, r.cells[c])
	}
	index, known := r.seen[string(r.spelling)]
	if !known {
		request := r.parseRequest()
		if index = r.indexRequest(&request, r.gpus); !r.bad && len(r.seen) < mostRemembered {
			r.seen[string(r.spelling)] = index
		}
	}
	return index
}

func (r *requestCells) parseRequest() Request {
	l := r.loader
	request := Request{
		GPUs:         required(l, r.gpus, parseGPUs),
		CPU:          optional(l, l.column("cpu"), parseMilli, 0),
		Memory:       optional(l, l.column("memory"), units.ParseBytes, 0),
		Pods:         optional(l, l.column("pods"), parsePods, 0),
		GPUTypes:     optional(l, l.column("gpu_type"), parseAlternatives, nil),
		RecordedOn:   optional(l, l.column("recorded_on"), parseName, ""),
		Class:        optional(l, l.column("class"), parseName, ""),
		MIG:          optional(l, l.column("mig"), parseName, ""),
		NodeSelector: l.text(l.column("node_selector")),
		Tolerations:  optional(l, l.column("tolerations"), parseWords, nil),
		PodSets:      optional(l, l.column("pod_sets"), parsePodSets, nil),
		PodTemplate:  optional(l, l.column("pod_template"), parseName, ""),
		Underway:     optional(l, l.column("underway"), parseFlag, false),
		Unfinished:   optional(l, l.column("unfinished"), parseFlag, false),
		Busy:         optional(l, l.column("gpu_busy"), parseBusy, 0),
	}
	for _, c := range r.extended {
		if amount := optional(l, c, parseExtended, 0); amount > 0 {
			if request.Extended == nil {
				request.Extended = map[string]int64{}
			}
			request.Extended[l.header[c]] = amount
		}
	}
	if request.Memory > 0 && request.Memory < 4*units.MiB && !r.doubtedMemory {
		r.doubtedMemory = true
		l.remark(fmt.Sprintf("line %d asks for only %d bytes of memory: a bare number is in bytes, so write a unit, as in 64Gi", l.line, request.Memory))
	}
	return request
}

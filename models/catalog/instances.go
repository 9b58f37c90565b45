package catalog

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
	"github.com/rackcast/rackcast/models/units"
)

// The labels of a node that Kubernetes defines.
const (
	InstanceLabel = "node.kubernetes.io/instance-type"
	ZoneLabel     = "topology.kubernetes.io/zone"
	RegionLabel   = "topology.kubernetes.io/region"
)

// Instance is a type of machine that a cloud rents out. Its maps are shared and must not be changed.
type Instance struct {
	Name  string `yaml:"name" json:"name"`
	Cloud string `yaml:"-" json:"cloud"`
	// GPU is an accelerator's name.
	GPU  string `yaml:"-" json:"gpu"`
	GPUs int    `yaml:"gpus" json:"gpus"`
	// CPU and GiB are the whole machine's.
	CPU     int               `yaml:"cpu" json:"cpu"`
	GiB     int               `yaml:"gib" json:"memory_gib"`
	ForPods Allocatable       `yaml:"for_pods" json:"-"`
	Labels  map[string]string `yaml:"labels" json:"labels"`
	Source  string            `yaml:"-" json:"source"`
	// Prices are by the hour in Region, under on-demand, spot, reserved-1y and reserved-3y. Any may be absent.
	Prices      map[string]units.USD `yaml:"prices" json:"prices,omitempty"`
	Region      string               `yaml:"-" json:"price_region"`
	PriceSource string               `yaml:"-" json:"price_source"`
}

// Allocatable is what a node offers. Pods is zero if it is not known.
type Allocatable struct {
	CPU    units.Milli `yaml:"cpu"`
	Memory units.Bytes `yaml:"memory"`
	Pods   int         `yaml:"pods"`
}

//go:embed instances.yaml
var instancesText []byte

var instances = sync.OnceValue(func() (all []Instance) {
	var file struct {
		Clouds []struct {
			Name        string `yaml:"name"`
			Region      string `yaml:"region"`
			Source      string `yaml:"source"`
			PriceSource string `yaml:"price_source"`
			Series      []struct {
				GPU    string            `yaml:"gpu"`
				Labels map[string]string `yaml:"labels"`
				Types  []Instance        `yaml:"types"`
			} `yaml:"series"`
		} `yaml:"clouds"`
	}
	document, err := strictyaml.Decode("instances.yaml", instancesText, nil, &file)
	if err == nil {
		err = document.Err()
	}
	if err != nil {
		panic(fmt.Sprint("the built-in instance types are invalid: ", err))
	}
	for _, cloud := range file.Clouds {
		for _, series := range cloud.Series {
			for _, i := range series.Types {
				i.Cloud, i.GPU, i.Region, i.Source, i.PriceSource = cloud.Name, series.GPU, cloud.Region, cloud.Source, cloud.PriceSource
				if i.ForPods == (Allocatable{}) {
					i.ForPods = Allocatable{CPU: units.Milli(i.CPU) * units.Whole, Memory: units.Bytes(i.GiB) * units.GiB}
				}
				i.label(series.Labels)
				all = append(all, i)
			}
		}
	}
	return all
})

// azureSize splits a name such as Standard_NC24ads_A100_v4 into N, C, ads and 4.
var azureSize = regexp.MustCompile(`^Standard_([A-Z])([A-Z]*)\d+([a-z]*)_.*v(\d+)$`)

// label gives the type's own labels and its series' their cloud's prefixes, with those that follow from its name and size.
func (i *Instance) label(ofSeries map[string]string) {
	short := maps.Clone(ofSeries)
	maps.Copy(short, i.Labels)
	cpu, mib, gpus := strconv.Itoa(i.CPU), strconv.Itoa(i.GiB*1024), strconv.Itoa(i.GPUs)
	i.Labels = map[string]string{InstanceLabel: i.Name, "kubernetes.io/arch": "amd64"}
	var prefixes []string
	switch i.Cloud {
	case "aws":
		prefixes = []string{"karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-"} // The second is EKS Auto Mode's.
		short["family"], short["size"], _ = strings.Cut(i.Name, ".")
		if short["cpu"], short["memory"] = cpu, mib; short["gpu-name"] != "" {
			short["gpu-count"] = gpus
		} else {
			short["accelerator-count"] = gpus
		}
	case "gcp":
		prefixes = []string{"cloud.google.com/"}
		short["machine-family"], _, _ = strings.Cut(i.Name, "-")
	case "azure":
		prefixes = []string{"karpenter.azure.com/sku-"}
		parts := azureSize.FindStringSubmatch(i.Name)
		short["name"], short["family"], short["series"], short["version"] = i.Name, parts[1], parts[1]+parts[2]+parts[3]+"_v"+parts[4], parts[4]
		short["cpu"], short["memory"], short["gpu-count"] = cpu, mib, gpus
	}
	for _, prefix := range prefixes {
		for key, value := range short {
			i.Labels[prefix+key] = value
		}
	}
}

// Instances returns the built-in instance types, by cloud.
func Instances() []Instance { return slices.Clone(instances()) }

// LookupInstance returns the instance type with a name, in any case.
func LookupInstance(name string) (Instance, error) {
	var names []string
	for _, i := range instances() {
		if strings.EqualFold(i.Name, name) {
			return i, nil
		}
		names = append(names, i.Name)
	}
	hint := ""
	if nearest := problem.Nearest(name, names); nearest != "" {
		hint = " did you mean " + nearest + "?"
	}
	return Instance{}, problem.Newf("unknown instance type %.80q;%s `rackcast catalog --instances` lists those built in", name, hint)
}

// zoneSuffix is what us-east-1a, us-central1-a and eastus-1 add to their regions.
var zoneSuffix = map[string]*regexp.Regexp{
	"aws": regexp.MustCompile(`^(.+\d)[a-z]$`), "gcp": regexp.MustCompile(`^(.+)-[a-z]$`), "azure": regexp.MustCompile(`^(.+)-\d$`),
}

// RegionOf returns the region of one of its cloud's zones, or the name as it is if that is no zone's.
func (i *Instance) RegionOf(zone string) string {
	return zoneSuffix[i.Cloud].ReplaceAllString(zone, "$1")
}

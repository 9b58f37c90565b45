package traces

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
)

// PublicHost serves the public traces.
const PublicHost = "https://raw.githubusercontent.com"

// Public is a published file, pinned to a commit.
type Public struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// Path follows the host in its address.
	Path    string `json:"path"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256"`
	Licence string `json:"licence"`
	Credit  string `json:"credit"`
}

// Publics lists the files that can be fetched.
func Publics() []Public {
	const alibaba = "hkust-adsl/kubernetes-scheduler-simulator/8f3d6417353c5083c6d56617f255fadd8dc306bc/data/csv/"
	return []Public{
		{
			"alibaba-2023", "8,152 pods of a shared GPU cluster", alibaba + "openb_pod_list_default.csv",
			575_468, "1ee7ed79c27a3b0861cda8ddba86a004c6aba904caafa329a76ae93ca63834a8", "Apache-2.0", "Alibaba; Weng et al., ATC '23",
		},
		{
			"alibaba-2023-nodes", "that cluster's 1,523 nodes, for fleet's from", alibaba + "openb_node_list_all_node.csv",
			52_287, "5a85c2af79c66a1efff8bbcbda430400aae56d8431370d738480967e1a9c6b15", "Apache-2.0", "Alibaba; Weng et al., ATC '23",
		},
		{
			"philly", "82,247 training jobs of 2017", "pkusys/ElasticFlow/04a0109a6acdd7d89f4cb31b6a6a7a128bee6bb0/pollux/pollux_simulator/traces/philly.csv",
			3_444_496, "ebffb3dd1589bdf4e7bcd74496201c5ded1d557d498ee14f560463f37ec353da", "CC-BY-4.0", "Microsoft; Jeon et al., ATC '19; flattened in ElasticFlow",
		},
		{
			"thetagpu", "22,606 jobs on 24 DGX A100s, with waits", "DIR-LAB/lumos/cbafac8df8890c3236728b68aed30a0ce0806c6b/lumos-site/data/data_thetagpu.csv",
			2_223_991, "311d5970796032a9a80d045bca4efed8466972e08e95aaa5d73451cbba54c2d3",
			"MIT, for this copy; Argonne's own terms are unconfirmed", "Argonne Leadership Computing Facility; converted by DIR-LAB",
		},
	}
}

// FindPublic returns the file with a name.
func FindPublic(name string) (Public, error) {
	var names []string
	for _, p := range Publics() {
		if names = append(names, p.Name); strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	return Public{}, problem.Newf("%s", problem.Unknown("public trace", name, names))
}

// FileName returns the name that it is published under.
func (p Public) FileName() string { return path.Base(p.Path) }

// Fetch copies the file from a host. After an error, what was written must be thrown away.
func (p Public) Fetch(ctx context.Context, host string, to io.Writer) error {
	address := strings.TrimSuffix(host, "/") + "/" + p.Path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return problem.Newf("the mirror must be an address that starts with https:// or http://")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // It was only read.
	if address = request.URL.Redacted(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(response.Body, p.Bytes+1)); err != nil {
		return fmt.Errorf("reading %s: %w", address, err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != p.SHA256 {
		return fmt.Errorf("%s is not the pinned file, whose SHA-256 is %s; nothing was written", address, p.SHA256)
	}
	return nil
}

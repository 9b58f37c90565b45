package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestASettingThatDoesNothingEarnsARemark(t *testing.T) {
	for _, c := range []struct{ settings, idle, working, want string }{
		{"fleet: [{nodes: 1, gpu: H100, mig_strategy: mixed%s}]", "", ", mig: [7x1g.10gb]", "fleet.0.mig_strategy has no effect"},
		{"fleet: [{nodes: 1, gpu: H100, sharing: {rename: true%s}}]", "", ", mps: 2", "fleet.0.sharing.rename has no effect"},
		{"fleet: [{nodes: 1, gpu: H100%s}]\npolicy: {placement: topology}", "", ", domains: {rack: 4}", "no pool has domains"},
		{"fleet: [{nodes: 1, gpu: H100}]\nmodels: {thermal: {cap_w: %s}}", "701", "700", "cap_w has no effect on pool h100: its GPUs draw at most their TDP, 700 W"},
	} {
		for _, value := range []string{c.idle, c.working} {
			s, err := loadModelled(t, fmt.Sprintf(c.settings, value), "submit,duration,gpus\n0,1h,0.1\n")
			if err != nil {
				t.Fatal(err)
			}
			if remarks := strings.Join(s.Inputs.Remarks, "\n"); strings.Contains(remarks, c.want) != (value == c.idle) {
				t.Errorf("%s with %q: %s", c.settings, value, remarks)
			}
		}
	}
}

package manifests

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rackcast/rackcast/internal/problem"
)

const (
	namespaceA = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  labels: {tier: gold}\n"
	classHigh  = "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata:\n  name: high\nvalue: 10\n"
	clean      = namespaceA + "---\n" + classHigh
)

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func expectProblem(t *testing.T, err error, want string) {
	t.Helper()
	if !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("\n got %.600v\nwant %s", err, want)
	}
}

func mustParse(t *testing.T, text string, overrides ...string) *Set {
	t.Helper()
	set, err := Parse(text, overrides...)
	if err != nil {
		t.Fatalf("%v\nin %.300s", err, text)
	}
	return set
}

// enter makes the files in a new working directory.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func inUTF16(text string) string {
	out, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	return string(out)
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	const (
		jsonA    = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "labels": {"tier": "gold"}}}`
		jsonHigh = `{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10}`
	)
	want := mustParse(t, clean)
	expectEqual(t, "labels", want.NamespaceLabels("a"), map[string]string{"tier": "gold", "kubernetes.io/metadata.name": "a"})
	expectEqual(t, "default policy", string(*want.PriorityClasses[0].PreemptionPolicy), "PreemptLowerPriority")
	for form, text := range map[string]string{
		"empty documents": "---\n# Source: chart/templates/a.yaml\n---\n" + clean + "...\n---\n",
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"joined BOMs":     "\ufeff" + namespaceA + "---\n\ufeff" + classHigh,
		"UTF-16":          inUTF16(strings.ReplaceAll(clean, "\n", "\r\n")),
		"List with tabs":  "{\n\t\"apiVersion\": \"v1\",\n\t\"items\": [\n\t\t" + jsonA + ",\n\t\t" + jsonHigh + "\n\t],\n\t\"kind\": \"List\"\n}",
		"array":           "[" + jsonA + "," + jsonHigh + "]",
		"JSON stream":     jsonA + "\n" + jsonHigh + "\n",
		"JSON's escapes":  strings.Replace(jsonA, `"kind"`, `"status": "\ud83d\ude80\\", "kind"`, 1) + strings.Replace(jsonHigh, "/", `\/`, 1),
		"typed list":      "{apiVersion: v1, kind: NamespaceList, items: [{metadata: {name: a, labels: {tier: gold}}}]}\n---\n" + classHigh,
		"empty list":      clean + "---\n{apiVersion: v1, kind: List, items: []}",
		"anchors":         "- {apiVersion: v1, kind: Namespace, status: &l {tier: gold}, metadata: {name: a, labels: {<<: *l}}}\n- " + jsonHigh,
		"kubectl get": namespaceA + `  uid: 6f1c
  resourceVersion: "81"
  creationTimestamp: "2026-01-05T10:00:00Z"
  managedFields:
  - {manager: kubectl, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {".": {}}}}
status: {phase: Active, fromALaterRelease: true}
---
` + classHigh,
	} {
		got, err := Parse(text)
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		got.Namespaces[0].TypeMeta = want.Namespaces[0].TypeMeta // A typed list's items have none.
		expectEqual(t, form, []any{got.Namespaces, got.PriorityClasses}, []any{want.Namespaces, want.PriorityClasses})
	}
}

func TestFolders(t *testing.T) {
	enter(t, map[string]string{
		"c/a.YAML": namespaceA, "c/deep/b.yml": classHigh, "c/README.md": "words", "c/.git/x.yaml": "[", "c/s.yaml": "fleet: []",
		"c/kustomization.yaml": "resources: [a.YAML]", "c/empty.yaml": "# nothing\n", "bare/README.md": "words",
	})
	if err := os.Symlink("..", "c/deep/loop"); err != nil {
		t.Fatal(err)
	}
	set, remarks, err := Read(Input{Paths: []string{"c", "c/deep/b.yml"}, Except: []string{"c/s.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	expectEqual(t, "objects", fmt.Sprint(set.documents), "[Namespace a PriorityClass high]")
	expectEqual(t, "remarks", remarks, []string{
		"c/empty.yaml holds no objects.",
		"c/kustomization.yaml is not applied; if it changes any object, give Rackcast the output of kustomize build or helm template.",
	})
	_, _, err = Read(Input{Paths: []string{"bare"}})
	expectProblem(t, err, "bare: holds no manifests")
}

func TestAConfigurationInAConfigMapKeepsItsLines(t *testing.T) {
	set := mustParse(t, `apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config}
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    fairSharing: {}
`)
	expectEqual(t, "place", set.InGroups("config.kueue.x-k8s.io")[0].Problemf("fairSharing", "here").Error(), "manifests.yaml:8: Configuration: fairSharing: here")
}

func TestBadManifests(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	named := func(name string) string { return strings.Replace(namespaceA, "name: a", "name: "+name, 1) }
	for _, c := range [][2]string{
		{named("{{ .Values.team }}"), "manifests.yaml:4: {{ .Values.team }} is an unrendered template; run helm template"},
		{named(`"{{ .Release.Name }}-a"`), "metadata.name: {{ .Release.Name }} is an unrendered template"},
		{"{{- if .Values.on }}\n" + clean + "{{- end }}\n", "manifests.yaml:1: {{- if .Values.on }} is an unrendered template"},
		{named("${TEAM}"), "${TEAM} is an unrendered template; run envsubst"},
		{clean + "---\n" + namespaceA, "manifests.yaml:13: Namespace a: is also at manifests.yaml:1; keep one"},
		{namespaceA + classHigh, "manifests.yaml:6: a second object starts here; put a line of --- before it"},
		{classHigh + "novelty: 1\n", "manifests.yaml:6: PriorityClass high: novelty: is not a field in Kubernetes v1.35.12"},
		{classHigh + "globalDefalt: true\n", `(did you mean "globalDefault"?)`},
		{strings.Replace(classHigh, "/v1", "/v2", 1), "Kubernetes v1.35.12 serves this kind only as scheduling.k8s.io/v1"},
		{strings.Replace(classHigh, "10", "2000000000", 1), "manifests.yaml:5: PriorityClass high: value: forbidden: maximum allowed value"},
		{classHigh + "globalDefault: true\n---\n" + strings.Replace(classHigh, "high", "low", 1) + "globalDefault: true", "is also true of high"},
		{named("Team_A"), "Namespace Team_A: metadata.name: invalid value"},
		{strings.ReplaceAll(namespaceA, "  ", "\t"), "manifests.yaml:4: is indented with a tab"},
		{"```yaml\n" + clean + "```", "manifests.yaml:1: has a Markdown code fence"},
		{"replicas: 3", "manifests.yaml:1: is not a Kubernetes object"},
		{"{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {nvidia.com/gpu: 8}}]}}",
			"gives 8 nvidia.com/gpu to every container that asks for none"},
		{bomb, "is over the limit of 2000000 values"},
		{strings.Repeat("[", 70) + strings.Repeat("]", 70), "is nested over the limit of 64 levels"},
		{strings.Repeat(" ", maxFileBytes+1), "is over the limit of 16 MiB"},
	} {
		_, err := Parse(c[0])
		expectProblem(t, err, c[1])
	}
}

func TestOverrides(t *testing.T) {
	const quotas = `
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: q.1, namespace: a}, spec: {hard: {cpu: 1}}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: q.1, namespace: b}, spec: {hard: {cpu: 1}}}
`
	set := mustParse(t, clean+"---"+quotas, "manifests.PriorityClass.high.value=7", "manifests.Namespace.a=null", "seed=3",
		"manifests.ResourceQuota.b/q.1.spec.hard.requests.nvidia.com/gpu=16", "manifests.Configuration.fairSharing={}")
	gpus := set.ResourceQuotas[1].Spec.Hard["requests.nvidia.com/gpu"]
	expectEqual(t, "values", []any{set.PriorityClasses[0].Value, len(set.Namespaces), gpus.Value(), len(set.ResourceQuotas[0].Spec.Hard)}, []any{int32(7), 0, int64(16), 1})
	expectEqual(t, "a configuration made for its override", len(set.InGroups("config.kueue.x-k8s.io")), 1)

	for override, want := range map[string]string{
		"manifests.PriorityClass.hihg.value=1":           `unknown PriorityClass "hihg" (did you mean "high"?)`,
		"manifests.PriorityClas.high.value=1":            `(did you mean "PriorityClass"?)`,
		"manifests.PriorityClass.high.valeu=1":           `--set manifests.PriorityClass.high.valeu=1: PriorityClass high: unknown field "valeu"`,
		"manifests.PriorityClass.high.value=x":           `--set manifests.PriorityClass.high.value=x: PriorityClass high: value: "x" is not a whole number`,
		"manifests.PriorityClass.high.metadata.name=low": "can be changed only in its file",
		"manifests.ResourceQuota.q.1.spec.hard.cpu=2":    "2 objects of the kind ResourceQuota have that name; write a/q.1",
	} {
		_, err := Parse(clean+"---"+quotas, override)
		expectProblem(t, err, want)
	}
}

func TestReview(t *testing.T) {
	object := func(version, kind, rest string) string {
		return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: x}, %s}\n", version, kind, rest)
	}
	queue := object("kueue.x-k8s.io/v1beta2", "ClusterQueue", "")
	remarks, err := mustParse(t, clean+object("v1", "Secret", "")+object("v1", "Secret", "")+object("rbac.authorization.k8s.io/v1", "Role", "")+queue).
		Review(nil, map[string]string{"kueue.x-k8s.io": "admission: kueue"})
	expectEqual(t, "review", []any{remarks, err}, []any{[]string{
		"Manifests with no bearing on capacity were skipped: 1 Role and 2 Secret.", "Without admission: kueue, these manifests have no effect: 1 ClusterQueue.",
	}, nil})

	for text, want := range map[string]string{
		object("batch/v1", "Job", ""):                                "Job x: describes pods to run",
		object("kueue.x-k8s.io/v1beta2", "Workload", ""):             "leave it out with --set manifests.Workload=null",
		object("node.k8s.io/v1", "RuntimeClass", ""):                 "does not model runtime classes",
		object("v1", "Node", ""):                                     "name their file in the fleet",
		object("v1", "ConfigMap", `data: {a: "x:\n  timeSlicing:"}`): "the sharing of GPUs that timeSlicing sets up",
		object("kueue.k8s.io/v1beta2", "ClusterQueue", ""):           "(did you mean the group kueue.x-k8s.io?)",
		object("v1", "PriorityClass", ""):                            "(did you mean PriorityClass.scheduling.k8s.io?)",
	} {
		_, err := mustParse(t, text).Review([]string{"kueue.x-k8s.io"}, nil)
		expectProblem(t, err, want)
	}
}

# Every target but browser, validate, test-integration and lint needs only Go.

# DATA is the folder of public traces, FLOOR the source of the floor benchmark and PEER
# a program that runs another simulator: see docs/validation.md and docs/speed.md.
DATA ?= ../shared/data
FLOOR ?= $(wildcard ../shared/spikes/floor/main.go)
PEER ?=

GOLANGCI_LINT ?= golangci-lint

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
# An archive's program is static, and holds no path of the machine that built it.
RELEASE_ENV ?= CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"

.PHONY: build install vendor dist demo test test-integration agree browser validate gate lint bench clean

build:
	go build -o bin/rackcast ./cmd/rackcast

# Into Go's own folder for programs: GOBIN, or else ~/go/bin.
install:
	go install ./cmd/rackcast

# Go then builds from the vendor folder, with no network. Run it again after go.mod changes.
vendor:
	go mod vendor

dist:
	$(RELEASE_ENV) go run ./internal/dist -o "$(DIST)" $(PLATFORMS)

demo: build
	bin/rackcast run

test:
	go test ./...

# The differential tests, on many more random scenarios than `make test` draws.
SCENARIOS ?= 5000
agree:
	RACKCAST_SCENARIOS=$(SCENARIOS) go test -count=1 -timeout 0 -v -run '^TestEnginesAgree$$' ./policies/... ./scenarios/karpentertest | grep -Ev '^ *(=== |--- PASS)' | tee /dev/stderr | { ! grep -q FAIL; }

# Needs git, etcd, kube-apiserver, kube-controller-manager, Slurm, munge, prometheus, promtool, and a python with pyarrow and duckdb: .ci/run installs them.
test-integration:
	go test -count=1 -timeout 20m -tags integration -run '^TestIntegration' ./cmd/...

browser:
	go test -count=1 -tags browser -run '^TestBrowser' ./reports/...

validate:
	RACKCAST_DATA="$(abspath $(DATA))" go test -count=1 -tags realdata -run '^TestRealData' ./cmd/... ./policies/... ./scenarios/... ./traces/...

# Holds the examples' scheduling to the committed baselines. After a change that is meant, run it with UPDATE=1.
gate: build
	@status=0; for example in $(basename $(notdir $(wildcard .ci/baselines/*.json))); do \
		bin/rackcast gate --example $$example --baseline .ci/baselines/$$example.json -o bin/gate/$$example $(if $(UPDATE),--update) || status=1; \
	done; exit $$status

lint:
	$(GOLANGCI_LINT) run ./...
	go vet -tags browser,realdata,integration ./...

bench: build
	$(if $(FLOOR),go build -o bin/floor $(FLOOR))
	go run ./internal/bench $(if $(FLOOR),-floor bin/floor) $(if $(PEER),-peer $(PEER)) -only '$(ONLY)'

clean:
	rm -rf bin dist

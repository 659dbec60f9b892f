SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help

IMG ?= millrace:dev
VERSION ?= 0.1.0
CONTAINER_TOOL ?= docker
KUBECTL ?= kubectl
# The CLI's platforms, and the image's.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64

# The last release, which test-upgrade starts from.
RELEASED_COMMIT := a2551f8
# How test-upgrade builds an image and gets it to the cluster, and that image's name without a tag.
E2E_BUILD ?= hack/build-image.sh
E2E_REPOSITORY ?= docker.io/library/millrace

# The web view's libraries. After changing a version, run `make web-libraries`.
PREACT_VERSION := 11.3.0
HTM_VERSION := 3.1.1

BIN := $(CURDIR)/bin
HELM ?= bin/helm
LDFLAGS := -X github.com/millrace-dev/millrace/internal/cli.version=$(VERSION)
GENERATED := api internal/protocol/wire config charts docs/reference/api.md

# The tests of buckets start these servers, and are left out unless each is in bin/ or on the PATH.
BUCKET_SERVERS := seaweedfs/bin/weed minio/bin/minio fake-gcs-server azurite/bin/azurite-blob
MISSING_SERVERS := $(strip $(foreach server,$(BUCKET_SERVERS),$(if $(or $(wildcard bin/$(server)),$(shell command -v $(notdir $(server)))),,$(notdir $(server)))))
# disable_grpc_modules leaves out the service mesh client that Google's library has for its gRPC interface.
TAGS := disable_grpc_modules
TEST_TAGS := $(TAGS) $(if $(MISSING_SERVERS),,buckets)
# The tests against DuckDB are left out too where there is none.
export MILLRACE_DUCKDB ?= $(wildcard $(BIN)/duckdb/bin/duckdb)
# So are those of the health checks for Argo CD, without Lua.
export MILLRACE_LUA ?= $(wildcard $(BIN)/lua/bin/lua)

# The packages whose tests start servers and mostly wait for them, slowest first.
# cmd is here only because its packages have the same names as some in internal.
SUITES := ./test/behaviour ./test/faults ./internal/operator ./internal/operator/term ./cmd/...
# The packages with no goroutines, which the race detector would only slow down.
PURE := ./test/simulation ./test/docs ./api/... ./pkg/... ./internal/control/... ./config ./hack/... \
	./internal/cli/jobfile ./internal/cli/mapjob ./internal/data/formats ./internal/data/shuffle
# Libraries that only encode and decode, and in which the race detector would spend much of the suites' time.
# -l keeps them from inlining package sync, whose ordering the detector would then miss.
CODECS := encoding/json encoding/base64 sigs.k8s.io/json/... go.yaml.in/... \
	crypto/internal/fips140/edwards25519/... crypto/internal/fips140/mlkem
# The pointer checks that come with -race are kept for this module only.
RACE := -race -gcflags=all=-d=checkptr=0 -gcflags=./...=-d=checkptr=1 $(CODECS:%=-gcflags='%=-race=false -l')
# -count=1: the suites build the runner themselves, which Go's test cache cannot see.
# -vet=off: `make lint` runs go vet.
# -o: Go links a test again on every run unless its binary is kept. A group cannot have two packages of one name.
# The kustomize tag leaves out Go plugins, which would make every binary with the CLI in it slow to link.
# GOGC saves CPU time in the tests and in their API servers.
# GORACE stops each process from sleeping a second at exit, and from mapping new pages for every large buffer.
GO_TEST = GOGC=300 GORACE='atexit_sleep_ms=0 clear_shadow_mmap_threshold=67108864' \
	go test -vet=off -count=1 -timeout 20m -o bin/$@/ -ldflags=-s -tags 'kustomize_disable_go_plugin_support $(TEST_TAGS)'

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

##@ Try it

.PHONY: build
build: ## Build the CLI as bin/millrace.
	go build -tags $(TAGS) -ldflags '$(LDFLAGS)' -o bin/millrace ./cmd/millrace

.PHONY: demo
demo: build ## Count the words of Go's source on this machine, with no cluster.
	bin/millrace run --local --claim "go=$$(go env GOROOT)/src" examples/demo.yaml

.PHONY: demo-stream
demo-stream: build ## Keep running totals of files as they arrive, on this machine, until Ctrl-C.
	go build -o bin/demostream ./hack/demostream
	bin/demostream bin/millrace examples/demo-stream.yaml

##@ Develop

.PHONY: generate
generate: bin/controller-gen bin/buf bin/protoc-gen-go bin/protoc-gen-go-grpc ## Generate the deep copies and the protocol's code.
	bin/buf generate
	bin/controller-gen object paths=./api/...

.PHONY: manifests
manifests: bin/controller-gen ## Generate the CRDs, the manager's roles, the Helm chart and the API reference.
	bin/controller-gen crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:artifacts:config=config/crd/bases
	go run ./hack/crdtrim config/crd/bases/*.yaml
	bin/controller-gen rbac:roleName=millrace-manager paths='{./controllers/...,./internal/...}' output:rbac:artifacts:config=config/rbac
	go run ./hack/render chart millrace:dev charts/millrace
	go run ./hack/reference docs/reference/api.md

# The folder is not called vendor, which Go leaves out of a module's zip.
.PHONY: web-libraries
web-libraries: ## Fetch the web view's copies of Preact and htm again, with npm.
	hack/web-libraries.sh internal/cli/web/assets/lib $(PREACT_VERSION) $(HTM_VERSION)

.PHONY: verify
verify: $(HELM) ## Check that generated files are current and that the chart installs what config/ does.
	go mod tidy -diff
	hack/unchanged.sh '$(MAKE) generate manifests' $(GENERATED)
	$(HELM) lint --strict charts/millrace
	HELM=$(abspath $(HELM)) go test -count=1 -tags helm ./hack/render

.PHONY: lint-workflow
lint-workflow: bin/actionlint ## Check the GitHub workflow, and the shell commands in it.
	bin/actionlint/bin/actionlint -shellcheck bin/actionlint/bin/shellcheck

.PHONY: lint
lint: bin/golangci-lint ## Run the linters.
	bin/golangci-lint run
	bin/golangci-lint run --build-tags e2e ./test/...

# The three groups run side by side, since the suites mostly wait while the others compute.
.PHONY: test test-suites test-units test-pure
test: ## Run the unit tests, the simulation, and the suites on local clusters.
	$(if $(MISSING_SERVERS),@echo 'Leaving out the tests of buckets: they need $(MISSING_SERVERS) (make bucket-servers).')
	@$(MAKE) --no-print-directory --jobs --keep-going test-suites test-units test-pure

test-suites:
	@$(GO_TEST) $(RACE) -p 4 $(SUITES)

test-units:
	@$(GO_TEST) $(RACE) $(filter-out $(shell go list -find $(SUITES) $(PURE)),$(shell go list -find ./...))

test-pure:
	@$(GO_TEST) $(PURE)

.PHONY: test-ui
test-ui: ## Test the web view in headless Chromium. UI_SCREENSHOTS names a folder for pictures of it.
	go test -tags ui -count=1 ./test/ui

.PHONY: test-buckets
test-buckets: bucket-servers ## Run the conformance suite on volumes and each object store, and interrupt publishing at every step in all.
	go test -tags '$(TAGS) buckets' -count=1 -timeout 30m ./internal/data -every-step

.PHONY: test-nfs
test-nfs: bin/nfs ## Test reading, writing and checkpoints on two NFS clients of one server, in user-mode Linux.
	go test -vet=off -c -o bin/$@/ ./internal/data
	NFS_TOOLS=$(BIN)/nfs hack/with-nfs.sh bin/$@/data.test -test.run NFS -test.v -test.timeout 5m

.PHONY: test-oldest
test-oldest: bin/kubernetes-1.30 $(HELM) ## Offer every manifest and task pod to the API server of the oldest supported Kubernetes.
	KUBEBUILDER_ASSETS=$(abspath $<)/bin HELM=$(abspath $(HELM)) go test -count=1 -tags oldest ./test/oldest ./config

##@ Test on a cluster

.PHONY: test-e2e
test-e2e: ## Run the end-to-end suite on the cluster of E2E_KUBECONFIG, where Millrace is installed.
	go test -tags 'e2e $(TEST_TAGS)' -count=1 -timeout 30m ./test/behaviour $(E2E_FLAGS)

.PHONY: test-ui-e2e
test-ui-e2e: ## Watch a job on that cluster in headless Chromium, while the operator's leader changes.
	go test -tags 'ui e2e $(TEST_TAGS)' -count=1 -timeout 15m ./test/ui -run OnKubelets $(E2E_FLAGS)

.PHONY: test-kind
test-kind: bin/kind docker-build ## Run the end-to-end suite on a new kind cluster.
	KIND=$(BIN)/kind IMG=$(IMG) hack/with-kind.sh $(MAKE) test-e2e

.PHONY: test-dist
test-dist: dist ## Install what dist builds on the cluster of E2E_KUBECONFIG, where Millrace is not installed, and run a job.
	HELM=$(HELM) hack/try-dist.sh $(VERSION)

.PHONY: test-upgrade
test-upgrade: ## Upgrade from the last release under Jobs, on the cluster of E2E_KUBECONFIG, where Millrace is not installed.
	RELEASED_COMMIT=$(RELEASED_COMMIT) E2E_BUILD='$(E2E_BUILD)' E2E_REPOSITORY=$(E2E_REPOSITORY) \
		go test -tags e2e -count=1 -timeout 45m -v ./test/upgrade $(E2E_FLAGS)

.PHONY: test-chaos
test-chaos: ## Run jobs on the cluster of E2E_KUBECONFIG while its nodes and the operator fail.
	go test -tags e2e -count=1 -timeout 90m -v ./test/chaos -skip TestSoak $(E2E_FLAGS)

.PHONY: test-soak
test-soak: ## Run an hour of Jobs and a Stream there under random faults, and check that nothing builds up.
	go test -tags e2e -count=1 -timeout 0 -v ./test/chaos -run TestSoak $(E2E_FLAGS)

.PHONY: bench
bench: ## Time whole jobs beside their floors on the cluster of E2E_KUBECONFIG.
	go test -tags 'e2e $(TAGS)' -count=1 -timeout 90m -v ./test/bench $(E2E_FLAGS)

.PHONY: bench-scale
bench-scale: ## Measure the scheduler alone, and the operator under a million tasks and many jobs.
	go test -p 1 -run '^$$' -bench . -benchtime 1x -timeout 20m ./internal/control/scheduler ./test/scale

##@ Install

.PHONY: docker-build
docker-build: ## Build the image IMG, which holds the manager, the store and the runner.
	$(CONTAINER_TOOL) build -t $(IMG) .

.PHONY: docker-push
docker-push: ## Build the image IMG for IMAGE_PLATFORMS, and push it.
	docker buildx build --platform $(IMAGE_PLATFORMS) --push -t $(IMG) .

.PHONY: deploy
deploy: ## Install IMG on kubectl's current cluster, and wait until it is up.
	go run ./hack/render install $(IMG) | $(KUBECTL) apply -f -
	$(KUBECTL) -n millrace-system rollout status deployment/millrace-manager --timeout=5m
	$(KUBECTL) -n millrace-system rollout status daemonset/millrace-store --timeout=10m

# Streams and Jobs go first, while the operator can still clean up after them and remove their finalizer.
.PHONY: undeploy
undeploy: ## Delete every Stream and Job, and then Millrace, from kubectl's current cluster.
	for kind in streams.millrace.dev jobs.millrace.dev; do \
		installed=$$($(KUBECTL) get crd $$kind --ignore-not-found -o name); \
		[[ -z $$installed ]] || $(KUBECTL) delete $$kind --all --all-namespaces --timeout=10m; \
	done
	go run ./hack/render install $(IMG) | $(KUBECTL) delete --ignore-not-found -f -

.PHONY: dist
dist: $(HELM) ## Build install.yaml and the chart for IMG, and the CLI's archives, in dist/.
	rm -rf dist && mkdir dist
	go run ./hack/render install $(IMG) >dist/install.yaml
	go run ./hack/render chart $(IMG) dist/millrace
	$(HELM) package dist/millrace --version $(VERSION) --app-version $(VERSION) --destination dist
	rm -r dist/millrace
	ln -s millrace dist/kubectl-millrace
	for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -tags $(TAGS) -ldflags '-s -w $(LDFLAGS)' -o dist/millrace ./cmd/millrace; \
		tar -C dist -czf dist/millrace-$(VERSION)-$${platform/\//-}.tar.gz millrace kubectl-millrace \
			-C $(CURDIR)/internal/cli/web/assets/lib preact.LICENSE htm.LICENSE; \
	done
	rm -f dist/millrace dist/kubectl-millrace

# Tools are pinned here, which keeps their dependencies out of go.mod. After changing a version, delete the program.
bin/buf: TOOL := github.com/bufbuild/buf/cmd/buf@v1.75.0
bin/controller-gen: TOOL := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
bin/golangci-lint: TOOL := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
bin/fake-gcs-server: TOOL := github.com/fsouza/fake-gcs-server@v1.56.1
bin/helm: TOOL := helm.sh/helm/v4/cmd/helm@v4.3.2
bin/kind: TOOL := sigs.k8s.io/kind@v0.33.0
bin/protoc-gen-go: TOOL := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
bin/protoc-gen-go-grpc: TOOL := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

bin/buf bin/controller-gen bin/fake-gcs-server bin/golangci-lint bin/helm bin/kind bin/protoc-gen-go bin/protoc-gen-go-grpc:
	GOBIN=$(BIN) go install $(TOOL)

bin/actionlint:
	micromamba create --quiet --yes --prefix $(BIN)/actionlint --override-channels --channel conda-forge actionlint=1.7.12 shellcheck

bin/kubernetes-1.30:
	micromamba create --quiet --yes --prefix $(BIN)/kubernetes-1.30 --override-channels --channel conda-forge kubernetes-server=1.30 etcd

bin/lua:
	micromamba create --quiet --yes --prefix $(BIN)/lua --override-channels --channel conda-forge lua=5.1

# Debian's packages are only unpacked, since installing them would start an NFS server on this machine.
bin/nfs:
	mkdir -p $@.part && cd $@.part && apt-get download -qq user-mode-linux nfs-kernel-server busybox-static libtirpc3 libwrap0
	for package in $@.part/*.deb; do dpkg --extract $$package $@.part && rm $$package; done
	mv $@.part $@

bin/duckdb:
	micromamba create --quiet --yes --prefix $(BIN)/duckdb --override-channels --channel conda-forge duckdb-cli=1.5.1

.PHONY: bucket-servers
bucket-servers: bin/seaweedfs bin/minio bin/fake-gcs-server bin/azurite

bin/azurite:
	micromamba create --quiet --yes --prefix $(BIN)/azurite --override-channels --channel conda-forge nodejs=22
	PATH=$(BIN)/azurite/bin:$$PATH npm install --silent --global --prefix $(BIN)/azurite --ignore-scripts azurite@3.37.0 || { rm -r $@; exit 1; }

bin/minio:
	micromamba create --quiet --yes --prefix $(BIN)/minio --override-channels --channel conda-forge minio-server

bin/seaweedfs:
	micromamba create --quiet --yes --prefix $(BIN)/seaweedfs --override-channels --channel conda-forge seaweedfs

# Karpenter takes minutes to compile in each build mode, so there are two: this
# one, and the race detector's.
export CGO_ENABLED := 0
GO_TEST := hack/with-tools go test -count=1 -timeout=40m
ARCHS := amd64 arm64
# The end-to-end tests that "make long" runs, and "make e2e" does not.
LONG := ^Test(Helm|NoMachine|AFleet|PodsGet)

.PHONY: help demo lab lab-down test lint unit e2e long soak simulate bench conformance tools image dist bin/lab
.NOTPARALLEL:

help: ## List the targets.
	@awk -F ':.*## ' 'NF == 2 { printf "%-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: bin/lab ## Take three hosts through their life in a lab, and remove it.
	@bin/lab demo

lab: bin/lab lab-down ## Start a new lab and leave it running, for .lab/run.
	@bin/lab up

lab-down: ## Remove that lab.
	@if [ -e .lab/down ]; then "$$(readlink .lab/down)"; fi
	@rm -rf .lab

test: lint unit e2e ## Run every check, and all tests but the long ones.

# The linter caches findings with their paths, so another checkout's fail once that is gone.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: tools ## Check generated files, the CLI's build for macOS, and all code.
	hack/check-generated
	hack/check-cli
	go vet -tags=conformance ./...
	hack/with-tools golangci-lint run ./...

# The slowest packages are named first, so that none is left to run alone at the end.
unit: tools ## Run all but the end-to-end tests, under the race detector.
	CGO_ENABLED=1 $(GO_TEST) -race ./internal/controller ./internal/runner $$(go list ./... | grep -v /test/)

e2e: tools ## Run the end-to-end tests, which drive the programs as they are shipped.
	$(GO_TEST) -skip='$(LONG)' $$(go list ./test/... | grep -v -e /test/profiles -e /test/examples)

long: tools ## Run the shipped profiles on real hosts, the examples, and the longest end-to-end tests.
	$(GO_TEST) ./test/profiles ./test/examples
	$(GO_TEST) -run='$(LONG)' ./test/e2e

soak: tools ## Put a simulated pool through 10,000 faults. Takes FAULTS and SEED.
	$(GO_TEST) -timeout=0 -v ./test/faults -faults=$(or $(FAULTS),10000) -seed=$(or $(SEED),1)

simulate: ## Put the controller's plan through 1,000,000 faults in a model. Takes FAULTS and SEED.
	go test -count=1 -timeout=0 -v ./test/simulation -faults=$(or $(FAULTS),1000000) -seed=$(or $(SEED),1)

bench: tools ## Measure speed and size, and write dist/bench.json. Takes BENCH, a pattern.
	@hack/packages bench
	$(GO_TEST) -timeout=0 -v -bench='$(or $(BENCH),.)' -benchtime=1x ./test/bench

conformance: tools ## Run Karpenter's own regression specs against labs.
	$(GO_TEST) -timeout=2h -v -parallel=6 -tags=conformance ./test/conformance

tools: ## Fetch what the tests need, and print where the programs are.
	@hack/packages test
	@go run ./hack/tools

image: ## Build the controller's image into dist/. Takes VERSION and ARCHS.
	@go run ./hack/dist -image -version '$(VERSION)' -archs '$(ARCHS)'

dist: ## Build the CLI's archives, the image, the charts and their checksums.
	@go run ./hack/dist -version '$(VERSION)' -archs '$(ARCHS)'

bin/lab:
	@hack/packages lab
	@echo "compiling (the first time takes minutes)"
	@go build -buildvcs=false -o $@ ./hack/lab

# Each target installs what it lacks into .tools/. docs/developing.md explains them.

HOST := scripts/with-rust host
GUEST := scripts/with-rust guest
IN_GUESTS := --manifest-path guests/Cargo.toml
KUBEGRAFT := target/debug/kubegraft

# Each of these folders is a module. The fixtures are not shipped.
PROJECTS := $(wildcard guests/modules/* guests/examples/* tests/fixtures/test-*)
MODULES := $(notdir $(PROJECTS))
SHIPPED := $(filter-out test-%,$(MODULES))
PYTHON_MODULES := $(notdir $(patsubst %/src/module.py,%,$(wildcard $(PROJECTS:%=%/src/module.py))))

# The end-to-end tests mostly wait for other processes, so more run at once than there may be cores.
THREADS ?= 4

ifdef SHARED
export KUBEGRAFT_SHARED := $(abspath $(SHARED))
SELECTION := --include-ignored --skip soak:: --skip packaging::
else
SELECTION := --skip upstream::
endif

# cargo uses every core already, and its lock would only queue parallel jobs.
.NOTPARALLEL:
.PHONY: help tools pod-tools python-tools packaging host modules $(MODULES:%=module-%) demo test soak lint fuzz
.PHONY: scenarios
.PHONY: contenders bench crds dist image docs deny versions version-oldest version-newest test-tools

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-11s %s\n", $$1, $$2 }'

tools: ## Install etcd, Kubernetes' servers and kubectl
	@scripts/tools cluster

pod-tools:
	@scripts/tools bubblewrap valkey

demo soak: pod-tools

test-tools: pod-tools
	@scripts/with-go true
	@scripts/tools registry helm lua prometheus
	@scripts/venv aerospike-client arango-client

python-tools:
	@scripts/venv python

$(PYTHON_MODULES:%=module-%) lint dist: python-tools

host: ## Build target/debug/kubegraft
	$(HOST) cargo build

modules: $(MODULES:%=module-%) ## Build target/modules/*.wasm; module-NAME builds one

$(MODULES:%=module-%): module-%: host
	@XDG_CACHE_HOME=$(CURDIR)/target/tmp $(GUEST) $(KUBEGRAFT) build $(filter %/$*,$(PROJECTS)) -o target/modules/$*.wasm

demo: tools $(addprefix module-,app canary local-volume-discovery test-app-v2 valkey) ## Show it at work
	$(HOST) cargo run --example demo

test: tools test-tools modules ## Run the tests; ONLY=TEXT picks some by name
	$(GUEST) cargo test $(IN_GUESTS) --workspace --no-fail-fast -- $(SELECTION) $(ONLY)
	scripts/with-go go -C guests/sdk/go test -run '$(ONLY)' ./...
	$(HOST) cargo test --no-fail-fast -- --test-threads $(THREADS) $(SELECTION) $(ONLY)
ifndef SHARED
	@echo "NOT RUN: the tests named upstream::*, which need the originals' files (make test SHARED=DIR)"
endif

scenarios: tools $(SHIPPED:%=module-%) ## Run every scenario in memory, and then on a real API server
	scripts/scenarios $(KUBEGRAFT) target/modules

versions: version-oldest version-newest ## Run the end-to-end tests on the oldest and the newest Kubernetes

version-oldest: CLUSTER := cluster-oldest
version-newest: CLUSTER := cluster
version-oldest version-newest: tools test-tools modules
	@KUBEGRAFT_TOOLS= scripts/tools $(CLUSTER)
	@.tools/$(CLUSTER)/bin/kube-apiserver --version
	KUBEGRAFT_TOOLS=$(CURDIR)/.tools/$(CLUSTER)/bin \
	  $(HOST) cargo test --test e2e -- --test-threads $(THREADS) $(SELECTION) $(ONLY)

soak: tools modules ## Run the long tests: every kill point, swaps from release 1, and memory over time
	$(HOST) cargo test --no-fail-fast --test e2e -- --ignored soak::

packaging: tools module-app ## Test cargo install from git and from cargo package, and the SDKs as git dependencies
	$(HOST) scripts/install-packaged
	$(HOST) cargo test --test e2e -- --ignored packaging::

lint: ## Check the formatting of all code, and run each language's linter
	$(HOST) cargo fmt --all --check
	$(GUEST) cargo fmt $(IN_GUESTS) --all --check
	$(HOST) cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	$(GUEST) cargo clippy $(IN_GUESTS) --locked --workspace --all-targets -- -D warnings
	@# As a release, this shares its build scripts and macros with `make modules`.
	$(GUEST) cargo clippy $(IN_GUESTS) --locked --workspace --release --target wasm32-unknown-unknown -- -D warnings
	scripts/lint-python
	scripts/with-go scripts/lint-go
	@scripts/tools shellcheck
	.tools/shellcheck/bin/shellcheck $$(grep -rlE '^#!.*(/| )(ba)?sh$$' scripts .ci tests/bench/scenarios)

fuzz: ## Fuzz each parser; SECONDS=60
	$(HOST) scripts/fuzz $(or $(SECONDS),60)

contenders: python-tools host ## Lint and build the operators that the benchmark compares kubegraft with
	@scripts/venv kopf
	.tools/python/bin/mypy --strict --cache-dir target/python-lint/kopf --python-executable .tools/kopf/bin/python tests/bench/kopf
	scripts/with-go go -C tests/bench/go build -o $(CURDIR)/target/bench/controller-runtime ./cmd
	$(KUBEGRAFT) build tests/bench/go -o target/bench/app-go.wasm
	$(GUEST) $(KUBEGRAFT) build tests/bench/worker -o target/bench/worker.wasm
	scripts/with-go go -C tests/bench/go build -o $(CURDIR)/target/bench/webhook ./webhook
	$(HOST) cargo build --locked --package bench-native --examples --profile contender

bench: tools $(SHIPPED:%=module-%) module-test-poller module-test-reviewer contenders ## Write docs/performance.md; ARGS=--help lists the choices
	@scripts/tools bubblewrap valkey
ifndef BINARY
	@# Valgrind and perf need the symbols, which take no memory in a running host.
	$(HOST) cargo build --release --locked --config profile.release.package.kubegraft.strip=false
endif
	scripts/with-go go -C tests/bench/etcd build -o $(CURDIR)/target/bench/tools/etcd go.etcd.io/etcd/server/v3
	KUBEGRAFT_TOOLS=$${KUBEGRAFT_TOOLS:-$(CURDIR)/target/bench/tools} \
	  $(HOST) cargo run --example bench -- $(BINARY:%=--kubegraft %) $(ARGS)

crds: $(SHIPPED:%=module-%) ## Generate crds/ from the Rust types
	scripts/crds $(KUBEGRAFT) $(SHIPPED:%=target/modules/%.wasm)

dist: ## Build dist/kubegraft and dist/modules/*.wasm for release
	$(HOST) cargo build --release --locked
	rm -rf dist
	mkdir -p dist
	cp target/release/kubegraft dist/
	@for project in $(filter guests/%,$(PROJECTS)); do \
	  $(GUEST) dist/kubegraft build $$project -o dist/modules/$${project##*/}.wasm || exit; \
	done

image: dist ## Assemble dist/image.tar from dist/kubegraft, with no daemon
	scripts/image dist/kubegraft dist/image.tar

docs: ## Generate docs/reference/cli.md and docs/reference/policymodule.md from the Rust types
	KUBEGRAFT_WRITE_DOCS=1 $(HOST) cargo test --bins reference::

deny: ## Check the dependencies; CHECKS="licenses bans sources" leaves out the advisories
	@scripts/tools deny
	$(HOST) .tools/deny/bin/cargo-deny --locked check $(CHECKS)
	$(HOST) .tools/deny/bin/cargo-deny --locked $(IN_GUESTS) check --config deny.toml $(CHECKS)

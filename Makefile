# A wrapper around meson. Each target first installs its missing dependencies with scripts/setup.

PREFIX ?= /usr/local
NODES ?= 1000
FUZZ_SECONDS ?= 600
SOAK_MINUTES ?= 30
WORKERS ?= 5
VERSION := $(shell sed -n "s/^  version: '\(.*\)',/\1/p" meson.build)
IMAGE ?= localhost/extendeddaemonset:$(VERSION)
BASE ?= debian:bookworm-slim
BUILDER ?= $(firstword $(shell command -v docker; command -v podman) buildah)

PACKAGE = extendeddaemonset-$(VERSION)-linux-$(shell uname -m)
PYTHON = PYTHONPATH=tests /usr/bin/python3
RELEASE_OPTIONS = -Doptimization=2 -Ddebug=false -Db_lto=true -Dwerror=false -Dc_link_args=-Wl,-z,relro,-z,now \
	-Dc_args='-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection'
SANITIZER_OPTIONS = -Dtests=true -Db_sanitize=address,undefined -Db_lundef=false

# $(call compile,BUILD_DIRECTORY,MESON_OPTIONS)
compile = test -f $(1)/build.ninja || meson setup $(1) $(2) && ninja -C $(1)

.PHONY: build test test-nodes lint demo bench fuzz soak install dist image clean
.NOTPARALLEL:

build:
	@scripts/setup build
	@$(call compile,build,$(RELEASE_OPTIONS))

test: build
	@scripts/setup test
	@$(call compile,build-dev,$(SANITIZER_OPTIONS))
	G_SLICE=always-malloc UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 meson test -C build-dev --verbose -t 10
	$(PYTHON) -m pytest -n $(WORKERS) $(E2E)

test-nodes: build
	@tests/nodes/check-machine
	@scripts/setup nodes
	tests/nodes/run $(E2E)

lint:
	@scripts/setup build lint
	@$(call compile,build-dev,$(SANITIZER_OPTIONS))
	@scripts/lint

demo: build
	@scripts/setup cluster
	@$(PYTHON) -m demo $(if $(filter-out 0,$(KEEP)),--keep)

bench: build
	@scripts/setup bench
	@$(call compile,build-bench,$(RELEASE_OPTIONS) -Dtests=true)
	$(PYTHON) tests/benchmark/bench_lifecycle.py --nodes $(NODES) native eds=build/eds-controller:config/crd
	$(PYTHON) tests/benchmark/bench_scalability.py --nodes $(NODES) build/eds-controller config/crd
	$(PYTHON) tests/benchmark/bench_plan.py --nodes $(NODES) build/kubectl-eds
	$(PYTHON) tests/benchmark/bench_plugin.py --nodes $(NODES) build
	meson test -C build-bench --benchmark --verbose -t 0

fuzz:
	@scripts/setup build fuzz
	@test -f build-fuzz/build.ninja || CC=clang meson setup build-fuzz $(SANITIZER_OPTIONS) -Doptimization=1 \
		-Dwerror=false -Dc_args=-fsanitize=fuzzer-no-link
	@ninja -C build-fuzz fuzzers
	@$(PYTHON) -m fuzz build-fuzz $(FUZZ_SECONDS) $(FUZZ)

soak: build
	@scripts/setup cluster
	@$(PYTHON) -m soak --nodes $(NODES) --minutes $(SOAK_MINUTES) build/eds-controller

install: build
	install -D -s -t "$(DESTDIR)$(PREFIX)/bin" build/eds-controller build/kubectl-eds build/check-eds
	install -t "$(DESTDIR)$(PREFIX)/bin" cli/kubectl_complete-eds
	install -d "$(DESTDIR)$(PREFIX)/share/extendeddaemonset"
	cp -RL config docs "$(DESTDIR)$(PREFIX)/share/extendeddaemonset"

dist: build
	rm -rf dist/$(PACKAGE)
	$(MAKE) --assume-old=build install DESTDIR= PREFIX=dist/$(PACKAGE)
	tar -C dist --owner=0 --group=0 --remove-files -czf dist/$(PACKAGE).tar.gz $(PACKAGE)

image:
	$(if $(filter buildah,$(BUILDER)),@scripts/setup image)
	$(BUILDER) build --build-arg BASE=$(BASE) --tag $(IMAGE) .

clean:
	rm -rf build build-dev build-bench build-fuzz dist .mypy_cache .pytest_cache .ruff_cache

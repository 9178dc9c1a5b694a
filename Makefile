# A front for Meson. docs/building.md describes each target.
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600
PYTHON = /usr/bin/python3 -B
MAKEFLAGS += --no-print-directory

.PHONY: all configure demo test bench lint install coverage fuzz abi clean
.NOTPARALLEL:

all: configure
	@ninja -C build

# Only the group `build` is needed: without one of the others a part is left out or a test skips.
configure: build/optional-packages
	@scripts/packages --try $(PACKAGES)
	@scripts/packages build
	@scripts/configure build -Dbuildtype=release -Dlibrary_lto=true \
		--prefix=$(abspath $(PREFIX)) --libdir=lib $(OPTIONS)

# Tried once, so that a machine which cannot have them is not asked at each build.
build/optional-packages: scripts/packages.txt
	@scripts/packages --try build optional
	@mkdir -p build && touch $@

viewer/node_modules: $(wildcard viewer/package-lock.json)
	@scripts/packages --try viewer
	@npm ci --prefix viewer --silent --no-audit --no-fund || echo "The viewer's tools are missing."

demo: PACKAGES = demo
demo: all
	@tar --zstd --no-same-owner -xf examples/pair.tar.zst -C build
	@tar --zstd --no-same-owner -xf examples/shop.tar.zst -C build
	build/weft report build/pair
	@echo
	build/weft slow build/shop

test: PACKAGES = test mpi viewer
test: all viewer/node_modules
	@scripts/test

bench: PACKAGES = bench mpi viewer
bench: all viewer/node_modules
	@$(PYTHON) bench/run.py $(if $(TRACE),--trace "$(TRACE)") $(CASES)

lint: PACKAGES = lint test mpi
lint: configure viewer/node_modules
	@scripts/lint

install: all
	@meson install -C build --no-rebuild --quiet

coverage: viewer/node_modules
	@scripts/packages build optional test mpi coverage
	@scripts/coverage

fuzz:
	@scripts/packages build optional test clang
	@scripts/fuzz $(FUZZ_SECONDS) $(TARGETS)

abi:
	@scripts/packages build abi
	@scripts/abi --refresh

clean:
	rm -rf build

# Each target does its own set-up, in .venv/ and build/. It needs Python 3.11 or later, and a C++20
# compiler. ARGS goes to the command, as in: make test ARGS='-k norm'

PYTHON ?= python3
ARGS ?=
BESIDE ?=

BIN := .venv/bin
EDITABLE := build/editable
export PATH := $(CURDIR)/$(BIN):$(PATH)

SOURCE_FOLDERS := bench blas_ext kernels tests tools
sources = $(sort $(foreach type,$1,$(shell find $(SOURCE_FOLDERS) -name '*.$(type)')))
LLVM = $(dir $(shell $(BIN)/python tools/toolchain.py icpx))compiler
TIDY = xargs -P 2 -I FILE $(LLVM)/clang-tidy --quiet FILE -- -std=c++20 -Ikernels

.PHONY: demo test bench lint check-cuda check-intel-gpu check-wheel check-packages sanitize check-faults
.PHONY: check-compilers check-arm check-free-threading package wheel

demo: package
	$(BIN)/python -m bench.demo $(ARGS)

test: package .venv/test.installed
	$(BIN)/pytest $(ARGS)

# With BESIDE=COMMIT, that commit's build is timed too.
bench: package .venv/bench.installed
	for module in bench $(if $(ARGS),,bench.calls bench.scan bench.jobs); do \
		$(BIN)/python -m $$module $(ARGS) $(if $(BESIDE),--beside $(BESIDE)) || exit; \
	done

lint: .venv/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(call sources,pyx pxi pxd)
	$(BIN)/python tools/layers.py
	$(BIN)/mypy
	$(LLVM)/clang-format --dry-run --Werror $(call sources,cpp hpp cu)
	grep -L '#include <sycl/' $(call sources,cpp) | $(TIDY) -DBX_TARGET=avx2 -mavx2 -mf16c \
		-fopenmp -idirafter $(shell $(CXX) -print-file-name=include)
	grep -l '#include <sycl/' $(call sources,cpp) | $(TIDY) -fsycl -idirafter .venv/include \
		-Xclang -fsycl-allow-func-ptr

check-cuda: package .venv/test.installed
	$(BIN)/python tools/check_cuda.py $(ARGS)

check-intel-gpu: package
	$(BIN)/python tools/check_intel_gpu.py $(ARGS)

check-compilers: .venv/build.installed
	$(BIN)/python tools/check_compilers.py $(ARGS)

check-arm: .venv/build.installed
	$(BIN)/python tools/check_arm.py $(ARGS)

check-free-threading: .venv/build.installed
	$(BIN)/python tools/check_free_threading.py $(ARGS)

check-wheel: wheel
	$(BIN)/python tools/check_packages.py oldest

check-packages: .venv/build.installed
	$(BIN)/python tools/check_packages.py resolve wheel no-sycl sdist git least-torch import-time

sanitize: .venv/test.installed
	$(BIN)/python tools/sanitize.py $(ARGS)

check-faults: .venv/test.installed
	$(BIN)/python tools/check_faults.py

wheel: package
	rm -rf build/wheel
	$(BIN)/python -m pip wheel --no-deps --no-build-isolation --wheel-dir build/wheel \
		--config-settings=build-dir=$(EDITABLE) .

# An import would rebuild it too, but in silence. Its loader reads bytecode, and never writes any.
package: $(EDITABLE)/installed
	$(BIN)/ninja -C $(EDITABLE)
	$(BIN)/python -m compileall -q blas_ext

# With Cython's whole path, rebuilding on import works even if the environment is not activated.
$(EDITABLE)/installed: .venv/build.installed
	@echo "The first build takes minutes, and may download the SYCL compiler (636 MB)."
	CYTHON="'$(CURDIR)/$(BIN)/cython'" $(BIN)/python -m pip install --no-build-isolation \
		--config-settings=build-dir=$(EDITABLE) --editable .
	touch $@

.venv/build.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install 'pip>=25.1'
	$(BIN)/python -m pip install --group build
	touch $@

# After the package, so that no two runs of pip write to the environment at once.
.venv/%.installed: pyproject.toml | $(EDITABLE)/installed
	$(BIN)/python -m pip install --group $*
	touch $@

# `make lint`. clang-tidy leaves a stamp for each file, so a second run checks only what changed.

sources = $(sort $(shell find $(wildcard $(1)) -type f \( $(2) \) -not -path '*/build/*'))
SOURCE_FOLDERS := .ci bench boards examples include kernels-rt lowering python sim tests toolchain
# sim/qemu/hexagon is compiled as part of QEMU, and follows its style.
C_FILES := $(filter-out sim/qemu/hexagon/%,$(call sources,$(SOURCE_FOLDERS),-name '*.[ch]'))
# A kernel.py is Triton source that a case quotes.
PYTHON_FILES := $(call sources,$(SOURCE_FOLDERS),-name '*.py' -not -name kernel.py)
# The package's own check, which needs torch's types, is part of `make test-python`.
TYPED_FILES := $(filter-out tests/% python/% examples/%,$(PYTHON_FILES))

LINT_VENV := $(CACHE)/lint-$(shell { cat .ci/lint-requirements.txt; $(PYTHON) -V; } | sha256sum | cut -c-16)

$(LINT_VENV)/ready:
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r .ci/lint-requirements.txt
	@touch $@

.PHONY: lint-format lint-tidy lint-scripts
lint:
	@$(MAKE) --no-print-directory -k -O -j$(shell nproc) lint-format lint-scripts lint-tidy
	@echo "Lint found nothing."

lint-format:
	@$(LLVM_BIN)/clang-format --dry-run --Werror $(C_FILES)

lint-scripts: $(LINT_VENV)/ready
	@$(PYTHON) .ci/includes.py
	@$(LINT_VENV)/bin/ruff check -q $(PYTHON_FILES)
	@$(LINT_VENV)/bin/ruff format -q --check $(PYTHON_FILES)
	$(if $(TYPED_FILES),@$(LINT_VENV)/bin/mypy --strict --no-error-summary --scripts-are-modules \
	    --cache-dir $(BUILD)/lint/mypy $(TYPED_FILES))

# C is for the DSP unless it is part of the command, QEMU's plugin or a program that links the compiler.
# The Python example's C includes a header that only torch can make.
TIDY_FILES := $(filter-out examples/python/%,$(filter %.c,$(C_FILES)))
HOST_TIDY_FILES := $(HOST_SOURCES) \
    $(shell grep -lE '^.include ["<](lowering/|toolchain/|glib)' $(filter tests/% toolchain/runtime/%,$(TIDY_FILES)) /dev/null)
stamps = $(1:%=$(BUILD)/lint/%.tidy)

TIDY_FLAGS = $(GUEST_FLAGS) -mv73 -mhvx -mhvx-qfloat -nostdlibinc -isystem $(SYSROOT)/include \
    -Isim/guest -isystem $(BUILD)/lint/include
$(call stamps,$(HOST_TIDY_FILES)): TIDY_FLAGS = $(HOST_FLAGS)
$(call stamps,$(PLUGIN_SOURCES)): TIDY_FLAGS = $(HOST_FLAGS) -Wno-unused-parameter -isystem $(QEMU_USER)
$(call stamps,$(PLUGIN_SOURCES)): | $(QEMU_USER)/qemu-hexagon

$(call stamps,$(wildcard boards/start/*.c)): TIDY_FLAGS += -DTHREADS=2 -DSCRATCH_BYTES=128 \
    -DSTACK_BYTES=8192 -DSELFTEST=selftest -DUART_ADDRESS=0x1000

# These include what `trihex image` writes.
$(call stamps,$(filter examples/% tests/image/%,$(TIDY_FILES))): | lint-headers

.PHONY: lint-headers
lint-headers: all
	@mkdir -p $(BUILD)/lint/include
	@for name in kernels firmware; do \
	    $(BUILD)/bin/trihex image tests/image/Inputs softmax=examples/cases/softmax/kernel.ttir \
	        --cases examples/cases/softmax --kind lib -o $(BUILD)/lint/include/lib$$name.a >/dev/null || exit; \
	done

lint-tidy: $(call stamps,$(TIDY_FILES))

$(BUILD)/lint/%.tidy: % .clang-tidy | $(SYSROOT)/lib/libm.a
	@mkdir -p $(@D)
	@$(LLVM_BIN)/clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics -Wp,-MMD,$@.d -Wp,-MP -Wp,-MT,$@
	@touch $@

-include $(addsuffix .d,$(call stamps,$(TIDY_FILES)))

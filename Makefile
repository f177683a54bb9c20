# docs/building.md describes the targets and the variables.

VERSION := 0.1.0

MAKEFLAGS += --no-builtin-rules

BUILD ?= build
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/trihex
PREFIX ?= /usr/local
LLVM_CONFIG ?= llvm-config-22
NEWLIB_SOURCE ?= $(firstword $(wildcard /usr/src/newlib/newlib-*.tar.*))
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2
TESTS ?= tests

# What the user supplies is not asked of Debian.
unless_given = $(if $(filter file undefined,$(origin $(1))),$(2))
PACKAGE_GROUPS := build test $(call unless_given,LLVM_CONFIG,llvm llvm-test) $(call unless_given,NEWLIB_SOURCE,newlib)

.PHONY: all setup demo test test-boot test-python lint clean
all:

setup:
	@toolchain/setup.sh $(PACKAGE_GROUPS)

clean:
	rm -rf $(BUILD)

GOALS := $(filter-out setup clean,$(or $(MAKECMDGOALS),all))
MISSING := $(if $(filter setup demo test% bench% lint models wheel,$(MAKECMDGOALS)),$(shell toolchain/setup.sh --missing $(PACKAGE_GROUPS)))

ifneq ($(MISSING),)

# The rules below ask LLVM and pkg-config for their paths as they are read, so start again.
.PHONY: $(GOALS) after-setup
$(GOALS): after-setup
	@:
after-setup: setup
	@$(MAKE) --no-print-directory $(GOALS)

else ifneq ($(GOALS),)

LLVM_BIN := $(shell $(LLVM_CONFIG) --bindir 2>/dev/null)
ifeq ($(LLVM_BIN),)
$(error $(LLVM_CONFIG) was not found: run `make setup`, or set LLVM_CONFIG to that of an LLVM 22 with MLIR)
endif
LLVM_LIB := $(shell $(LLVM_CONFIG) --libdir)
LIT ?= $(LLVM_BIN)/lit

HOST_FLAGS := -std=c17 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror=switch -I. -Iinclude \
    -DTRIHEX_VERSION='"$(VERSION)"' -DLLVM_BIN='"$(LLVM_BIN)"' \
    -isystem $(shell $(LLVM_CONFIG) --includedir) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0 jansson))
HOST_LIBS := -L$(LLVM_LIB) -Wl,-rpath,$(LLVM_LIB) -lMLIRCAPIIR -lMLIRCAPITransforms \
    -lMLIRCAPIRegisterEverything -lMLIRCAPITarget -lMLIRCAPILLVM -lMLIR -lLLVM -lstdc++ -lm \
    $(shell pkg-config --libs glib-2.0 jansson)

# What clang needs to compile for an architecture, such as 68, and for `foreign` code if so told.
LLVM_FLAGS := lowering/target/llvm_flags
arch_flags = -mv$(1) $(shell sed -En 's/^(v$(1) |$(2) )?(-.*)/-mllvm \2/p' $(LLVM_FLAGS))

# newlib's headers and libraries, in the cache under a key of what they are built from.
SYSROOT := $(CACHE)/sysroot-$(shell { cat $(sort $(wildcard toolchain/libc/*)); \
    echo '$(NEWLIB_SOURCE) $(call arch_flags,66,foreign) $(call arch_flags,68,foreign)'; \
    $(LLVM_CONFIG) --version; } | sha256sum | cut -c-16)

# Each folder's rules.mk adds to HOST_SOURCES, and to `all`.
HOST_SOURCES := $(wildcard lowering/*.c lowering/*/*.c lowering/*/*/*.c toolchain/*.c toolchain/image/*.c)

all: $(BUILD)/bin/trihex

include $(sort $(wildcard */rules.mk))

HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o)

$(BUILD)/bin/trihex: $(HOST_OBJECTS)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(LLVM_BIN)/clang -fuse-ld=lld $(CFLAGS) $^ $(HOST_LIBS) $(LDFLAGS) -o $@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(LLVM_BIN)/clang $(HOST_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(HOST_OBJECTS:.o=.d)

ifeq ($(GOALS),demo)
MAKEFLAGS += --silent -j$(shell nproc)
endif

demo: all
	@examples/demo.sh $(BUILD)/bin/trihex $(BUILD)/demo

RUN_LIT = $(PYTHON) tests/run.py $(LIT) -sv -Dbuild=$(BUILD) -Dllvm_config=$(LLVM_CONFIG)

test: all
	@$(RUN_LIT) $(TESTS)

test-boot: all $(QEMU_SYSTEM)
	@$(RUN_LIT) -Dqemu_system=$(QEMU_SYSTEM) tests/boot

.PHONY: bench bench-record
bench bench-record: python-package
	@$(PYTHON) -B tests/bench/bench.py $(BUILD) $(LLVM_BIN) $(SYSROOT) $(if $(filter %-record,$@),--record)
	@$(WITH_PACKAGE) -B tests/bench/layers/bench.py $(if $(filter %-record,$@),--record)

ifneq ($(filter lint%,$(GOALS)),)
include .ci/lint.mk
endif

endif

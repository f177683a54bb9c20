VERSION := 0.1.0

BUILD ?= build
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/trihex
LLVM_CONFIG ?= llvm-config-22
LLVM_BIN := $(shell $(LLVM_CONFIG) --bindir)
LLVM_LIB := $(shell $(LLVM_CONFIG) --libdir)
PYTHON ?= /usr/bin/python3
LIT ?= $(LLVM_BIN)/lit
TESTS ?= tests

CFLAGS ?= -O1 -g
HOST_FLAGS := -std=c17 -D_GNU_SOURCE -Wall -Wextra -I. -Iinclude -DTRIHEX_VERSION='"$(VERSION)"' -DLLVM_BIN='"$(LLVM_BIN)"' \
    -isystem $(shell $(LLVM_CONFIG) --includedir) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0 jansson))
HOST_LIBS := -L$(LLVM_LIB) -Wl,-rpath,$(LLVM_LIB) -lMLIRCAPIIR -lMLIRCAPITransforms \
    -lMLIRCAPIRegisterEverything -lMLIRCAPITarget -lMLIRCAPILLVM -lMLIR -lLLVM -lstdc++ -lm \
    $(shell pkg-config --libs glib-2.0 jansson)

# Each folder's rules.mk adds to HOST_SOURCES, and to `all`.
HOST_SOURCES := $(wildcard lowering/*.c lowering/*/*.c toolchain/*.c)

.PHONY: all
all: $(BUILD)/bin/trihex

include $(wildcard */rules.mk)

HOST_OBJECTS := $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o)

$(BUILD)/bin/trihex: $(HOST_OBJECTS)
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang -fuse-ld=lld $(CFLAGS) $^ $(HOST_LIBS) -o $@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang $(HOST_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

.PHONY: test
test: all
	@$(PYTHON) tests/run.py $(LIT) -sv -Dbuild=$(BUILD) -Dllvm_config=$(LLVM_CONFIG) $(TESTS)

-include $(HOST_OBJECTS:.o=.d)

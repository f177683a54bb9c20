# The checks that take too long for `make test`. docs/testing.md describes them.

SEEDS ?= 0-19999
FUZZ_SECONDS ?= 60
PARSERS ?= translator lowering case npy board object

SANITIZED := $(BUILD)/sanitized
MAKE_SANITIZED = G_SLICE=always-malloc $(MAKE) --no-print-directory BUILD=$(SANITIZED) \
    CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

.PHONY: object-hashes test-differential test-sanitized test-fuzz run-fuzzers

HASHED ?= --seeds=2000 tests/cases tests/bench/cases tests/exact/Inputs

object-hashes: all
	@$(PYTHON) -B tests/objects/hashes.py $(BUILD)/bin/trihex $(HASHED)

test-differential: all
	@$(PYTHON) -B tests/differential/run.py --trihex $(BUILD)/bin/trihex -j $(shell nproc) \
	    --out $(BUILD)/differential $(FAMILIES:%=--family=%) $(BOARDS:%=--board=%) $(SEEDS)

# The memory limit is left to `make test`, since a sanitizer's own memory would count.
test-sanitized:
	@+LIT_FILTER_OUT=limits/growth $(MAKE_SANITIZED) test

test-fuzz:
	@+$(MAKE_SANITIZED) run-fuzzers

run-fuzzers: all $(BUILD)/fuzz/parsers
	@tests/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS) $(PARSERS)

$(BUILD)/fuzz/parsers: $(BUILD)/obj/tests/fuzz/Inputs/parsers.o $(BUILD)/bin/trihex
	@mkdir -p $(@D)
	@$(LLVM_BIN)/clang -fuse-ld=lld $(CFLAGS) -fsanitize=fuzzer $< \
	    $(filter-out %/main.o,$(HOST_OBJECTS)) $(HOST_LIBS) $(LDFLAGS) -o $@

-include $(BUILD)/obj/tests/fuzz/Inputs/parsers.d

test: $(BUILD)/tests/brute_force

$(BUILD)/tests/brute_force: $(BUILD)/obj/tests/graph/Inputs/brute_force.o $(BUILD)/bin/trihex
	@mkdir -p $(@D)
	@$(LLVM_BIN)/clang -fuse-ld=lld $(CFLAGS) $< \
	    $(filter-out %/main.o,$(HOST_OBJECTS)) $(HOST_LIBS) $(LDFLAGS) -o $@

-include $(BUILD)/obj/tests/graph/Inputs/brute_force.d

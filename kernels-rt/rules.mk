# The runtime that goes into every kernel's object. For each architecture:
#   runtime.bc    vector routines, which the compiler inlines
#   libtrihex.a   everything that is called: tile routines, builtins, and newlib's libm

ARCHITECTURES := 66 68 69 73 75 79 81

# v69, v75 and v81 add no instruction that the runtime uses, and scalar code gains nothing after v68.
vector_build = $(patsubst 69,68,$(patsubst 75,73,$(patsubst 81,79,$(1))))
is_extended = $(filter 79 81,$(1))
scalar_build = $(if $(filter 66,$(1)),66,68)

RT_FLAGS := --target=hexagon-unknown-none-elf -std=c17 -O2 -G0 -fPIC -fvisibility=hidden \
    -ffreestanding -fno-math-errno -ffp-contract=off -ffunction-sections -fdata-sections -fno-ident \
    -nostdlibinc -Wall -Wextra -I. -Iinclude -MMD -MP
RT_SCALAR_FLAGS := -fno-unroll-loops -isystem $(SYSROOT)/include
RT_VECTOR_FLAGS := -mhvx -mhvx-length=128b -fno-vectorize -fno-slp-vectorize
rt_vector_flags = $(RT_FLAGS) $(call arch_flags,$(1)) $(RT_VECTOR_FLAGS) $(if $(filter 66,$(1)),,-mhvx-qfloat)

RT_SCALAR_SOURCES := $(wildcard kernels-rt/builtins/*.c kernels-rt/scalar/*.c)
RT_TILE_SOURCES := $(wildcard kernels-rt/tile/*.[cS])
RT_LEGACY_SOURCES := $(addprefix kernels-rt/inline/,exact.c exact_finite.c fixups.c)
rt_inline_sources = $(filter-out $(if $(call is_extended,$(1)),$(RT_LEGACY_SOURCES),%/exact_extended.c), \
    $(wildcard kernels-rt/inline/*.c kernels-rt/math/$(if $(filter 66,$(1)),rounding,*).c))
rt_outputs = $(patsubst kernels-rt/%,$(BUILD)/obj/rt/v$(1)/%.$(2),$(basename $(3)))
# The test for the wrong core is the one routine in which v81 differs.
rt_bitcode = $(patsubst %/v79/inline/core.bc,%/v$(1)/inline/core.bc, \
    $(call rt_outputs,$(call vector_build,$(1)),bc,$(call rt_inline_sources,$(1))))

# Tile routines for extended qfloat get the same conversions and the same check as kernels.
COMPILE_ROUTINES := $(BUILD)/obj/toolchain/runtime/compile_routines
$(COMPILE_ROUTINES): $(patsubst %.c,$(BUILD)/obj/%.o,toolchain/runtime/compile_routines.c \
    $(wildcard lowering/llvm/qfloat/*.c) lowering/target/machine.c lowering/target/target.c)
	@echo "LINK $@"
	@$(LLVM_BIN)/clang -fuse-ld=lld $(CFLAGS) $^ -L$(LLVM_LIB) -Wl,-rpath,$(LLVM_LIB) -lLLVM \
	    $(shell pkg-config --libs glib-2.0) $(LDFLAGS) -o $@

$(call rt_outputs,79,o,$(filter %.c,$(RT_TILE_SOURCES))): %.o: %.bc $(COMPILE_ROUTINES)
	@ASAN_OPTIONS=detect_leaks=0 $(COMPILE_ROUTINES) $< $@ $(LLVM_BIN)/clang $(filter-out -MMD -MP,$(call rt_vector_flags,79))

$(call rt_outputs,79,o,$(filter %.S,$(RT_TILE_SOURCES))): $(BUILD)/obj/rt/v79/%.o: kernels-rt/%.S $(COMPILE_ROUTINES)
	@mkdir -p $(@D)
	@ASAN_OPTIONS=detect_leaks=0 $(COMPILE_ROUTINES) $< $@ $(LLVM_BIN)/clang $(call rt_vector_flags,79)

define RT_RULES
$(call rt_outputs,$(1),o,$(RT_SCALAR_SOURCES)): $(BUILD)/obj/rt/v$(1)/%.o: kernels-rt/%.c kernels-rt/rules.mk $(LLVM_FLAGS) | $(SYSROOT)/lib/libm.a
	@mkdir -p $$(@D)
	@echo "CC $$< (v$(1))"
	@$(LLVM_BIN)/clang $(RT_FLAGS) $(call arch_flags,$(1)) $(RT_SCALAR_FLAGS) -c $$< -o $$@

$(BUILD)/obj/rt/v$(1)/tile/%.o: kernels-rt/tile/%.c kernels-rt/rules.mk $(LLVM_FLAGS)
	@mkdir -p $$(@D)
	@echo "CC $$< (v$(1))"
	@$(LLVM_BIN)/clang $(call rt_vector_flags,$(1)) -c $$< -o $$@

$(BUILD)/obj/rt/v$(1)/tile/%.o: kernels-rt/tile/%.S kernels-rt/rules.mk
	@mkdir -p $$(@D)
	@echo "AS $$< (v$(1))"
	@$(LLVM_BIN)/clang --target=hexagon-unknown-none-elf -mv$(1) -mhvx -mhvx-length=128b -I. -MMD -MP -c $$< -o $$@

$(BUILD)/obj/rt/v$(1)/%.bc: kernels-rt/%.c kernels-rt/rules.mk $(LLVM_FLAGS)
	@mkdir -p $$(@D)
	@echo "CC $$< (v$(1))"
	@$(LLVM_BIN)/clang $(call rt_vector_flags,$(1)) -emit-llvm -c $$< -o $$@

$(BUILD)/lib/trihex/v$(1)/runtime.bc: $(call rt_bitcode,$(1))
	@mkdir -p $$(@D)
	@$(LLVM_BIN)/llvm-link $$^ -o $$@

# A linker takes the first member that defines a name, so ours come before newlib's.
$(BUILD)/lib/trihex/v$(1)/libtrihex.a: $(call rt_outputs,$(call scalar_build,$(1)),o,$(RT_SCALAR_SOURCES)) \
    $(call rt_outputs,$(call vector_build,$(1)),o,$(RT_TILE_SOURCES)) $(BUILD)/obj/$(notdir $(SYSROOT))
	@mkdir -p $$(@D) && rm -f $$@
	@$(LLVM_BIN)/llvm-ar qcsDL $$@ $$(filter %.o,$$^) $(SYSROOT)/lib/$(if $(filter 66,$(1)),,v68/)libm.a

all: $(BUILD)/lib/trihex/v$(1)/runtime.bc $(BUILD)/lib/trihex/v$(1)/libtrihex.a
endef
$(foreach architecture,$(ARCHITECTURES),$(eval $(call RT_RULES,$(architecture))))

-include $(wildcard $(BUILD)/obj/rt/*/*/*.d $(COMPILE_ROUTINES).d)

.PHONY: math-tables accuracy
math-tables:
	$(PYTHON) kernels-rt/math/fit.py >$(BUILD)/polynomials.h
	mv $(BUILD)/polynomials.h kernels-rt/math/polynomials.h
	$(PYTHON) kernels-rt/math/fit_series.py >$(BUILD)/series.h
	mv $(BUILD)/series.h kernels-rt/math/series.h

accuracy: all
	@PATH="$(LLVM_BIN):$$PATH" $(PYTHON) -B tests/math/Inputs/sweep.py $(BUILD) --count 4194304

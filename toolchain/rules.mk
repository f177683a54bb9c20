# What the command needs beside it: the grid launch, the public headers, the boards and newlib.

$(BUILD)/obj/launch/%.bc: kernels-rt/%.c include/trihex/launch.h
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang --target=hexagon-unknown-none-elf -mv66 -std=c17 -O2 -G0 -fPIC \
	    -fvisibility=hidden -ffreestanding -fno-unroll-loops -fno-ident -nostdlibinc -Wall -Wextra \
	    -Iinclude -emit-llvm -c $< -o $@

$(BUILD)/lib/trihex/launch.bc: $(BUILD)/obj/launch/launch.bc $(BUILD)/obj/launch/print.bc
	@mkdir -p $(@D)
	$(LLVM_BIN)/llvm-link $^ -o $@

$(BUILD)/include/trihex/%.h: include/trihex/%.h
	@install -D -m 644 $< $@

$(BUILD)/share/trihex/boards/%: boards/%
	@install -D -m 644 $< $@

all: $(BUILD)/lib/trihex/launch.bc $(addprefix $(BUILD)/,$(wildcard include/trihex/*.h)) \
    $(addprefix $(BUILD)/share/trihex/,$(wildcard boards/*.json))

$(SYSROOT)/lib/libm.a:
	$(if $(NEWLIB_SOURCE),,$(error newlib's source was not found: run `make setup`, or set NEWLIB_SOURCE))
	@toolchain/libc/build.sh '$(NEWLIB_SOURCE)' $(LLVM_BIN) $(SYSROOT)

$(SYSROOT)/lib/libc.a $(SYSROOT)/lib/v68/libm.a: | $(SYSROOT)/lib/libm.a ;

# The stamp's name holds the key, so that going back to an older build also updates the copy.
$(BUILD)/obj/$(notdir $(SYSROOT)): | $(SYSROOT)/lib/libm.a
	@rm -rf $(@D)/sysroot-* $(BUILD)/lib/trihex/sysroot && mkdir -p $(@D) $(BUILD)/lib/trihex
	@cp -R $(SYSROOT) $(BUILD)/lib/trihex/sysroot && touch $@

all: $(BUILD)/obj/$(notdir $(SYSROOT))

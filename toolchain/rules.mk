# What the command needs beside it: the grid launch, the public headers, the boards and newlib.

LAUNCH_FLAGS := --target=hexagon-unknown-none-elf -std=c17 -O2 -G0 -fPIC -fvisibility=hidden \
    -ffreestanding -fno-unroll-loops -fno-ident -nostdlibinc -Wall -Wextra -I. -Iinclude -emit-llvm

$(BUILD)/obj/launch/%.bc: kernels-rt/%.c include/trihex/launch.h
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang $(LAUNCH_FLAGS) -mv66 -c $< -o $@

$(BUILD)/lib/trihex/launch.bc: $(BUILD)/obj/launch/launch.bc $(BUILD)/obj/launch/print.bc
	@mkdir -p $(@D)
	$(LLVM_BIN)/llvm-link $^ -o $@

# From v79 on, the launch names other cores when it refuses one.
$(BUILD)/lib/trihex/v%/launch.bc: kernels-rt/launch.c include/trihex/launch.h $(BUILD)/obj/launch/print.bc
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang $(LAUNCH_FLAGS) -mv$* -c $< -o $(BUILD)/obj/launch/v$*.bc
	$(LLVM_BIN)/llvm-link $(BUILD)/obj/launch/v$*.bc $(BUILD)/obj/launch/print.bc -o $@

$(BUILD)/include/trihex/%.h: include/trihex/%.h
	@install -D -m 644 $< $@

$(BUILD)/share/trihex/boards/%: boards/%
	@install -D -m 644 $< $@

all: $(addprefix $(BUILD)/lib/trihex/,launch.bc v79/launch.bc v81/launch.bc) \
    $(addprefix $(BUILD)/,$(wildcard include/trihex/*.h)) \
    $(addprefix $(BUILD)/share/trihex/,$(wildcard boards/*.json))

$(SYSROOT)/lib/libm.a:
	$(if $(NEWLIB_SOURCE),,$(error newlib's source was not found: run `make setup`, or set NEWLIB_SOURCE))
	@toolchain/libc/build.sh '$(NEWLIB_SOURCE)' $(LLVM_BIN) $(SYSROOT) \
	    '$(call arch_flags,66,foreign)' '$(call arch_flags,68,foreign)'

$(SYSROOT)/lib/libc.a $(SYSROOT)/lib/v68/libm.a: | $(SYSROOT)/lib/libm.a ;

# The stamp's name holds the key, so that going back to an older build also updates the copy.
$(BUILD)/obj/$(notdir $(SYSROOT)): | $(SYSROOT)/lib/libm.a
	@rm -rf $(@D)/sysroot-* $(BUILD)/lib/trihex/sysroot && mkdir -p $(@D) $(BUILD)/lib/trihex
	@cp -R $(SYSROOT) $(BUILD)/lib/trihex/sysroot && touch $@

# An image's notices name those of these files that it holds.
$(BUILD)/lib/trihex/sysroot/sources.txt: $(BUILD)/obj/$(notdir $(SYSROOT))
	@$(LLVM_BIN)/llvm-readelf -s $(SYSROOT)/lib/lib[cm].a | awk '$$4 == "FILE" && $$8 != "dtoa.c" { print $$8 }' | sort -u >$@

# Start-up code is compiled for each image.
START_FILES := $(filter-out %/selftest.c,$(wildcard boards/start/*))

$(BUILD)/share/trihex/start/%: boards/start/%
	@install -D -m 644 $< $@

$(BUILD)/share/trihex/start/linux.h: sim/guest/linux.h
	@install -D -m 644 $< $@

$(BUILD)/share/trihex/LICENSE $(BUILD)/share/trihex/NOTICE: $(BUILD)/share/trihex/%: %
	@install -D -m 644 $< $@

$(BUILD)/obj/guest/boards/start/selftest.o: boards/start/selftest.h

$(BUILD)/lib/trihex/selftest.o: $(BUILD)/obj/guest/boards/start/selftest.o
	@install -D -m 644 $< $@

all: $(addprefix $(BUILD)/lib/trihex/,sysroot/sources.txt selftest.o) \
    $(addprefix $(BUILD)/share/trihex/,$(START_FILES:boards/%=%) start/linux.h LICENSE NOTICE)

$(BUILD)/lib/cmake/trihex/%: toolchain/package/%
	@install -D -m 644 $< $@

$(BUILD)/lib/cmake/trihex/trihexConfigVersion.cmake: toolchain/package/trihexConfigVersion.cmake.in Makefile
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< >$@

all: $(addprefix $(BUILD)/lib/cmake/trihex/,trihexConfig.cmake trihexConfigVersion.cmake)

.PHONY: install install-bundled dist
install: all
	@toolchain/package/install.sh $(BUILD) '$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))'

# The tree that goes into the wheel.
install-bundled: install
	@toolchain/package/bundle.sh '$(PREFIX)' $(LLVM_BIN) $(LLVM_LIB)

dist: all
	@toolchain/package/deb.sh $(BUILD) $(VERSION) $(BUILD)
	@toolchain/package/sources.sh $(BUILD)/trihex-gpl-sources-$(VERSION).tar '$(QEMU_SOURCE)'

# The simulator: QEMU and its plugin, the guest harness, and the host code that runs cases.

HOST_SOURCES += $(wildcard sim/*.c)

# Debian's source is fetched first, and make then starts again, since the keys below depend on it.
$(CACHE)/qemu-source-%/fetched.mk:
	@toolchain/fetch_qemu.sh $* $(@D)

ifeq ($(QEMU_SOURCE),)
include $(CACHE)/qemu-source-trixie/fetched.mk
override QEMU_SOURCE := $(wildcard $(CACHE)/qemu-source-trixie/qemu_*)
endif
ifeq ($(QEMU_SYSTEM_SOURCE),)
include $(if $(filter test-boot qemu-system,$(GOALS)),$(CACHE)/qemu-source-trixie-backports/fetched.mk)
override QEMU_SYSTEM_SOURCE := $(wildcard $(CACHE)/qemu-source-trixie-backports/qemu_*)
endif

# The cache's key for a build of QEMU with the given patches and source: its version, then a hash.
qemu_version = $(shell { cat $(1)/VERSION 2>/dev/null || echo '$(notdir $(1))'; } | grep -Eom1 '[0-9]+(\.[0-9]+){2}')
qemu_key = $(call qemu_version,$(2))-$(shell { cat $(sort $(wildcard sim/qemu/*.sh $(1)/*.patch) \
    $(shell find sim/qemu/hexagon -type f)); [ -f '$(2)' ] && cksum <'$(2)' || echo '$(2)'; uname -m; } | \
    sha256sum | cut -c-16)
QEMU_USER := $(CACHE)/qemu-user-$(call qemu_key,sim/qemu/patches,$(QEMU_SOURCE))
QEMU_SYSTEM := $(CACHE)/qemu-system-$(call qemu_key,sim/qemu/system-patches,$(QEMU_SYSTEM_SOURCE))/qemu-system-hexagon
LIBEXEC := $(BUILD)/libexec/trihex

$(QEMU_USER)/qemu-hexagon:
	@PYTHON='$(PYTHON)' sim/qemu/build.sh user '$(QEMU_SOURCE)' $(LLVM_BIN) $(@D)

$(QEMU_SYSTEM):
	@PYTHON='$(PYTHON)' sim/qemu/build.sh system '$(QEMU_SYSTEM_SOURCE)' $(LLVM_BIN) $(@D)

.PHONY: qemu-system
qemu-system: $(QEMU_SYSTEM)
	@echo $<

# The stamp's name holds the key, so that going back to an older build also updates the copy.
$(BUILD)/obj/$(notdir $(QEMU_USER)): | $(QEMU_USER)/qemu-hexagon
	@mkdir -p $(@D)
	@rm -f $(@D)/qemu-user-* && touch $@

$(LIBEXEC)/qemu-hexagon: $(BUILD)/obj/$(notdir $(QEMU_USER)) | $(QEMU_USER)/qemu-hexagon
	install -D $(QEMU_USER)/qemu-hexagon $@

PLUGIN_SOURCES := sim/qemu/packets.c $(wildcard sim/qemu/plugin/*.c)

$(LIBEXEC)/packets.so: $(PLUGIN_SOURCES) $(wildcard sim/qemu/plugin/*.h) $(LIBEXEC)/qemu-hexagon
	$(LLVM_BIN)/clang -O2 -Wall -shared -fPIC -fvisibility=hidden -flto -fuse-ld=lld -I$(QEMU_USER) \
	    $(shell pkg-config --cflags glib-2.0) $(PLUGIN_SOURCES) -o $@

# Whoever ships the simulator ships QEMU's licence and our changes with it.
$(BUILD)/share/trihex/qemu/COPYING: $(shell find sim/qemu -type f) $(LIBEXEC)/qemu-hexagon
	@rm -rf $(@D) && mkdir -p $(@D)
	@cp -RL sim/qemu/. $(QEMU_USER)/LICENSE $(QEMU_USER)/VERSION $(@D)

all: $(LIBEXEC)/qemu-hexagon $(LIBEXEC)/packets.so $(BUILD)/share/trihex/qemu/COPYING

# Guest code is scalar and for the oldest architecture, so that one build serves every board.
GUEST_FLAGS := --target=hexagon-unknown-none-elf $(call arch_flags,66) -std=c17 -O2 -G0 -fPIC \
    -fvisibility=hidden -ffreestanding -ffunction-sections -fno-unroll-loops -Wall -Wextra -I. -Iinclude
THREAD_OBJECTS := $(BUILD)/obj/guest/kernels-rt/threads.o $(BUILD)/obj/guest/sim/guest/linux_threads.o

$(BUILD)/obj/guest/%.o: %.c sim/rules.mk $(LLVM_FLAGS) $(wildcard sim/guest/*.h include/trihex/*.h)
	@mkdir -p $(@D)
	$(LLVM_BIN)/clang $(GUEST_FLAGS) -c $< -o $@

$(BUILD)/lib/trihex/libthreads.a: $(THREAD_OBJECTS)
	@mkdir -p $(@D) && rm -f $@
	$(LLVM_BIN)/llvm-ar rcsD $@ $^

$(BUILD)/lib/trihex/harness.o: $(BUILD)/obj/guest/sim/guest/harness.o $(THREAD_OBJECTS)
	@mkdir -p $(@D)
	$(LLVM_BIN)/ld.lld -r $^ -o $@

$(BUILD)/lib/trihex/harness.ld: sim/guest/harness.ld
	install -D -m 644 $< $@

all: $(addprefix $(BUILD)/lib/trihex/,libthreads.a harness.o harness.ld)

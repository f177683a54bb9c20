# What the command needs beside it: the grid launch, the public headers and the boards.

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

# The scheduler's table of HVX instructions comes from the header in which clang lists them.

$(BUILD)/obj/lowering/target/machine.o: $(BUILD)/generated/opcodes.inc
HOST_FLAGS += -I$(BUILD)/generated

$(BUILD)/generated/opcodes.inc: lowering/target/opcodes.py
	@mkdir -p $(@D)
	@$(PYTHON) $< "$$($(LLVM_BIN)/clang -print-resource-dir)/include/hvx_hexagon_protos.h" > $@.new
	@mv $@.new $@

$(BUILD)/obj/lowering/target/llvm_flags.o: $(BUILD)/generated/llvm_flags.inc

$(BUILD)/generated/llvm_flags.inc: $(LLVM_FLAGS)
	@mkdir -p $(@D)
	@sed -En 's/^([a-z0-9]*) ?(-.*)/{"\1", "\2"},/p' $< >$@

# Printed IR names the compiler that wrote it.
LOWERING_FILES := $(sort $(shell find lowering -name '*.[ch]' -o -name '*.def'))
HOST_FLAGS += -DSOURCE_HASH='"$(shell cat $(LOWERING_FILES) | sha256sum | cut -c-8)"'
$(BUILD)/obj/lowering/printed_ir.o: $(LOWERING_FILES)

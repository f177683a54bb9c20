# The scheduler's table of HVX instructions comes from the header in which clang lists them.

$(BUILD)/obj/lowering/schedule/machine.o: $(BUILD)/generated/opcodes.inc
HOST_FLAGS += -I$(BUILD)/generated

$(BUILD)/generated/opcodes.inc: lowering/schedule/opcodes.py
	@mkdir -p $(@D)
	@$(PYTHON) $< "$$($(LLVM_BIN)/clang -print-resource-dir)/include/hvx_hexagon_protos.h" > $@.new
	@mv $@.new $@

$(BUILD)/obj/lowering/target/llvm_flags.o: $(BUILD)/generated/llvm_flags.inc

$(BUILD)/generated/llvm_flags.inc: $(LLVM_FLAGS)
	@mkdir -p $(@D)
	@sed -En 's/^([a-z0-9]*) ?(-.*)/{"\1", "\2"},/p' $< >$@

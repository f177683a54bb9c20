# `make` builds a library of kernels, and `make run` calls it under the simulator.

TRIHEX ?= trihex
BOARD ?= v73
CASES := ../cases

# One run writes both files. NAME=FILE names a kernel; a bare FILE keeps its function's name.
libkernels.a kernels.h &: $(CASES)/softmax/kernel.ttir $(CASES)/gelu/kernel.ttir
	$(TRIHEX) image softmax=$(word 1,$^) gelu=$(word 2,$^) --board $(BOARD) --kind lib -o libkernels.a

# Your firmware's compiler and linker take the place of this rule.
app.elf: main.c libkernels.a kernels.h
	$(TRIHEX) image main.c libkernels.a --board $(BOARD) --kind sim -o $@

.PHONY: run
run: app.elf
	$(TRIHEX) sim --board $(BOARD) $<

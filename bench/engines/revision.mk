# Builds a revision of libwaitgraph with that revision's Makefile, so that its flags are measured.
# `@make@` in a description runs this file in a copy of the revision, and sets the WGBENCH_ variables.
override BUILD := build
LIBRARY = $(BUILD)/libwaitgraph.a
COMPILE = $(value WGBENCH_COMPILE)
LLVM_COMPILE = $(value WGBENCH_LLVM_COMPILE)

ifneq ($(wildcard Makefile),)
include Makefile
# A repository may hold the library and the Makefile without the harness.
bench/llvm/llvm.mk bench/cli/variables.mk bench/commands/variables.mk: ;
else
$(LIBRARY): $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard src/*.c))
$(BUILD)/objects/%.o: %.c
	mkdir -p $(@D) && $(COMPILE) -c -o $@ $<
endif

# Each target also writes its compiler and flags to _compile-command, for the results.
waitgraph-engine: export WGBENCH_COMMAND := $(strip $(COMPILE) $(WGBENCH_FLAGS))
drop-in-engine: export WGBENCH_COMMAND := $(strip $(LLVM_COMPILE) $(WGBENCH_FLAGS))
WRITE_COMMAND = printf %s "$$WGBENCH_COMMAND" >_compile-command

# Valgrind reads DWARF 4, and a newer compiler's warnings must not fail an old revision.
APPENDED_FLAGS = -gdwarf-4 -w $(WGBENCH_FLAGS)
COMPILE += $(APPENDED_FLAGS)
LLVM_COMPILE += $(APPENDED_FLAGS)

ADAPTER_FLAGS = -Isrc -I"$$WGBENCH_ADAPTERS" -c -o _adapter.o
DROP_IN_HEADER = $(firstword $(wildcard bench/llvm/drop_in/WaitingOnGraph.h) bench/llvm/WaitingOnGraph.h)

.PHONY: waitgraph-engine drop-in-engine
waitgraph-engine: $(LIBRARY)
	$(WRITE_COMMAND)
	$(COMPILE) $(ADAPTER_FLAGS) "$$WGBENCH_ADAPTERS/engines/waitgraph.c"
drop-in-engine: $(LIBRARY)
	$(WRITE_COMMAND)
	$(LLVM_COMPILE) $(ADAPTER_FLAGS) -include $(DROP_IN_HEADER) "$$WGBENCH_ADAPTERS/llvm/engine.cpp"

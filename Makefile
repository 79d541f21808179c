# `make help` lists the targets.

# format_variables ORIGIN: the build variables that the user set in that way, as shell words.
format_variables = $(foreach name,CC CXX AR CPPFLAGS CFLAGS CXXFLAGS STANDARD,$(if \
    $(filter $(1),$(origin $(name))),$(name)='$(subst ','\'',$(value $(name)))'))
# wgbench runs each commit's Makefile with this. It is expanded before any default is assigned.
USER_MAKE := $(call format_variables,environment) $(MAKE) $(call format_variables,command)

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O3

# What other projects compile is C11: the library, engine.h and the adapters. The rest is C23.
STANDARD = -std=c11
HARNESS_FLAGS = -std=c23 -D_GNU_SOURCE -Isrc -Ibench
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
           -Wcast-qual -Wvla
# Profiles need debug information to separate the graph from the harness, and valgrind reads DWARF 4.
REQUIRED = $(STANDARD) -fPIC -gdwarf-4
COMPILE = $(CC) $(REQUIRED) $(CPPFLAGS) $(CFLAGS)
HARNESS_COMPILE = $(CC) $(HARNESS_FLAGS) $(filter-out $(STANDARD),$(REQUIRED)) $(CPPFLAGS) $(CFLAGS)
LIBRARIES = $(LDFLAGS) $(LDLIBS) -lm

# print_step TEXT: as a prefix of a command, prints TEXT instead of it. V=1 prints the command, and -s neither.
print_step = $(if $(filter 1,$(V)),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo $(1) &&))
COMPILING = $(call print_step,compile $<)
LINKING = $(call print_step,link $@)
LINK = $(LINKING) mkdir -p $(@D) && $(COMPILE) -o $@ $^ $(LIBRARIES)

# Archives an engine's objects beside its program, so that a comparison of two engines can relink each.
KEEP_OBJECTS = @rm -f $@.a && $(AR) rcs $@.a $< $(if $(filter %/floor %/llvm,$@),,$(call objects,$(LIBRARY_SOURCES)))

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
LIBRARY_SOURCES := $(wildcard src/*.c)
WORKER_SOURCES := $(wildcard bench/worker/*.c bench/protocol/*.c) bench/support/platform.c
ENGINE_SOURCES := $(wildcard bench/engines/*.c)
# sources DIRECTORY...: the C files in these directories of bench/ and in their subdirectories.
sources = $(wildcard $(foreach directory,$(1),bench/$(directory)/*.c bench/$(directory)/*/*.c))
# Separate programs may link the shared layers. bench/scripts/check_layers.sh has the order of all.
SHARED_SOURCES := $(call sources,workloads machine support)
TOOL_SOURCES := $(call sources,report timeline hunt compare run job check revisions sampling results registry suite)
ENGINE_PROGRAMS := $(ENGINE_SOURCES:bench/%.c=$(BUILD)/%) $(BUILD)/engines/waitgraph-turns $(BUILD)/engines/orc
WGBENCH := $(BUILD)/wgbench

.PHONY: all check-cc check-cxx stage bench releases compare hunt history bisect check manual amalgamation install uninstall dist clean help FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: stage $(WGBENCH) $(BUILD)/libwaitgraph.a $(ENGINE_PROGRAMS) ## build the library and wgbench: V=1 shows the commands

include bench/llvm/llvm.mk

check-cc:
	@sh bench/scripts/check_compiler.sh CC $(CC)
check-cxx:
	@sh bench/scripts/check_compiler.sh CXX $(CXX)

# Every object depends on this file, which changes with the flags and with the compilers' versions.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(WARNINGS) $(HARNESS_FLAGS) $(LIBRARIES) $(LLVM_COMPILE) \
    $(shell { $(CC) --version; $(CXX) --version; } 2>/dev/null)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@[ "$$FLAGS" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$FLAGS" >$@

$(BUILD)/objects/src/%.o: src/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILING) $(COMPILE) $(WARNINGS) -MMD -MP -c -o $@ $<

$(call objects,$(ENGINE_SOURCES)): $(BUILD)/objects/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILING) $(COMPILE) $(WARNINGS) -Isrc -Ibench -MMD -MP -c -o $@ $<

$(BUILD)/objects/%.o: %.c $(BUILD)/flags | check-cc
	@mkdir -p $(@D)
	$(COMPILING) $(HARNESS_COMPILE) $(WARNINGS) -MMD -MP -c -o $@ $<

# library_variant NAME,FLAGS: the library built again with other settings, as libNAME.a.
define library_variant
$(BUILD)/objects/$(1)/%.o: %.c $(BUILD)/flags
	@mkdir -p $$(@D)
	$$(call print_step,compile $$< for lib$(1).a) $$(COMPILE) $$(WARNINGS) $(2) -MMD -MP -c -o $$@ $$<
$(BUILD)/lib$(1).a: $(LIBRARY_SOURCES:%.c=$(BUILD)/objects/$(1)/%.o)
endef
$(eval $(call library_variant,counting,-DWG_COUNT_TURNS))

$(BUILD)/libwaitgraph.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/libworker.a: $(call objects,$(WORKER_SOURCES))
$(BUILD)/libshared.a: $(call objects,$(SHARED_SOURCES))
$(BUILD)/libtool.a: $(call objects,$(TOOL_SOURCES))
$(BUILD)/%.a:
	@rm -f $@
	$(LINKING) $(AR) rcs $@ $^

TOOL_LIBRARIES := $(BUILD)/libtool.a $(BUILD)/libshared.a $(BUILD)/libwaitgraph.a
WGBENCH_INPUTS := $(call objects,$(call sources,cli)) $(TOOL_LIBRARIES)
$(WGBENCH): $(WGBENCH_INPUTS)
	$(LINK)
$(BUILD)/engines/%: $(BUILD)/objects/bench/engines/%.o $(BUILD)/libworker.a $(BUILD)/libwaitgraph.a
	$(LINK)
	$(KEEP_OBJECTS)
$(BUILD)/engines/waitgraph-turns: $(call objects,bench/engines/waitgraph.c) $(BUILD)/libworker.a $(BUILD)/libcounting.a
	$(LINK)
$(BUILD)/engines/orc: $(call objects,$(call sources,engines/orc)) $(BUILD)/libworker.a $(BUILD)/libshared.a $(BUILD)/libwaitgraph.a
	$(LINK) -ldl
$(BUILD)/resample: $(call objects,bench/calibration/resample.c) $(TOOL_LIBRARIES)
	$(LINK)
$(BUILD)/pauses: $(call objects,bench/calibration/longest_call.c) $(BUILD)/libwaitgraph.a
	$(LINK)
$(BUILD)/read-speed: $(call objects,bench/calibration/read_speed.c) $(BUILD)/libwaitgraph.a
	$(LINK)

amalgamation: $(BUILD)/amalgamation/waitgraph.c ## write the library as one source file, in build/amalgamation
$(BUILD)/amalgamation/waitgraph.c: $(wildcard src/*) bench/scripts/amalgamate.sh
	$(call print_step,write $@) sh bench/scripts/amalgamate.sh $(@D)

# In the amalgamation only the public functions are not static. The soname changes with their ABI.
SONAME = libwaitgraph.so.0
$(BUILD)/$(SONAME): $(BUILD)/amalgamation/waitgraph.c $(BUILD)/flags
	$(LINKING) $(COMPILE) $(WARNINGS) -shared -Wl,-soname=$(SONAME) -o $@ $< $(LDFLAGS)

# wgbench builds commits with these, so that `compare` times what `run` does.
stage: export WG_CC = $(CC)
stage: export WG_CXX = $(CXX)
stage: export WG_COMPILE = $(COMPILE)
stage: export WG_CXX_COMPILE = $(CXX) -fPIC -gdwarf-4 $(CPPFLAGS) $(CXXFLAGS)
stage: export WG_FLAGS = $(strip $(REQUIRED) $(CPPFLAGS) $(CFLAGS))
stage: export WG_LIBRARIES = $(LIBRARIES)
stage: export WG_MAKE = $(USER_MAKE) LLVM_CONFIG='$(LLVM_CONFIG)'
stage: $(BUILD)/libworker.a
	@sh bench/scripts/stage.sh $(BUILD)

include bench/cli/variables.mk

bench: all ## time the suite: SUITE=quick FILTER= ENGINES="waitgraph llvm floor" REPO= REV= OUT= SHARD= ARGS=
	@$(WGBENCH) run $(OPTIONS)

releases: all $(if $(CAN_JIT),$(HOOK)) ## time ORC in every LLVM that is installed: ENGINES="orc:21 orc:22" SUITE=small FILTER= OUT= ARGS=
	@$(WGBENCH) run $(if $(ENGINES),,--engine=orc:all) $(if $(value SUITE),,--suite=small) $(OPTIONS)

compare: all ## compare two commits: BASE=HEAD NEW=(the working tree) METRIC=instructions THRESHOLD= REPO=
	@$(WGBENCH) compare $(OPTIONS)

hunt: all ## search for a workload whose cost grows too fast: ENGINES=llvm REV= BASE= NEW= BUDGET=seconds
	@$(WGBENCH) hunt $(OPTIONS)

history: all ## measure each commit in RANGE=a..b, or add the new ones to the timeline in STORE=dir
	@$(WGBENCH) history $(OPTIONS) -- $(if $(value RANGE),$(call quoted,RANGE),$(if $(value STORE),,$(call required,RANGE)))

# Naming the commit is a finding for wgbench, and success for make.
bisect: all ## name the first slow commit: GOOD=a BAD=b FILTER=workload
	@$(WGBENCH) bisect $(OPTIONS) -- $(call required,GOOD) $(call required,BAD) || exit $$(($$? - ($$? == 1)))

check: all ## check an engine against the contract: ENGINES=llvm REPO= REV= BUDGET=seconds
	@$(WGBENCH) check $(OPTIONS)

manual: $(WGBENCH) ## bring the manual's lists of commands and options up to date
	sh bench/scripts/manual.sh $(WGBENCH) docs

install: all $(BUILD)/$(SONAME) ## install under DESTDIR and PREFIX
uninstall: ## remove what install put there
dist: stage ## pack the sources as waitgraph-VERSION.tar.gz
install uninstall dist: export PREFIX := $(PREFIX)
install uninstall dist:
	sh bench/scripts/install.sh $@ $(BUILD)

clean: ## remove the build directory; results stay
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile bench/llvm/llvm.mk tests/tests.mk | expand -t 16

-include tests/tests.mk
-include $(wildcard $(BUILD)/objects/*/*.d $(BUILD)/objects/*/*/*.d $(BUILD)/objects/*/*/*/*.d)

# Converts make variables to wgbench options, and rejects a variable that the targets do not use.
OPTION_VARIABLES = suite:SUITE filter:FILTER output:OUT shard:SHARD repo:REPO threshold:THRESHOLD metric:METRIC budget:BUDGET revision:REV base:BASE new:NEW store:STORE

MEASUREMENT_VARIABLES = SUITE FILTER ENGINES METRIC OUT ARGS
USES_bench = $(MEASUREMENT_VARIABLES) REPO REV SHARD
USES_releases = $(MEASUREMENT_VARIABLES)
USES_compare = $(MEASUREMENT_VARIABLES) REPO REV THRESHOLD BUDGET BASE NEW SHARD
USES_history = $(MEASUREMENT_VARIABLES) REPO REV THRESHOLD BUDGET RANGE STORE
USES_bisect = $(MEASUREMENT_VARIABLES) REPO THRESHOLD BUDGET GOOD BAD
USES_hunt = ENGINES OUT ARGS REPO REV BUDGET BASE NEW
USES_check = ENGINES OUT ARGS REPO REV BUDGET
USES_bench-jit = OUT ARGS
USES_test = ONLY TRACES LONG JOBS
USES_lint = CLANG_FORMAT CLANG_TIDY
USES_fuzz = FUZZ_CC FUZZ_SECONDS
BUILD_VARIABLES = BUILD PREFIX DESTDIR CC CXX AR CPPFLAGS CFLAGS CXXFLAGS LDFLAGS LDLIBS WARNINGS LLVM_CONFIG OLDER_LLVMS \
                  V SHELL PATH TMPDIR

# Only the top-level make checks its variables, because a sub-make inherits those of its parent.
ACCEPTED_VARIABLES := $(BUILD_VARIABLES) $(foreach goal,$(MAKECMDGOALS),$(USES_$(goal)))
COMMAND_LINE_VARIABLES := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
BENCHMARK_GOAL := $(firstword $(foreach goal,$(MAKECMDGOALS),$(if $(filter ARGS,$(USES_$(goal))),$(goal))))
ifneq ($(and $(BENCHMARK_GOAL),$(filter 0,$(MAKELEVEL)),$(filter-out $(ACCEPTED_VARIABLES),$(COMMAND_LINE_VARIABLES))),)
$(error make $(BENCHMARK_GOAL) does not use $(filter-out $(ACCEPTED_VARIABLES),$(COMMAND_LINE_VARIABLES)); it takes $(USES_$(BENCHMARK_GOAL)))
endif

# Returns the unexpanded value of variable $(1), quoted for the shell.
quoted = '$(subst ','\'',$(value $(1)))'
required = $(if $(value $(1)),$(call quoted,$(1)),$(error make $@ needs $(1)=))
# CI environments often define these names, so their values from the environment are ignored.
ENVIRONMENT_IGNORED_bench = REPO REV
ENVIRONMENT_IGNORED_compare = REV
ENVIRONMENT_IGNORED_history = REV
get_ignored_variables = $(if $(filter environment,$(origin $(1))),$(ENVIRONMENT_IGNORED_$@))
format_option = $(if $(and $(filter $(2),$(filter-out $(call get_ignored_variables,$(2)),$(USES_$@))),$(value $(2))),--$(1)=$(call quoted,$(2)))
OPTIONS = $(ENGINES:%=--engine=%) $(ARGS) $(foreach pair,$(OPTION_VARIABLES),$(call \
    format_option,$(word 1,$(subst :, ,$(pair))),$(word 2,$(subst :, ,$(pair)))))
unexport RANGE GOOD BAD $(foreach pair,$(OPTION_VARIABLES),$(word 2,$(subst :, ,$(pair))))

# Rules for the targets that need LLVM. The LLVM_ variables are empty if LLVM is not installed.
LLVM_CONFIG ?= $(firstword $(shell for name in llvm-config-22 llvm-config-23 llvm-config-24 \
    llvm-config; do $$name --version 2>/dev/null | grep -q -e '^2[2-9]' -e '^[3-9][0-9]' && echo $$name; done))
LLVM_VERSION := $(if $(LLVM_CONFIG),$(shell $(LLVM_CONFIG) --version 2>/dev/null))
ifneq ($(LLVM_VERSION),)
LLVM_CONFIG := $(LLVM_CONFIG)
# An LLVM build tree has two include directories. Passing /usr/include again would break #include_next.
LLVM_INCLUDES := $(patsubst -I%,%,$(filter -I%,$(shell $(LLVM_CONFIG) --cppflags)))
# The adapter and the drop-in are C++17, as LLVM is. HOOK_FLAGS selects C++23 for the rest.
LLVM_FLAGS = -std=c++17 -DNDEBUG -fno-exceptions -fno-rtti \
             $(addprefix -isystem ,$(filter-out /usr/include /usr/include/,$(LLVM_INCLUDES)))
LLVM_COMPILE = $(CXX) $(LLVM_FLAGS) -gdwarf-4 $(CPPFLAGS) $(CXXFLAGS)
# get_llvm_link_flags KIND,COMPONENT: empty if this LLVM has no libraries of that kind.
get_llvm_link_flags = $(shell flags=$$($(LLVM_CONFIG) --link-$(1) --ldflags --libs $(2) 2>/dev/null) && echo $$flags)
LLVM_STATIC := $(call get_llvm_link_flags,static,support)
LLVM_SHARED := $(call get_llvm_link_flags,shared,orcjit)
LLVM_RUNPATH := -Wl,-rpath,$(shell $(LLVM_CONFIG) --libdir)
LLVM_LIBRARIES := $(or $(LLVM_STATIC),$(LLVM_SHARED) $(LLVM_RUNPATH)) \
                  $(filter -fsanitize% --coverage,$(CFLAGS)) $(LIBRARIES)
endif
GRAPH_HEADER = llvm/ExecutionEngine/Orc/WaitingOnGraph.h
LLVM_INCLUDE := $(patsubst %/$(GRAPH_HEADER),%,$(firstword $(wildcard $(LLVM_INCLUDES:%=%/$(GRAPH_HEADER)))))
HAS_HEADER = $(LLVM_INCLUDE)
NEED_LLVM = $(if $(HAS_HEADER),,$(error $@ needs LLVM 22 or later: install llvm-22-dev, or set LLVM_CONFIG))

# The preloaded library reads ORC's private members and patches x86-64 machine code.
JIT_REQUIREMENTS = the preloaded library needs Linux on x86-64, and the headers and shared library of LLVM 22 (Debian: llvm-22-dev)
CAN_HOOK := $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m))
CAN_JIT = $(and $(HAS_HEADER),$(LLVM_SHARED),$(filter 22.%,$(LLVM_VERSION)),$(CAN_HOOK))
# get_hook_path VERSION: the path of the hook library for one LLVM release.
get_hook_path = $(BUILD)/libwgjit-$(basename $(1)).so
ORC_ACCESS = -fno-access-control
SANITIZERS = $(filter -fsanitize% -fno-sanitize%,$(CFLAGS))
HARNESS_CXX_STANDARD = -std=c++23
HOOK_FLAGS = $(HARNESS_CXX_STANDARD) -g0 -fPIC -fvisibility=hidden $(ORC_ACCESS) $(SANITIZERS)
SHARED_LLVM = $(LLVM_SHARED) $(LLVM_RUNPATH) $(SANITIZERS) $(LDFLAGS) -pthread

.PHONY: recorder jit bench-jit

# `all` includes these two engines if ENGINES names them or they were built before.
all: $(foreach name,llvm drop-in,$(if $(filter $(name),$(ENGINES))$(wildcard $(BUILD)/engines/$(name)),$(BUILD)/engines/$(name)))

stage: export WG_LLVM = $(if $(LLVM_VERSION),$(LLVM_VERSION) with $(CXX) $(CXXFLAGS) -DNDEBUG)
stage: export WG_LLVM_COMPILE = $(LLVM_COMPILE)
stage: export WG_LLVM_LIBRARIES = $(LLVM_LIBRARIES)

# compile_llvm_object FLAGS: the recipe for a C++ file.
define compile_llvm_object
$(NEED_LLVM)
@mkdir -p $(@D)
$(COMPILING) $(LLVM_COMPILE) $(1) -Wall -Wextra $(filter -Werror,$(WARNINGS)) -Isrc -Ibench -MMD -MP -c -o $@ $<
endef

# The two engines share one adapter, so that their timings include the same overhead.
ADAPTER_OBJECTS := $(BUILD)/objects/bench/engines/llvm
LLVM_OBJECTS := $(BUILD)/objects/bench/llvm
$(ADAPTER_OBJECTS)/engine.o: bench/engines/llvm/engine.cpp $(BUILD)/flags
	$(call compile_llvm_object)
$(ADAPTER_OBJECTS)/drop-in.o: bench/engines/llvm/engine.cpp $(BUILD)/flags
	$(call compile_llvm_object,-include bench/llvm/drop_in/WaitingOnGraph.h)
$(BUILD)/objects/%.o: %.cpp $(BUILD)/flags | check-cxx
	$(call compile_llvm_object,$(HOOK_FLAGS))
# Each program is one translation unit, because parsing LLVM's headers takes most of a compilation.
HOOK_INCLUDES = -include bench/llvm/hook/orc_recorder.cpp -include bench/llvm/hook/self_test.cpp
$(LLVM_OBJECTS)/hook/hook.o: HOOK_FLAGS += $(HOOK_INCLUDES)
$(LLVM_OBJECTS)/wgrecord/record.o: HOOK_FLAGS += -include bench/llvm/hook/orc_recorder.cpp

$(BUILD)/engines/llvm: $(ADAPTER_OBJECTS)/engine.o $(BUILD)/libworker.a
$(BUILD)/engines/drop-in: $(ADAPTER_OBJECTS)/drop-in.o $(BUILD)/libworker.a $(BUILD)/libwaitgraph.a
$(BUILD)/engines/llvm $(BUILD)/engines/drop-in:
	@mkdir -p $(@D)
	$(LINKING) $(LLVM_COMPILE) -o $@ $^ $(LLVM_LIBRARIES)
	$(KEEP_OBJECTS)

recorder: $(if $(LLVM_STATIC),$(BUILD)/wgrecord) ## build wgrecord, which traces a link by LLVM's ORC
	$(NEED_LLVM)$(if $(LLVM_STATIC),,$(error wgrecord needs LLVM's static libraries; with the shared one alone, use `wgbench jit record`))
$(BUILD)/wgrecord: $(LLVM_OBJECTS)/wgrecord/record.o $(BUILD)/libwaitgraph.a
	$(LINKING) $(LLVM_COMPILE) -o $@ $^ $$(sed -n 's/.*"\(_ZN4llvm.*\)"$$/-Wl,--wrap=\1/p' bench/llvm/hook/orc_recorder.h) \
	    $$($(LLVM_CONFIG) --link-static --ldflags --libs orcjit) -l:libz.so.1 -l:libzstd.so.1 $(LLVM_LIBRARIES)

jit: all $(BUILD)/libwgjit.so ## build the library that `wgbench jit` preloads: OLDER_LLVMS="llvm-config-19 ..."
	$(if $(HOOK)$(OLDER_HOOKS),,$(error $(JIT_REQUIREMENTS); to record, LLVM 19 to 21 will do))
# Built without sanitizers, because it is loaded into arbitrary programs before their sanitizer starts.
$(BUILD)/libwgjit.so: bench/llvm/hook/preload.c bench/llvm/hook/function_hook.c bench/llvm/hook/hook.h bench/protocol/jit_shared_state.h bench/support/files.h $(BUILD)/flags | check-cc
	$(if $(CAN_HOOK),,$(error $(JIT_REQUIREMENTS)))
	$(LINKING) $(filter-out $(SANITIZERS),$(HARNESS_COMPILE)) $(WARNINGS) -shared -o $@ $(filter %.c,$^) $(LDFLAGS) -ldl -pthread
HOOK_SOURCES := $(addprefix bench/llvm/hook/,hook.cpp orc_recorder.cpp self_test.cpp)
HOOK_C_OBJECTS := $(addprefix $(LLVM_OBJECTS)/hook/,function_hook.o ring.o) $(BUILD)/libwaitgraph.a
HOOK_OBJECTS := $(LLVM_OBJECTS)/hook/hook.o $(HOOK_C_OBJECTS)
ifneq ($(CAN_JIT),)
HOOK := $(call get_hook_path,$(LLVM_VERSION))
jit: $(HOOK)
$(HOOK): $(HOOK_OBJECTS)
	$(LINKING) $(LLVM_COMPILE) -shared -Wl,--exclude-libs,ALL -o $@ $^ $(SHARED_LLVM)
endif

# define_older_hook_rule CONFIG,VERSION: defines the rule for the hook library of LLVM 19 to 21, which only records.
define define_older_hook_rule
ifneq ($(and $(CAN_HOOK),$(filter 19.% 20.% 21.%,$(2)),$(filter-out $(OLDER_HOOKS),$(call get_hook_path,$(2)))),)
OLDER_HOOKS += $(call get_hook_path,$(2))
$(call get_hook_path,$(2)): $(HOOK_SOURCES) $(wildcard bench/llvm/hook/*.h bench/protocol/jit_shared_state.h) $(HOOK_C_OBJECTS)
	$$(LINKING) $$(CXX) -DNDEBUG -fno-exceptions -fno-rtti $$(CPPFLAGS) \
	    $$(CXXFLAGS) $$(HOOK_FLAGS) $$(patsubst -I%,-isystem %,$$(filter-out -I/usr/include,$$(shell $(1) --cppflags))) \
	    -Wall -Wextra $$(filter -Werror,$$(WARNINGS)) -Isrc -Ibench -shared -Wl,--exclude-libs,ALL -o $$@ $(HOOK_INCLUDES) $$< \
	    $$(filter %.o %.a,$$^) $$(shell $(1) --link-shared --ldflags --libs orcjit) $$(LDFLAGS) -pthread
endif
endef
OLDER_LLVMS ?= $(LLVM_CONFIG) llvm-config-19 llvm-config-20 llvm-config-21 llvm-config
$(if $(filter jit test-programs,$(MAKECMDGOALS)),$(foreach config,$(OLDER_LLVMS),$(eval \
    $(call define_older_hook_rule,$(config),$(shell $(config) --version 2>/dev/null)))))
jit: $(OLDER_HOOKS)

bench-jit: all ## time whole JIT programs on LLVM's graph and on ours: OUT= ARGS=
	@$(if $(CAN_JIT),$(MAKE) -s jit && sh bench/scripts/bench_jit.sh $(WGBENCH) $(call quoted,OUT) $(ARGS),echo "Skipped: $(JIT_REQUIREMENTS)")

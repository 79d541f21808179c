# Tests, linters and fuzzers. The top Makefile includes this.
.PHONY: test test-programs lint check-layers fuzz fuzz-trace fuzz-xray

TEST_SUPPORT := $(call objects,$(filter-out %/random_trace.c %/light.c,$(wildcard tests/support/*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit/%,$(wildcard tests/unit/*.c)) \
              $(BUILD)/tests/unit/model-linkcut $(BUILD)/tests/unit/model-trimming $(BUILD)/tests/unit/growth-linkcut
TEST_LIBRARIES = $(TEST_SUPPORT) $(BUILD)/libtool.a $(BUILD)/libshared.a
HAS_LLVM := $(and $(HAS_HEADER),$(shell command -v $(firstword $(CXX))))

$(eval $(call library_variant,small,-DWG_CAPACITY=16384))
# This variant sends nearly every root query to the link-cut tree, which tests would rarely reach otherwise.
$(eval $(call library_variant,linkcut,-DWG_COUNT_TURNS '-DWG_WALK_CREDIT(words)=((words) / 64)'))
# This variant resizes and sweeps a small graph as often as a large one.
$(eval $(call library_variant,trimming,-DWG_TRIM_THRESHOLD_BYTES=0 -DWG_MIN_ARRAY_BYTES=32 '-DWG_WALK_CREDIT(words)=((words) / 8)'))

$(BUILD)/tests/unit/%: $(BUILD)/objects/tests/unit/%.o $(TEST_LIBRARIES) $(BUILD)/libwaitgraph.a
	$(LINK) -pthread
$(BUILD)/tests/unit/%-linkcut: $(BUILD)/objects/tests/unit/%.o $(TEST_LIBRARIES) $(BUILD)/liblinkcut.a
	$(LINK)
$(BUILD)/tests/unit/%-trimming: $(BUILD)/objects/tests/unit/%.o $(TEST_LIBRARIES) $(BUILD)/libtrimming.a
	$(LINK)
$(BUILD)/tests/unit/growth $(BUILD)/tests/unit/memory: $(BUILD)/tests/unit/%: $(BUILD)/objects/tests/unit/%.o $(TEST_LIBRARIES) $(BUILD)/libcounting.a
	$(LINK)
$(BUILD)/tests/unit/capacity: $(call objects,tests/unit/capacity.c) $(TEST_LIBRARIES) $(BUILD)/libsmall.a
	$(LINK)
$(BUILD)/tests/random_trace: $(call objects,tests/support/random_trace.c) $(TEST_LIBRARIES) $(BUILD)/libwaitgraph.a
	$(LINK)
# wgbench-light is in wgbench's directory, so that it finds the same files. Once built, `all` updates it.
all: $(wildcard $(WGBENCH)-light)
$(WGBENCH)-light: $(call objects,tests/support/light.c) $(WGBENCH_INPUTS) | $(WGBENCH)
	$(LINK) $$(nm $< | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')
$(BUILD)/tests/faulty: $(call objects,tests/engines/faulty.c) $(BUILD)/libworker.a
	$(LINK)
# As one translation unit, since LLVM's headers take most of the time to compile.
$(BUILD)/tests/random_orc: $(wildcard tests/orc/*) $(BUILD)/flags
	@mkdir -p $(@D)
	$(LINKING) printf '#include "%s"\n' $(filter %.cpp,$^) | $(LLVM_COMPILE) $(HARNESS_CXX_STANDARD) -O1 -g0 -fvisibility=hidden \
	    -Wall -Wextra $(filter -Werror,$(WARNINGS)) -o $@ -x c++ - -x none $(SHARED_LLVM)
$(BUILD)/tests/llvm_variant.so: $(BUILD)/objects/tests/jit/llvm_variant.o $(HOOK_OBJECTS)
	@mkdir -p $(@D)
	$(LINKING) $(LLVM_COMPILE) -shared -Wl,--wrap=install_hook -o $@ $^ $(SHARED_LLVM)
LLVM_C_HEADERS = $(LLVM_INCLUDES:%=-isystem %)
$(BUILD)/tests/tiny_jit.so: tests/jit/tiny_jit.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(LINKING) $(HARNESS_COMPILE) $(WARNINGS) $(LLVM_C_HEADERS) -shared -o $@ $< $(SHARED_LLVM)
$(BUILD)/tests/tiny_jit: $(BUILD)/tests/tiny_jit.so
	$(LINKING) $(COMPILE) -o $@ $(abspath $<) $(LDFLAGS)

test-programs: all $(WGBENCH)-light $(UNIT_TESTS) $(BUILD)/tests/random_trace $(BUILD)/tests/faulty $(BUILD)/$(SONAME) \
               $(if $(HAS_LLVM),$(BUILD)/engines/llvm $(BUILD)/engines/drop-in \
                   $(and $(LLVM_STATIC),$(filter 22.%,$(LLVM_VERSION)),$(BUILD)/wgrecord) $(if $(CAN_JIT),$(BUILD)/libwgjit.so $(HOOK) $(if $(LONG),$(OLDER_HOOKS)) $(addprefix $(BUILD)/tests/,random_orc llvm_variant.so tiny_jit)))

# Uses as many jobs as tests/run.sh does, unless the caller passed -j.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(or $(JOBS),$(shell expr 3 "*" $$(nproc))))

test: ## run the tests: ONLY=text picks by name, LONG=1 adds the long ones, TRACES="DIR..." further traces
	@$(MAKE) $(IN_PARALLEL) test-programs
	@LLVM_INCLUDE='$(LLVM_INCLUDE)' sh tests/run.sh $(BUILD) $(TRACES)

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
C_FILES = $(filter-out bench/llvm/programs/%,$(wildcard src/*.c bench/*/*.c bench/*/*/*.c tests/*/*.c))
CXX_FILES = $(filter-out bench/llvm/programs/%,$(wildcard bench/*/*/*.cpp tests/*/*.cpp))
lint: ## run the linters, and the compiler with warnings as errors
	$(NEED_LLVM)
	$(CLANG_FORMAT) --dry-run --Werror $(C_FILES) $(CXX_FILES) \
	    $(wildcard src/*.h bench/*/*.h bench/*/*/*.h tests/*/*.h docs/example/*/*.[ch])
	shellcheck -x $(wildcard .ci/run tests/*.sh tests/*/*.sh tests/stubs/*/* bench/scripts/*.sh)
	printf '%s\n' $(C_FILES) | xargs -P 2 -I FILE $(CLANG_TIDY) --quiet FILE -- $(HARNESS_FLAGS) $(LLVM_C_HEADERS)
	$(CLANG_TIDY) --quiet $(wildcard docs/example/*/*.c) -- $(STANDARD) $(WARNINGS) -Werror -Idocs/example/src -Ibench
	printf '%s\n' $(CXX_FILES) | xargs -P 2 -I FILE $(CLANG_TIDY) --quiet FILE -- $(LLVM_FLAGS) $(HARNESS_CXX_STANDARD) $(ORC_ACCESS) -Isrc -Ibench
	$(MAKE) BUILD=$(BUILD)/strict WARNINGS='$(WARNINGS) -Werror' test-programs check-layers

$(call objects,bench/calibration/link.c): private HARNESS_FLAGS += $(LLVM_C_HEADERS)
check-layers: $(call objects,$(filter src/% bench/%,$(C_FILES))) $(HOOK_OBJECTS) $(LLVM_OBJECTS)/wgrecord/record.o \
              $(ADAPTER_OBJECTS)/engine.o $(ADAPTER_OBJECTS)/drop-in.o
	@sh bench/scripts/check_layers.sh $(filter %.o,$^)

FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz
$(FUZZ)/%: tests/fuzz/%.c $(LIBRARY_SOURCES) $(SHARED_SOURCES) $(wildcard src/*.h bench/*/*.h bench/*/*/*.h)
	@mkdir -p $@-corpus
	$(FUZZ_CC) $(HARNESS_FLAGS) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -o $@ $< \
	    $(LIBRARY_SOURCES) $(SHARED_SOURCES)

fuzz: fuzz-trace fuzz-xray ## fuzz both parsers under sanitizers for FUZZ_SECONDS each; needs clang
fuzz-trace: $(FUZZ)/trace $(BUILD)/tests/random_trace
	for seed in 1 2 3 4 5 6 7 8; do $(BUILD)/tests/random_trace $$seed | head -c 3000 >$<-corpus/$$seed; done
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -artifact_prefix=$<- -dict=tests/fuzz/trace.dict $<-corpus
fuzz-xray: $(FUZZ)/xray
	for log in tests/data/*.xray; do head -c 1024 $$log >$<-corpus/$${log##*/}; done
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -artifact_prefix=$<- $<-corpus

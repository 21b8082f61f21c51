# `make` builds the program and the libraries, and installs nothing. `make help` lists the rest.
VERSION := 0.1.0
ABI := 0

BUILD ?= build
PREFIX ?= /usr/local
CUDA_HOME ?= /usr/local/cuda
CFLAGS ?= -O2 -g
SANITIZE ?=
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# ---- What this machine has ----

CUDART := $(shell scripts/find-cudart.sh '$(CUDA_HOME)')
# An archive where there is one, so that what is built runs on machines without the library.
archive_or_shared = $(or $(filter /%,$(shell $(CC) -print-file-name=lib$(1).a)),-l$(1))
YAML ?= $(call archive_or_shared,yaml)
JANSSON ?= $(call archive_or_shared,jansson)
THIRD_PARTY := $(YAML) $(CUDART)
SYSTEM_LIBRARIES := -lm -ldl -lpthread -lrt

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
  -fno-omit-frame-pointer)
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -DSTRIDEWISE_VERSION='"$(VERSION)"' -Iinclude -Isrc \
  -I$(BUILD) $(if $(CUDART),-DHAVE_CUDA -isystem $(CUDA_HOME)/include) $(CPPFLAGS) $(WARNINGS)
TEST_FLAGS := -Itests -DBUILD_DIRECTORY='"$(BUILD)"' -DCUDA_DIRECTORY='"$(CUDA_HOME)"'
COMPILE := $(CC) $(SOURCE_FLAGS) -fPIC -fvisibility=hidden -ffp-contract=off $(SANITIZER_FLAGS) \
  $(CFLAGS)
LINK := $(CC) $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS)

# ---- Sources, found by their place ----

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
PRODUCT_SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
LIBRARY_SOURCES := $(filter-out src/cli/%,$(PRODUCT_SOURCES))
CLI_SOURCES := $(filter src/cli/%,$(PRODUCT_SOURCES))
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
SOURCES := $(PRODUCT_SOURCES) $(wildcard tests/*/*.c bench/*.c examples/*.c)

# Each folder of tests is one program, whose main is Criterion's unless it has its own.
SUITES ?= $(filter-out support fuzz gpu,$(notdir $(patsubst %/,%,$(sort $(dir \
  $(wildcard tests/*/*.c))))))
TESTS := $(SUITES:%=$(BUILD)/tests/%)
FUZZERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
BENCHMARKS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

# `#include "embedded/PATH.inc"` gives the bytes of src/PATH and a final 0, as an initialiser list.
EMBEDDED := $(addprefix $(BUILD)/,$(shell grep -ho 'embedded/[^"]*\.inc' $(SOURCES)))

STATIC := $(BUILD)/libstridewise.a
SHARED := $(BUILD)/libstridewise.so
# Tests, fuzzers and benchmarks link these, to reach what the libraries hide.
INTERNALS := $(BUILD)/objects/cli.a $(BUILD)/objects/library.a

# ---- Targets ----

# For the targets that run make again: every core, unless the caller has chosen.
AGAIN = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all help demo test check test-programs test-gpu benchmarks examples fuzz fuzzers coverage \
  bundle install lint format objects clean always
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

all: $(BUILD)/stridewise $(STATIC) $(SHARED) ## the program and both libraries
	@$(if $(CUDART),,echo 'No CUDA toolkit 12.8 or later in $(CUDA_HOME): the cuda device is off.')

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

demo: ## installs missing packages, runs pixel_shuffle_add and compares it with eager
	@scripts/packages.sh build
	@$(MAKE) $(AGAIN) all
	@scripts/demo.sh $(BUILD)

test: ## installs missing packages and runs the tests, then again under ASan and UBSan
	@scripts/packages.sh build test
	@$(MAKE) $(AGAIN) all check
	@MAKE='$(MAKE)' CC='$(CC)' scripts/test-install.sh $(BUILD)
	@STRIDEWISE_CPU_CHECKS=reverse,sanitize $(MAKE) $(AGAIN) check BUILD=$(BUILD)/sanitized \
	  SANITIZE=address,undefined CFLAGS='$(CFLAGS) -O1'

check: test-programs ## runs the tests once; SUITES='ir api' picks folders
	@scripts/test.sh $(BUILD) $(TESTS) $(EXAMPLES)

test-programs: $(BUILD)/stridewise $(TESTS) $(EXAMPLES)

test-gpu: $(BUILD)/stridewise $(BUILD)/tests/gpu $(EXAMPLES) ## the tests that need a GPU
	@scripts/test.sh $(BUILD) $(BUILD)/tests/gpu $(EXAMPLES)

benchmarks: $(BENCHMARKS) ## builds the programs in bench/
examples: $(EXAMPLES) ## builds the programs in examples/
fuzzers: $(FUZZERS)
objects: $(call objects,$(SOURCES))

FUZZ_SECONDS ?= 600
fuzz: ## runs each fuzz target for FUZZ_SECONDS
	@$(MAKE) $(AGAIN) fuzzers BUILD=$(BUILD)/fuzzing CC=clang CFLAGS='-O1 -g1' \
	  SANITIZE=address,undefined,fuzzer-no-link
	@scripts/fuzz.sh $(BUILD)/fuzzing $(FUZZ_SECONDS)

coverage: ## the lines that the tests reach, by folder
	@MAKE='$(MAKE)' scripts/coverage.sh $(BUILD)/coverage

BUNDLE ?= $(BUILD)/bundle
bundle: all $(BUILD)/tests/gpu $(BENCHMARKS) $(EXAMPLES) ## a folder that runs on another machine
	@scripts/bundle.sh $(BUILD) $(BUNDLE) $(BUILD)/stridewise $(filter-out all,$^)

install: all ## into DESTDIR and PREFIX
	@scripts/install.sh $(BUILD) '$(DESTDIR)' '$(PREFIX)' $(VERSION) $(ABI) \
	  '$(filter -l%,$(THIRD_PARTY)) $(SYSTEM_LIBRARIES)'

lint: $(EMBEDDED) ## formatting, clang-tidy, include rules, scripts; FILES='...' picks C files
	@scripts/lint.sh $(FILES) -- $(SOURCE_FLAGS) $(TEST_FLAGS)

format: ## rewrites the C files in the project's format
	clang-format -i $(SOURCES) $(wildcard include/*.h src/*/*.h src/*/*/*.h tests/*/*.h \
	  tests/*/*/*.[ch] bench/*.h python/extension/*.[ch])

clean:
	rm -rf $(BUILD)

# ---- Rules ----

# Rewritten only when it changes, so that other flags or a removed source cause a rebuild.
remember = @mkdir -p $(@D); echo '$(subst ',,$(1))' | cmp -s - $@ || echo '$(subst ',,$(1))' >$@
$(BUILD)/objects/flags: always
	$(call remember,$(COMPILE) $(LDFLAGS))
$(BUILD)/objects/sources: always
	$(call remember,$(LIBRARY_SOURCES) $(CLI_SOURCES) $(SUPPORT_SOURCES))

$(BUILD)/embedded/%.inc: src/% scripts/embed.sh
	@mkdir -p $(@D)
	scripts/embed.sh $< >$@

$(BUILD)/objects/%.o: %.c $(BUILD)/objects/flags | $(EMBEDDED)
	@mkdir -p $(@D)
	@echo 'CC $<'
	@$(COMPILE) $(if $(filter tests/% bench/%,$<),$(TEST_FLAGS)) -MMD -MP -c $< -o $@

$(BUILD)/objects/library.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/objects/cli.a: $(call objects,$(filter-out src/cli/main.c,$(CLI_SOURCES)))
$(BUILD)/objects/support.a: $(call objects,$(SUPPORT_SOURCES))
$(STATIC): $(BUILD)/objects/stridewise.o
%.a: $(BUILD)/objects/sources
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

# One object in which only the sw_ names are global, so that neither our internals nor our copies
# of cudart and libyaml can meet the host program's.
$(BUILD)/objects/stridewise.o: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/objects/sources
	@$(CC) -r -nostdlib -Wl,--force-group-allocation $(filter %.o,$^) \
	  $(filter %.a,$(THIRD_PARTY)) -o $@
	@$(OBJCOPY) --wildcard --keep-global-symbol='sw_*' $@

link = @mkdir -p $(@D); echo 'LINK $@'; $(LINK) $(filter %.o %.a,$^) $(1) $(SYSTEM_LIBRARIES) -o $@
SONAME := -Wl,-soname,libstridewise.so.$(ABI)

$(SHARED).$(VERSION): $(BUILD)/objects/stridewise.o
	$(call link,-shared $(SONAME) $(filter -l%,$(THIRD_PARTY)))

$(SHARED): $(SHARED).$(VERSION)
	@ln -sf $(<F) $@.$(ABI)
	@ln -sf $(<F) $@

$(BUILD)/stridewise: $(call objects,$(CLI_SOURCES)) $(STATIC)
	$(call link,$(JANSSON) $(filter -l%,$(THIRD_PARTY)))

$(BUILD)/examples/%: $(BUILD)/objects/examples/%.o $(STATIC)
	$(call link,$(filter -l%,$(THIRD_PARTY)))

$(BUILD)/bench/%: $(BUILD)/objects/bench/%.o $(INTERNALS)
	$(call link,$(JANSSON) $(THIRD_PARTY))

$(BUILD)/fuzz/%: $(BUILD)/objects/tests/fuzz/%.o $(INTERNALS)
	$(call link,-fsanitize=fuzzer $(JANSSON) $(THIRD_PARTY))

# tests/support/allocation.c stands between the code and the allocator, to fail it on demand.
WRAPPED := malloc calloc realloc strdup aligned_alloc
ALWAYS_LINKED := tests/support/allocation.c tests/support/skips.c
# With -rdynamic, an export that a test loads can call tests/export/cuda_shim.c.
TEST_LIBRARIES := $(WRAPPED:%=-Wl,--wrap=%) -rdynamic -Wl,--as-needed -lcriterion -lisl
$(BUILD)/tests/%: $$(call objects,$$(wildcard tests/$$*/*.c) $(ALWAYS_LINKED)) \
  $(BUILD)/objects/support.a $(INTERNALS)
	$(call link,$(TEST_LIBRARIES) $(JANSSON) $(THIRD_PARTY))

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)))

# `make` builds build/weft and build/libweft.a. `make VARIANT=asan` (or tsan) builds the same under
# sanitizers in build/VARIANT. WERROR=1 turns warnings into errors, as CI does.
PACKAGES := glib-2.0 gio-2.0 gmodule-no-export-2.0 libcjson gsl libprotobuf-c
VARIANT ?=
BUILD := build$(if $(VARIANT),/$(VARIANT))

FLAGS_ := -O2 -g
FLAGS_asan := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_tsan := -O1 -g1 -fsanitize=thread
FLAGS_fuzz := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
# A sweep's workers leave by _exit, which would not write their counts.
FLAGS_coverage := -O1 -g --coverage -D_exit=exit
CFLAGS ?= $(FLAGS_$(VARIANT))
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
# At -O1, GCC 12 takes the address of a static function for that of a local variable.
WARNINGS += $(if $(VARIANT),-Wno-unknown-warning-option -Wno-dangling-pointer)
# The same objects go into the program and into libweft.so.
PIC := -fPIC -fno-semantic-interposition
# No fused multiply-add: the same setup gives the same bytes on every machine. Without errno, a root
# or a rounding is one instruction.
LANGUAGE := -std=gnu11 -ffp-contract=off -fno-math-errno -Isim -Itests -isystem build/generated \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72 \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LDLIBS := $(shell pkg-config --libs $(PACKAGES)) -lm -pthread

ifneq ($(MAKECMDGOALS),clean)
ifneq ($(shell pkg-config --exists $(PACKAGES) && command -v protoc-c >/dev/null && echo found),found)
$(error Weft needs pkg-config, protoc-c and $(PACKAGES). On Debian or Ubuntu, scripts/setup installs them)
endif
endif

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CLI_SOURCES := $(sort $(wildcard sim/cli/*.c))
LIB_SOURCES := $(filter-out $(CLI_SOURCES),$(sort $(shell find sim -name '*.c')))
PROTOBUF := build/generated/chakra.pb-c
SUPPORT_SOURCES := $(sort $(wildcard tests/support/*.c))
TEST_SOURCES := $(sort $(shell find tests -name 'test_*.c'))
TESTS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

.PHONY: all tests docs clean print-flags print-libraries FORCE
.SECONDARY:
all: $(BUILD)/weft
tests: $(BUILD)/weft $(TESTS)

$(BUILD)/weft: $(call objects,$(CLI_SOURCES)) $(BUILD)/libweft.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libweft.a: $(call objects,$(LIB_SOURCES) $(PROTOBUF).c)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/libtestsupport.a: $(call objects,$(SUPPORT_SOURCES))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libtestsupport.a $(BUILD)/libweft.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(PIC) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# Rewrites a generated file only if it changed, so that nothing is rebuilt in vain.
define update
@mkdir -p $(@D) && $(1) >$@.$$$$ && if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi
endef

CONFIGS := $(sort $(shell find configs -type f ! -name '.*' 2>/dev/null))
build/generated/configs.list: FORCE
	$(call update,echo $(CONFIGS))
build/generated/configs.inc: build/generated/configs.list $(CONFIGS) scripts/lib/embed
	$(call update,scripts/lib/embed $(CONFIGS))
$(BUILD)/obj/sim/core/embedded.o: build/generated/configs.inc

# All that a result depends on: not the report, the command line, or the sweep around the run.
AROUND_RUNS := api/ cli/ report/ search/ sweep/ validate/ formats/nccl_tests/ setup/keys_ \
	run/explain run/trace_digest run/trials run/work_pool run/resolution
MODEL_SOURCES := $(filter-out $(foreach name,$(AROUND_RUNS),sim/$(name)%),$(sort $(shell find sim -name '*.[ch]')))
build/generated/model_version.inc: FORCE
	$(call update,cat $(MODEL_SOURCES) | sha256sum | sed -E 's/(.{12}).*/"\1"/')
$(BUILD)/obj/sim/core/version.o: build/generated/model_version.inc

COMMANDS := $(patsubst sim/cli/command_%.c,%,$(filter sim/cli/command_%.c,$(CLI_SOURCES)))
build/generated/commands.inc: FORCE
	$(call update,echo '$(foreach name,$(COMMANDS),COMMAND($(name)))')
$(BUILD)/obj/sim/cli/main.o: build/generated/commands.inc

$(PROTOBUF).c $(PROTOBUF).h &: sim/formats/chakra/chakra.proto
	@mkdir -p $(@D)
	protoc-c -I$(<D) --c_out=$(@D) $<
$(call objects,$(PROTOBUF).c): WARNINGS :=
$(call objects,$(wildcard sim/formats/chakra/*.c)): $(PROTOBUF).h

# The public headers, where the examples find them before they are installed.
PUBLIC_HEADERS := sim/api/weft.h $(addprefix sim/network/packet/,plugin.h congestion/congestion.h balancing/balancer.h)
build/generated/weft: $(PUBLIC_HEADERS)
	@mkdir -p $@ && cp $^ $@ && touch $@

# Rewrites the tables of keys in docs/setup.md from the program's own.
docs: $(BUILD)/weft
	{ sed '/^## Keys$$/q' docs/setup.md; echo; $< keys --markdown; } >build/setup.md
	mv build/setup.md docs/setup.md

print-flags: build/generated/weft $(PROTOBUF).h $(addprefix build/generated/,configs.inc commands.inc model_version.inc)
	@echo $(LANGUAGE)

print-libraries:
	@echo $(LDLIBS)

clean:
	rm -rf build

-include $(patsubst %.o,%.d,$(call objects,$(CLI_SOURCES) $(LIB_SOURCES) $(SUPPORT_SOURCES) $(TEST_SOURCES)))
include packaging/install.mk
-include tests/fuzz/fuzz.mk

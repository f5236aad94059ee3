# `make VARIANT=fuzz CC=clang fuzzers` builds a libFuzzer binary for each tests/fuzz/fuzz_NAME.c.
# scripts/fuzz does that and runs them.
FUZZ_SOURCES := $(sort $(wildcard tests/fuzz/fuzz_*.c))
FUZZ_HARNESS := $(sort $(wildcard tests/fuzz/harness*.c))

.PHONY: fuzzers
fuzzers: $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(FUZZ_SOURCES))

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(call objects,$(FUZZ_HARNESS)) $(BUILD)/libweft.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(patsubst %.o,%.d,$(call objects,$(FUZZ_SOURCES) $(FUZZ_HARNESS)))

# `make` builds build/firn. The README has the demos, and docs/architecture.md the test targets.

BUILD ?= build
STRICT ?= $(BUILD)/strict
CFLAGS ?= -O2 -g -flto=auto
PYTHON := /usr/bin/python3
BENCH := PYTHONPATH=tests scripts/with-tools python
PREFIX ?= /usr/local
ARCH ?= $(shell uname -m)
# A build for another processor sets CC and these two. The emulator runs what was built.
PKG_CONFIG ?= pkg-config
EMULATOR ?=
MINUTES ?= 10
FUZZ_SECONDS ?= 300
SWEEP ?= all
BENCHMARKS ?= run many_files streams stream_stages formats scale connect upkeep delete repair lint plain replay growth year
JOBS := -j$(shell nproc)
# More than the CPUs, since many tests mostly wait for Kafka.
PYTEST_JOBS := -n 4

LIBRARIES := rdkafka jansson libcurl libgcrypt avro-c libzstd snappy zlib libisal libxxhash \
    libmicrohttpd libpcre2-8 expat liblz4 libbrotlidec libnghttp2 libssl libcrypto libmurmurhash \
    stringencoders
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
# pkg-config is asked once, and not before packages are installed.
cflags = $(eval cflags := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))$(cflags)
libs = $(eval libs := $(shell $(PKG_CONFIG) --libs $(LIBRARIES)))$(libs)
COMPILE = -std=c11 -D_GNU_SOURCE -pthread -I. $(cflags)
LINK = -pthread $(libs) -lroaring -lm
# At its full depth, the analyser alone would take half of the time that CI has.
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=20000
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

FOLDERS := base net model iglu schemas transform formats storage warehouse loader
SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
C_FILES := $(shell find $(FOLDERS) packaging tests -name '*.[ch]')

.PHONY: all install dist deb dist-test clean-test fuzz fuzzers races clean demo demo-stream test unit interop gcs trino chaos mapping model sweep bench soak lint format docs
.SECONDARY:

all: $(BUILD)/firn

$(BUILD)/firn: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libfirn.a: $(filter-out %/main.o,$(OBJECTS))
	$(RM) $@ && $(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/libfirn.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) -lcmocka

$(BUILD)/tests/fuzz/protobuf: LDFLAGS += -Wl,--wrap=grpc_await
$(FUZZERS): %: %.o $(BUILD)/libfirn.a
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(FUZZERS:=.d)

install: SHARE = $(DESTDIR)$(PREFIX)/share
install: $(BUILD)/firn
	install -D $< '$(DESTDIR)$(PREFIX)/bin/firn'
	install -D -m 644 deploy/completion.bash '$(SHARE)/bash-completion/completions/firn'
	install -d '$(SHARE)/man/man1' '$(SHARE)/doc/firn'
	scripts/man-page $(EMULATOR) $< >'$(SHARE)/man/man1/firn.1'
	cp -R README.md docs examples '$(SHARE)/doc/firn'

# The archive and the Debian package, from Debian 13's libraries whatever this machine has.
dist deb:
	@scripts/in-debian 13 $(ARCH) packaging/for-arch $(ARCH) packaging/archive
	@cp -v build/debian-13-$(ARCH)/firn*.tar.gz build/debian-13-$(ARCH)/firn*.deb build

dist-test:
	@scripts/need-packages build interop roots
	@$(MAKE) -s dist ARCH=x86_64
	@$(MAKE) -s dist ARCH=aarch64
	scripts/with-tools python -m pytest tests/archive
	scripts/in-debian 13 aarch64 packaging/for-arch aarch64 make -s $(JOBS) BUILD=build/unit CFLAGS=-O2 unit
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn BUILD_ACTION=1 \
	    scripts/with-tools python -m pytest tests/interop/test_release.py -k builds

# The README's two commands, in a root of each Debian that starts without a compiler or ../shared.
clean-test:
	scripts/in-debian 12 clean make demo test
	scripts/in-debian 13 clean make demo test

demo:
	@scripts/need-packages build
	@$(MAKE) -s $(JOBS) all
	@examples/demo $(BUILD)/firn $(BUILD)/demo

demo-stream:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	@PYTHONPATH=tests examples/demo-stream $(BUILD)/firn $(BUILD)/demo

# The command-line tests run the sanitized binary too.
test:
	@scripts/need-packages build test
	@$(MAKE) -s $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' all unit
	FIRN=$(BUILD)/sanitized/firn $(PYTHON) -m pytest $(PYTEST_JOBS) tests/cli

unit: $(UNIT_TESTS)
	@for test in $^; do $(EMULATOR) $$test || exit 1; done

interop:
	@scripts/need-packages build interop bundle
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn scripts/with-tools python -m pytest $(PYTEST_JOBS) tests/interop

fuzz:
	@scripts/need-packages build fuzz
	@$(MAKE) -s $(JOBS) all
	@$(MAKE) -s $(JOBS) BUILD=$(BUILD)/fuzz CC=clang \
	    CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link $(FUZZ_FLAGS)' fuzzers
	@printf '%s\n' $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzz/%) | \
	    xargs -P $(shell nproc) -n 1 scripts/fuzz $(BUILD)/firn $(FUZZ_SECONDS)

fuzzers: $(FUZZERS)

races:
	@scripts/need-packages build test
	@$(MAKE) -s $(JOBS) BUILD=$(BUILD)/races CFLAGS='-O1 -g -fsanitize=thread' \
	    LDFLAGS=tests/races/c11_threads.c all unit
	FIRN=$(BUILD)/races/firn TSAN_OPTIONS=suppressions=$(CURDIR)/tests/races/suppressions \
	    $(PYTHON) -m pytest $(PYTEST_JOBS) tests/cli

# Not part of CI, since this emulator takes minutes to build.
gcs:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn FAKE_GCS_SERVER=1 scripts/with-tools python -m pytest -k gcs tests/interop

# Nor is Trino, which is 1.4 GB.
trino:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn TRINO=1 scripts/with-tools python -m pytest -k trino tests/interop

chaos:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn CHAOS_EVENTS=1000000 CHAOS_ROUNDS=2 \
	    scripts/with-tools python -m pytest -s tests/interop/test_kafka_chaos.py
	FIRN=$(BUILD)/firn CHAOS_EVENTS=200000 CHAOS_ROUNDS=2 \
	    scripts/with-tools python -m pytest -s tests/interop/test_pubsub_chaos.py
	FIRN=$(BUILD)/firn CHAOS_EVENTS=200000 CHAOS_ROUNDS=2 \
	    scripts/with-tools python -m pytest -s tests/interop/test_kinesis_chaos.py

mapping:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn MAPPING_THOROUGH=1 \
	    scripts/with-tools python -m pytest $(PYTEST_JOBS) tests/interop/test_full_mapping.py \
	    tests/interop/test_inferred_schemas.py

# More seeds and steps of the test that mixes all commands than CI has time for.
model:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn UPKEEP_SEEDS=25 UPKEEP_STEPS=40 \
	    scripts/with-tools python -m pytest $(PYTEST_JOBS) tests/interop/test_upkeep_property.py

# Each fault at each call. CI tries a sample; SWEEP=10 tries each fault at ten calls.
sweep:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	FIRN=$(BUILD)/firn SWEEP=$(SWEEP) scripts/with-tools python -m pytest $(PYTEST_JOBS) \
	    tests/cli/test_sweep.py tests/interop/test_catalog_sweep.py tests/interop/test_bigquery_sweep.py \
	    tests/interop/test_bigquery_repair.py tests/interop/test_azure.py

bench:
	@scripts/need-packages build interop bench
	@$(MAKE) -s $(JOBS) all
	$(BENCH) bench/all.py $(BUILD)/firn $(BENCHMARKS:%=bench/%.py)

soak:
	@scripts/need-packages build interop
	@$(MAKE) -s $(JOBS) all
	$(BENCH) bench/soak.py $(BUILD)/firn --minutes $(MINUTES)

lint:
	@scripts/need-packages build test lint
	@clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) -s $(JOBS) BUILD=$(STRICT) CFLAGS='$(CFLAGS) -Werror' all
	$(STRICT)/firn lint examples
	@printf '#include "%s"\n' $(filter-out tests/%,$(filter %.h,$(C_FILES))) | \
	    $(CC) $(COMPILE) $(WARNINGS) -Werror -fsyntax-only -x c -
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -P $(shell nproc) -n 8 sh -c 'clang-tidy --quiet "$$@" -- $(COMPILE) $(ANALYZER)' clang-tidy
	scripts/with-tools ruff check
	scripts/with-tools ruff format --check
	scripts/with-tools mypy

format:
	clang-format -i $(C_FILES)
	scripts/with-tools ruff format

docs: $(BUILD)/firn
	scripts/update-settings-page $(BUILD)/firn docs/settings.md

clean:
	$(RM) -r $(BUILD)

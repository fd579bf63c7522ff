PREFIX ?= /usr/local
CARGO_TARGET_DIR ?= target
# The Cargo profile of the library that `make install` installs.
C_PROFILE ?= release

C_BUILD = $(CARGO_TARGET_DIR)/$(patsubst dev,debug,$(C_PROFILE))
C_SCRATCH = $(abspath $(CARGO_TARGET_DIR))/c
C_SOURCES = $(wildcard crates/restride-c/tests/*/*.c examples/c/*.c benches/c/*.c)
C_WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Werror

.PHONY: install c-header test-c lint-c bench-c
test: test-c
lint: lint-c

install:
	$(CARGO) build -p restride-c --profile $(C_PROFILE) --locked
	PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" crates/restride-c/install.sh "$(C_BUILD)"

c-header:
	RESTRIDE_WRITE_HEADER=1 $(CARGO) test -p restride-c --test header --locked

test-c:
	rm -rf "$(C_SCRATCH)/test"
	$(MAKE) install C_PROFILE=dev DESTDIR="$(C_SCRATCH)/test" PREFIX=/staged
	crates/restride-c/tests/run.sh "$(C_SCRATCH)/test" /staged

lint-c:
	$(CC) -std=c99 $(C_WARNINGS) -fsyntax-only -Icrates/restride-c/include \
		-Icrates/restride-c/include/restride $(C_SOURCES)

# Each C file is compiled apart, so the plain functions are not inlined into the timing loops.
bench-c: export PKG_CONFIG_PATH = $(C_SCRATCH)/bench/lib/pkgconfig
bench-c: export LD_LIBRARY_PATH = $(C_SCRATCH)/bench/lib
bench-c:
	$(MAKE) install DESTDIR= PREFIX="$(C_SCRATCH)/bench"
	for name in replicate walk; do \
		$(CC) -std=c99 -O3 -march=native benches/c/$$name.c benches/c/plain.c \
			$$(pkg-config --cflags --libs restride) -lm -o "$(C_SCRATCH)/bench/$$name" && \
		"$(C_SCRATCH)/bench/$$name" || exit; \
	done

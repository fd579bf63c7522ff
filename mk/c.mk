PREFIX ?= /usr/local
CARGO_TARGET_DIR ?= target
# The Cargo profile of the library that `make install` installs.
C_PROFILE ?= release

C_BUILD = $(CARGO_TARGET_DIR)/$(patsubst dev,debug,$(C_PROFILE))
C_SCRATCH = $(abspath $(CARGO_TARGET_DIR))/c
C_SOURCES = $(wildcard crates/restride-c/tests/*/*.c examples/c/*.c)
C_WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Werror

.PHONY: install c-header test-c lint-c
test: test-c
lint: lint-c

install:
	$(CARGO) build -p restride-c --profile $(C_PROFILE) --locked
	PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" crates/restride-c/install.sh "$(C_BUILD)"

# Rewrites restride.h and symbols.txt from the source.
c-header:
	RESTRIDE_WRITE_HEADER=1 $(CARGO) test -p restride-c --test header --locked
	$(CARGO) build -p restride-c --locked
	nm -D --defined-only -j "$(CARGO_TARGET_DIR)/debug/librestride_c.so" | LC_ALL=C sort -u \
		> crates/restride-c/symbols.txt

test-c:
	rm -rf "$(C_SCRATCH)/test"
	$(MAKE) install C_PROFILE=dev DESTDIR="$(C_SCRATCH)/test" PREFIX=/staged
	crates/restride-c/tests/run.sh "$(C_SCRATCH)/test" /staged

lint-c:
	$(CC) -std=c99 $(C_WARNINGS) -fsyntax-only -Icrates/restride-c/include \
		-Icrates/restride-c/include/restride $(C_SOURCES)

PREFIX ?= /usr/local
CARGO_TARGET_DIR ?= target
# The Cargo profile of the library that `make install` installs.
C_PROFILE ?= release

C_TARGET = $(abspath $(CARGO_TARGET_DIR))
C_SOURCES = $(wildcard crates/restride-c/tests/*/*.c examples/c/*.c)
C_WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Werror

.PHONY: install c-header test-c lint-c
test: test-c
lint: lint-c

# make leaves a "~" as it is when the shell has, and restride.pc needs an absolute path.
install:
	@$(CARGO) cinstall --version > /dev/null 2>&1 || \
	    { echo "make install needs cargo-c: see Installing in docs/c.md" >&2; exit 1; }
	prefix="$(patsubst ~/%,$(HOME)/%,$(PREFIX))"; case $$prefix in /*) ;; *) prefix=$$PWD/$$prefix ;; esac; \
	$(CARGO) cinstall --manifest-path crates/restride-c/Cargo.toml --profile $(C_PROFILE) --locked \
	    --prefix "$$prefix" --libdir lib $(if $(DESTDIR),--destdir "$(DESTDIR)")

# Rewrites restride.h and symbols.txt from the source.
c-header:
	RESTRIDE_WRITE_HEADER=1 $(CARGO) test -p restride-c --test header --locked
	$(CARGO) build -p restride-c --locked
	crates/restride-c/tests/exports.sh "$(C_TARGET)/debug" > crates/restride-c/symbols.txt

test-c:
	$(CARGO) build -p restride-c --locked
	rm -rf "$(C_TARGET)/c"
	crates/restride-c/tests/run.sh "$(C_TARGET)/debug" "$(C_TARGET)/c"

lint-c:
	$(CC) -std=c99 $(C_WARNINGS) -fsyntax-only -Icrates/restride-c/include \
		-Icrates/restride-c/include/restride $(C_SOURCES)

.PHONY: test-rust lint-rust lint-fuzz lint-api api fuzz fuzz-seeds
test: test-rust
lint: lint-rust

test-rust:
	$(CARGO) test --workspace --all-features --locked

lint-rust:
	$(PYTHON) api/imports.py $(wildcard crates/*/src/lib.rs crates/*/src/main.rs benches/*/src/lib.rs \
	    benches/*/src/main.rs)
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --all-features --locked -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --workspace --lib --all-features --no-deps --locked

# The two packages outside the workspace.
lint-fuzz lint-api: lint-%:
	$(CARGO) fmt --manifest-path $*/Cargo.toml --check
	$(CARGO) clippy --manifest-path $*/Cargo.toml --no-default-features --target-dir target \
	    -- -D warnings

# Rewrites the listings of public items, which CI compares. rustdoc's JSON is unstable.
api:
	RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS="-Zunstable-options --output-format json" $(CARGO) doc \
	    -p restride -p restride-file --all-features --no-deps --locked --target-dir target/api
	$(CARGO) run --manifest-path api/Cargo.toml --locked --target-dir target -- \
	    target/api/doc/restride.json api/restride.txt
	$(CARGO) run --manifest-path api/Cargo.toml --locked --target-dir target -- \
	    target/api/doc/restride_file.json api/restride-file.txt

FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))
FUZZ_SECONDS ?= 600

# Runs each target once on each of its seeds, in an ordinary build with no libFuzzer.
fuzz-seeds:
	$(CARGO) build --quiet --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target
	set -e; for target in $(FUZZ_TARGETS); do target/debug/$$target fuzz/seeds/$$target/*; done

# Runs each target under AddressSanitizer. It needs `cargo install --locked cargo-fuzz`, and leaves an input
# that fails in fuzz/artifacts.
fuzz:
	set -e; for target in $(FUZZ_TARGETS); do \
	    mkdir -p fuzz/corpus/$$target; \
	    RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --codegen-units 16 $$target \
	        fuzz/corpus/$$target fuzz/seeds/$$target -- -max_total_time=$(FUZZ_SECONDS) -timeout=20; \
	done

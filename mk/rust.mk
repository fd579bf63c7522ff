.PHONY: test-rust lint-rust
test: test-rust
lint: lint-rust

test-rust:
	$(CARGO) test --workspace --all-features --locked

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --all-features --locked -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --workspace --lib --all-features --no-deps --locked

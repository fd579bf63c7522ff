# Each file in mk/ adds its own prerequisites to `test` and `lint`.
CARGO ?= cargo

.PHONY: build test lint
.NOTPARALLEL:

build:
	$(CARGO) build --release --locked

include $(sort $(wildcard mk/*.mk))

# The command's tests are Cargo's, so `make test` has them already. Try ARGS=--help.
.PHONY: bench-files

FILES_TARGET := $(or $(CARGO_TARGET_DIR),target)
FILES_VENV := $(FILES_TARGET)/bench-files-venv

$(FILES_VENV)/.ready: benches/files/requirements.txt
	$(PYTHON) -m venv $(FILES_VENV)
	$(FILES_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

bench-files: $(FILES_VENV)/.ready
	$(CARGO) build --release --locked --package restride-cli
	$(FILES_VENV)/bin/python benches/files/bench.py $(FILES_TARGET)/release/restride \
		--folder $(FILES_TARGET) $(ARGS)

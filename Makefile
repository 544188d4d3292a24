TOOLS := $(CURDIR)/target/test-tools
KINGLET := $(CURDIR)/target/release/kinglet
DEMO := $(CURDIR)/target/demo
PYTHON_SOURCES := crates/automation/data/acceptance.py crates/app/data/automation/processor.py crates/lang/src/dialects/probes.py crates/runner/src/hot_swap.py crates/runner/src/interpreter.py crates/runner/src/warm_pytest.py tests/peers tests/tiny_models benches/packages examples/lending
export PATH := $(PATH):$(HOME)/.cargo/bin

.PHONY: build install demo test check lint fuzz bench bench-packages
.NOTPARALLEL:

# `env` looks a command up in the PATH set above, which older versions of make do not.
build:
	scripts/install-tools build
	env cargo build --release --locked $(if $(FEATURES),--features $(FEATURES))

PREFIX ?= $(HOME)/.local
install: build
	scripts/install-files "$(KINGLET)" "$(DESTDIR)$(PREFIX)"
	@command -v kinglet >/dev/null || echo "Add $(PREFIX)/bin to your PATH."

demo: build
	"$(KINGLET)" models pull --host local
	rm -rf "$(DEMO)"
	cp -R examples/lending "$(DEMO)"
	"$(KINGLET)" fix --host local --yes --workspace "$(DEMO)"

# The tests often wait, so the lints run beside them, in the time that is left over.
test:
	scripts/install-tools test
	env cargo test --workspace --locked --no-run
	nice -n 19 $(MAKE) lint & linting=$$!; \
	env cargo test --workspace --locked; tested=$$?; \
	wait $$linting && exit $$tested

# Leaves out the binary and the engine, so it builds no C++, and the tests that need other languages' tools.
QUICK := --workspace --exclude kinglet --exclude kinglet-engine --locked
check:
	env cargo fmt --all --check
	env cargo clippy $(QUICK) --all-targets -- -D warnings
	env cargo test $(QUICK) --lib --test app --test layout --test workspace

lint:
	scripts/install-tools test
	"$(TOOLS)/venv/bin/ruff" check --no-cache $(PYTHON_SOURCES)
	"$(TOOLS)/venv/bin/mypy" --strict --cache-dir "$(TOOLS)/mypy" $(PYTHON_SOURCES)
	shellcheck scripts/* .ci/run
	env cargo fmt --all --check
	env cargo clippy --workspace --all-targets --locked -- -D warnings
	env cargo clippy --workspace --all-targets --no-default-features --locked -- -D warnings

# Needs cargo-fuzz. The parsers are safe Rust, so there is no sanitizer.
SECONDS ?= 600
fuzz:
	env cargo fuzz run --sanitizer none parsers -- -dict=fuzz/tokens.dict -max_len=1000 -len_control=0 -timeout=5 -max_total_time=$(SECONDS)

# MODEL is any name that --model takes. OLLAMA names the same model on a local Ollama, and BASELINE
# another build of Kinglet, to compare.
MODEL ?= smollm2-1.7b
bench: build
	"$(KINGLET)" models pull "$(MODEL)"
	env cargo bench --locked --bench startup $(if $(FEATURES),--features $(FEATURES))
	env cargo bench --locked --bench screen $(if $(FEATURES),--features $(FEATURES))
	env cargo bench --locked --bench idle $(if $(FEATURES),--features $(FEATURES))
	env cargo bench --locked --bench team $(if $(FEATURES),--features $(FEATURES))
	env cargo bench --locked --bench map $(if $(FEATURES),--features $(FEATURES))
	env cargo bench --locked --bench engine $(if $(FEATURES),--features $(FEATURES)) -- "$(MODEL)" $(OLLAMA)
	env cargo bench --locked --bench waits $(if $(FEATURES),--features $(FEATURES)) -- "$(MODEL)"

bench-packages: build
	"$(KINGLET)" models pull "$(MODEL)"
	for suite in requests repairs findings; do \
		KINGLET_HOST=local KINGLET_MODEL="$(MODEL)" python3 benches/packages/run.py $$suite --program "$(KINGLET)" || exit; \
	done

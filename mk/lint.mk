# make lint and make format.

tracked = $(shell git ls-files --cached --others --exclude-standard $(1))
LINT_TOOLS := build/ready/apt-test $(call conda,tools)
TIDIED := $(patsubst %.c,build/lint/%.tidy,$(call tracked,'*.c' 2>/dev/null))

# How far the analyser follows the paths of one function. Its own default, 225000, takes ten times as long.
TIDY_NODES ?= 20000

build/lint/%.tidy: %.c .clang-tidy | $(TOOLCHAIN) $(LINT_TOOLS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(COMMON) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

.PHONY: lint format
lint: $(TIDIED) $(LINT_TOOLS)
	@clang-format --dry-run --Werror $(call tracked,'*.c' '*.h')
	@shellcheck --external-sources .ci/run $(call tracked,'*.sh')
	@$(CPROF_DEPS)/tools/bin/ruff check --quiet
	@$(CPROF_DEPS)/tools/bin/ruff format --quiet --check
	@$(CPROF_DEPS)/tools/bin/mypy --no-error-summary $(call tracked,'*.py' ':!tests')

format: $(LINT_TOOLS)
	@clang-format -i $(call tracked,'*.c' '*.h')
	@$(CPROF_DEPS)/tools/bin/ruff format --quiet
	@$(CPROF_DEPS)/tools/bin/ruff check --quiet --fix

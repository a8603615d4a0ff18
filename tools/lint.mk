# `make lint` checks all code, tests and tools too; `make format` lays it out. FILES narrows both.
FILES ?= $(shell find $(wildcard .ci bpf examples include packaging tests tools user) -type f)
C_FILES = $(filter %.c %.h %.cpp,$(FILES))
SHELL_FILES = $(filter %.sh %.bash .ci/run,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
GO_FILES = $(filter %.go,$(FILES))
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES))

# From Linux 6.13 a larger frame lives per CPU, where a preempted uprobe program would share it.
BPF_STACK_LIMIT := 48

# $(call on,FILES,COMMAND) runs COMMAND on FILES if there are any.
on = $(if $(1),@echo $(2); $(2) $(1))

.PHONY: lint lint-format lint-scripts lint-includes lint-c lint-each-file format
lint: lint-format lint-scripts lint-includes lint-c

format:
	$(call on,$(C_FILES),clang-format -i)
	$(call on,$(PYTHON_FILES),$(PYTHON) -m black -q)
	$(call on,$(GO_FILES),gofmt -w)

lint-format:
	$(call on,$(C_FILES),clang-format --dry-run -Werror)
	$(call on,$(PYTHON_FILES),$(PYTHON) -m black -q --check --diff)
	$(if $(GO_FILES),@! gofmt -d $(GO_FILES) 2>&1 | grep '')

lint-scripts:
	$(call on,$(SHELL_FILES),shellcheck)
	$(call on,$(PYTHON_FILES),$(PYTHON) -m flake8)
	$(call on,$(TYPED_FILES),$(PYTHON) -m mypy)

lint-includes:
	$(call on,$(filter user/%,$(C_FILES)),awk -f tools/includes.awk)

lint-c:
	@$(MAKE) -s -k BUILD=$(BUILD)/lint WERROR=-Werror lint-each-file

lint-each-file: $(patsubst %,$(BUILD)/%.linted,$(filter %.c %.cpp,$(FILES)))

# A fifth of the analyzer's usual search, which spends minutes on the paths of a few long loops.
TIDY_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=45000
# Only findings are shown, without the analyzer's long paths to them.
tidy = @mkdir -p $(@D); echo clang-tidy $<; \
	clang-tidy --quiet $< -- $(TIDY_FLAGS) $(1) >$@ 2>&1 || \
	{ grep -A2 -E '(error|warning): ' $@ || cat $@; exit 1; }

# The object is the -Werror build, and stands for the headers that the file includes.
$(patsubst %,$(BUILD)/%.linted,$(SOURCES) $(wildcard tests/unit/*.c tests/fuzz/*.c)): \
		$(BUILD)/%.c.linted: %.c $(BUILD)/%.o .clang-tidy
	$(call tidy,$(SPENT_CPPFLAGS) $(WARNINGS))

$(BUILD)/%.bpf.c.linted: %.bpf.c $(wildcard bpf/*.h) .clang-tidy
	@$(CLANG) $(BPF_FLAGS) -Wframe-larger-than=$(BPF_STACK_LIMIT) -c -o /dev/null $<
	$(call tidy,$(BPF_FLAGS))

# Programs that stand alone: test targets, benchmarks and examples.
$(BUILD)/%.c.linted: %.c .clang-tidy
	$(call tidy,$(SPENT_CPPFLAGS) -Wall -Wextra -fopenmp)

$(BUILD)/%.cpp.linted: %.cpp .clang-tidy
	$(call tidy,-std=c++17 -Iinclude -Wall -Wextra -fopenmp)

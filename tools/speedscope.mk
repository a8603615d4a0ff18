# One of the readers that the tests check exports with is not in Debian. This file is read after
# setup.mk, which says whether the tests are wanted.
SPEEDSCOPE := $(BUILD)/npm/node_modules/speedscope/package.json

setup: $(if $(ONLY_BUILDING),,$(SPEEDSCOPE))

$(SPEEDSCOPE):
	npm install --prefix $(BUILD)/npm --no-audit --no-fund --ignore-scripts speedscope@1.25.0

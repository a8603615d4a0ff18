# `make setup` installs the packages that tools/packages/ lists.
#
# The other goals on its command line need a make that has seen those packages. Make starts again
# after it remakes an included file, so the installation is the recipe of an empty one.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
OTHER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
ONLY_BUILDING := $(if $(filter-out all demo install,$(OTHER_GOALS)),,$(OTHER_GOALS))

ifndef MAKE_RESTARTS
include $(BUILD)/setup.mk
$(BUILD)/setup.mk: always
	tools/setup.sh build $(if $(ONLY_BUILDING),,test bench)
	@mkdir -p $(@D) && touch $@
endif
endif

.PHONY: setup always
setup:
	@:

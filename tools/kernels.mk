# `make test-kernels` runs the live tests marked `kernels` on Debian's older kernels, in QEMU.
KERNELS ?= 6.1 6.12

.PHONY: test-kernels
# The run on this machine compiles the test programs, which the guests can only read.
test-kernels: all $(KERNELS:%=$(BUILD)/kernels/%/initramfs)
	SPENT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -m kernels $(LIVE)
	@for kernel in $(KERNELS); do \
		tests/kernels/run.sh $(BUILD)/kernels/$$kernel env SPENT_BUILD=$(abspath $(BUILD)) \
			$(PYTHON) -m pytest -v --durations=3 -m kernels $(LIVE) || exit 1; \
	done

$(BUILD)/kernels/%/vmlinuz: tests/kernels/fetch.sh
	tests/kernels/fetch.sh $* $(@D)

$(BUILD)/kernels/%/initramfs: $(BUILD)/kernels/%/vmlinuz tests/kernels/init.sh
	install -D tests/kernels/init.sh $(@D)/root/init
	install -D /bin/busybox $(@D)/root/bin/busybox
	cd $(@D)/root && find . | cpio --quiet -o -H newc >../initramfs

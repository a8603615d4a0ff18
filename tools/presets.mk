# Builds the files of presets/ into the program, as C strings.
$(BUILD)/generated/presets.inc: $(sort $(wildcard presets/*.spent))
	@mkdir -p $(@D)
	for file in $^; do \
		echo "{ \"$$(basename $$file .spent)\","; \
		sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $$file; \
		echo "},"; \
	done >$@

$(BUILD)/user/plan/rules/presets.o: $(BUILD)/generated/presets.inc

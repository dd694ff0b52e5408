# The part of `make images` that draws the lectures and writes their page. A palette makes each picture a third the size.
LECTURES := $(wildcard scripts/lectures/*/*.lua)

images: docs/gallery.md $(LECTURES:scripts/lectures/%.lua=docs/images/%.png)

docs/gallery.md: tools/gallery.lua $(LECTURES) | $(BUILD)/batten
	$(LUA) $< >$(BUILD)/gallery.md && mv $(BUILD)/gallery.md $@

docs/images/%.png: scripts/lectures/%.lua $(BUILD)/batten | pngquant
	@mkdir -p $(@D)
	$(BUILD)/batten $< $@
	pngquant --nofs --strip --force --output $@ 32 $@

.PHONY: pngquant
pngquant:
	@tools/setup images

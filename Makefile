# `make` builds; `make help` lists the rest.

BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's own Python, since the tests and the demo use Debian's Python packages.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS := $(shell nproc)

AGENTS := $(notdir $(wildcard agents/dw-*))
LIBRARIES := jansson nanomsg sqlite3 yaml-0.1 libcrypto libcurl libpq libuv

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wwrite-strings -Wundef -Wno-missing-field-initializers $(if $(CI)$(WERROR),-Werror)
ifdef SANITIZE
SAFETY := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
SAFETY := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
endif

LANGUAGE = -std=c17 -D_GNU_SOURCE -I. $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES)))
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(WARNINGS) $(SAFETY) $(CFLAGS) -fPIC -pthread -MMD -MP
LINK = $(CC) $(SAFETY) $(CFLAGS) $(LDFLAGS) -pthread -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
LINK_PROGRAM = $(LINK) -pie -o $@ $(filter %.o,$^) -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -ldw $(LIBS)
LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

LIBDW := $(BUILD)/lib/libdw.so
PROGRAMS := $(addprefix $(BUILD)/bin/,conductor $(AGENTS))
UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/test/%,$(wildcard test/unit/test_*.c))
C_FILES := $(shell find libdw agents conductor test -name '*.[ch]' 2>/dev/null)

.PHONY: all help clean
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(BUILD)/share/dataworkers ## Build everything into build/

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -c -o $@ $<

$(LIBDW): $(call objects,libdw/*/*.c)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK) -shared -o $@ $^ $(LIBS)

$(BUILD)/bin/conductor: $(call objects,conductor/*.c conductor/*/*.c)
$(PROGRAMS): $(BUILD)/bin/%: $$(call objects,agents/$$*/*.c agents/$$*/*/*.c) $(LIBDW)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK_PROGRAM)

# The programs find their data at ../share/dataworkers, here as when installed.
$(BUILD)/share/dataworkers:
	@mkdir -p $(@D)
	@ln -sfnr etc $@

$(BUILD)/test/%: $(BUILD)/obj/test/unit/%.o $(LIBDW)
	@mkdir -p $(@D)
	@$(LINK_PROGRAM) -lcmocka

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 14

clean: ## Remove build/
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/obj/%.d,$(filter %.c,$(C_FILES)))

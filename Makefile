# The front door. CMake does the building, and can be used by itself.
BUILD ?= build
JOBS ?= $(shell nproc)

# These reach the demo as they were typed.
override DATA := $(value DATA)
override TARGET := $(value TARGET)
export DATA TARGET

.PHONY: graft demo test lint clean configure

graft: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target graft export_graphs

demo: graft
	scripts/demo $(BUILD)/graft runs/demo

test: configure
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

lint: configure
	scripts/lint $(BUILD) $(JOBS)

clean:
	rm -rf $(BUILD)

configure:
	@scripts/install-packages
	@test -f $(BUILD)/cmake_install.cmake || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

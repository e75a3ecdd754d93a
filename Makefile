# The front door. CMake does the building, and can be used by itself.
BUILD ?= build
JOBS ?= $(shell nproc)

# These reach the demo and the bundle as they were typed.
override DATA := $(value DATA)
override TARGET := $(value TARGET)
override EDGES := $(value EDGES)
export DATA TARGET EDGES

.PHONY: graft demo bundle test lint clean configure

graft: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target graft export_graphs

demo: graft
	scripts/demo $(BUILD)/graft runs/demo

bundle: graft
	cmake --build $(BUILD) --parallel $(JOBS) --target bundled_tests
	python3 -B bench/bundle_make.py $(BUILD)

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

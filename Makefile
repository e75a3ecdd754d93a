# The front door. CMake does the building, and can be used by itself.
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

# These reach the demo and the bundle as they were typed.
override DATA := $(value DATA)
override TARGET := $(value TARGET)
override EDGES := $(value EDGES)
export DATA TARGET EDGES

.PHONY: graft demo install package bundle test lint sanitize fuzz clean configure

graft: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target graft graft_library export_graphs search_replay

demo: graft
	scripts/demo $(BUILD)/graft runs/demo

install: graft
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: graft
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

bundle: graft
	cmake --build $(BUILD) --parallel $(JOBS) --target bundled_tests
	python3 -B bench/bundle_make.py $(BUILD)

test: configure
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

lint: configure
	scripts/lint $(BUILD) $(JOBS)

sanitize:
	@scripts/install-packages
	scripts/sanitize $(BUILD) $(JOBS)

fuzz:
	@scripts/install-packages && scripts/install-packages clang-22 libclang-rt-22-dev libomp-22-dev
	cmake -S . -B $(BUILD)-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=None \
	  -DGRAFT_FUZZ=ON -DGRAFT_CUDA=OFF
	cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target graft_fuzz
	python3 -B tests/fuzz/run.py $(BUILD)-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

clean:
	rm -rf $(BUILD) $(BUILD)-fuzz $(BUILD)-address $(BUILD)-thread

configure:
	@scripts/install-packages
	@test -f $(BUILD)/cmake_install.cmake || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

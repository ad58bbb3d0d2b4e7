PYTHON ?= python3
VENV ?= .venv
# The folder with speed.py, score.py and data/clips. Tests that need it skip without it.
SHARED ?= ../shared
# Another package index for torch alone, such as one with CPU-only builds.
TORCH_INDEX ?=

BIN := $(VENV)/bin
# The trackers that beepi is compared with bring another OpenCV, which would overwrite beepi's.
BENCH_VENV := $(VENV)-bench
CONSTRAINTS := constraints.txt
INSTALL_PINNED := $(BIN)/pip install --quiet $(addprefix --constraint=,$(CONSTRAINTS))
INSTALL_TORCH := $(if $(TORCH_INDEX),$(INSTALL_PINNED) --index-url "$(TORCH_INDEX)" torch)
LOOPBACK_ONLY := unshare --net sh -c 'ip link set lo up && exec "$$@"' -
BENCHES := $(addprefix bench-,solar page archive fleet tracks rivals counter agreement)
export ORT_DISABLE_TELEMETRY := 1
export BEEPI_SHARED := $(abspath $(SHARED))

.PHONY: help demo install test test-old test-home-assistant test-libcamera test-systemd pytest lint format bench $(BENCHES) soak arm train scn

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 10

demo: install ## Count a simulated hive into demo/, and serve its page
	$(BIN)/beepi demo $(DEMO_ARGS)

install: $(VENV)/.installed ## Install beepi into the virtual environment

test: lint pytest ## Run the linters and every test

test-old: ## Run every test with Bookworm's numpy and the oldest OpenCV and PyAV, in .venv-old; needs Python 3.11
	@$(MAKE) --no-print-directory pytest VENV=.venv-old CONSTRAINTS="$(CONSTRAINTS) constraints-old.txt"

test-home-assistant: $(VENV)/.installed-dev .real/home-assistant/.installed ## Test with the real Home Assistant; needs root
	scripts/install-system-packages.sh mosquitto iproute2
	$(LOOPBACK_ONLY) $(BIN)/pytest tests/real/home_assistant $(PYTEST_ARGS)

test-libcamera: $(VENV)/.installed-dev ## Test with the real picamera2 and libcamera; needs root
	scripts/install-system-packages.sh chromium iproute2
	scripts/trixie-root.sh
	$(BIN)/pytest tests/real/libcamera $(PYTEST_ARGS)

test-systemd: $(VENV)/.installed-dev ## Test the installer and the units in an emulated machine; needs root
	scripts/trixie-root.sh
	$(BIN)/pytest tests/real/systemd $(PYTEST_ARGS)

pytest: $(VENV)/.installed-dev
	scripts/install-system-packages.sh mosquitto systemd openssl chromium ffmpeg
	-scripts/install-conda-package.sh .real/mediamtx mediamtx=1.17.1
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev ## Format the code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: $(VENV)/.installed-dev $(BENCH_VENV)/.installed-bench ## Measure every speed and accuracy figure, with the clips in SHARED
	scripts/install-system-packages.sh mosquitto chromium ffmpeg libgl1
	@$(MAKE) --no-print-directory --keep-going --jobs=1 $(BENCHES)

# One that misses its target does not keep the others from running.
bench-solar bench-page bench-archive bench-fleet: bench-%:
	$(BIN)/python scripts/bench_$*.py

bench-tracks:
	$(BENCH_VENV)/bin/python scripts/bench_tracks.py "$(SHARED)"

bench-rivals bench-counter bench-agreement: bench-%:
	$(BIN)/python scripts/bench_$*.py "$(SHARED)"

soak: $(VENV)/.installed-dev ## Run the service through thousands of captures, faults and kills
	scripts/install-system-packages.sh mosquitto
	$(BIN)/python scripts/soak.py $(SOAK_ARGS)

arm: install ## Resolve the Pi's wheels, and count CLIP, or a simulated one, under aarch64 emulation
	scripts/install-system-packages.sh qemu-user-static
	scripts/arm.sh "$(VENV)" $(if $(CLIP),"$(CLIP)")

train: $(VENV)/.installed-train ## Train and compare every method on DATA, or on simulated crops, into OUT
	$(BIN)/python scripts/train.py $(if $(DATA),--data "$(DATA)") \
		--out "$(or $(OUT),runs/$$(basename "$(or $(DATA),simulated)"))" $(TRAIN_ARGS)

scn: $(VENV)/.installed-train ## Rebuild the shipped network from the stills in DATA, into runs/scn
	$(BIN)/beepi train scn --data "$(or $(DATA),$(error name the folder: make scn DATA=FOLDER))" \
		--crops 1200000 --epochs 20 --out runs/scn

$(BIN)/pip $(BENCH_VENV)/bin/pip: %/bin/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "beepi needs Python 3.11 or later")'
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-system-packages.sh python3-venv
	$(PYTHON) -m venv $*

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q beepi
	touch $@

$(VENV)/.installed-train: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(INSTALL_TORCH)
	$(INSTALL_PINNED) --editable '.[train]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(INSTALL_TORCH)
	$(INSTALL_PINNED) --editable '.[apprise,cluster,train,dev]'
	$(INSTALL_PINNED) --no-deps picamera2
	touch $@ $(VENV)/.installed $(VENV)/.installed-train

$(BENCH_VENV)/.installed-bench: pyproject.toml | $(BENCH_VENV)/bin/pip
	$(BENCH_VENV)/bin/pip install --quiet --editable '.[bench]'
	touch $@

.real/home-assistant/.installed: tests/real/home_assistant/requirements.txt
	scripts/install-conda-package.sh $(@D) python=3.14 pip
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

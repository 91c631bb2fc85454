# `make demo` and `make test` set up all that they need, in .venv and through apt.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
TEST_PACKAGES := arduino-core-avr avr-libc avrdude chromium fonts-dejavu-core gcc gcc-avr libelf-dev \
	libportaudio2 libsimavr-dev mbpoll mosquitto mosquitto-clients openssl shellcheck systemd udev

# pip compiles nothing, to be quick, so Python must keep what it compiles or do it again in every process.
unexport PYTHONDONTWRITEBYTECODE

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
apt = [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(1) 2>&1 | sort -u)" = installed ] || \
	{ $(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(1); }

.PHONY: demo test bench lint test-packages

demo: .venv/run-installed
	@$(BIN)/feedctl demo

# One thread a worker: threads that wait for each other on busy cores only burn time.
test: .venv/all-installed test-packages
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

bench: .venv/all-installed test-packages
	@$(call apt,qemu-user-static)
	$(BIN)/python -m benchmarks $(PARTS)

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-packages:
	@$(call apt,$(TEST_PACKAGES))

$(BIN)/python:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call apt,python3-venv)
	$(PYTHON) -m venv .venv

.venv/run-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[demo]'
	@touch $@

.venv/all-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[train,test]'
	@touch $@ .venv/run-installed

# The Python package. Its tests and examples run on what its wheel installs, not on the sources.

TORCH_VENV := $(CACHE)/torch-$(shell { cat python/requirements.txt; $(PYTHON) -V; } | sha256sum | cut -c-16)
MODELS_READY := $(TORCH_VENV)/models-$(shell sha256sum <examples/python/requirements.txt | cut -c-16)
PACKAGE := $(BUILD)/python
WITH_PACKAGE := PYTHONPATH=$(abspath $(PACKAGE)/site) PATH="$(abspath $(BUILD)/bin):$$PATH" TRIHEX= \
    $(TORCH_VENV)/bin/python

$(TORCH_VENV)/ready:
	@echo "Installing torch and triton in $(@D), once. This takes about 6 GB."
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r python/requirements.txt
	@touch $@

$(MODELS_READY): $(TORCH_VENV)/ready
	$(TORCH_VENV)/bin/pip install -q -r python/requirements.txt -r examples/python/requirements.txt
	@touch $@

.PHONY: wheel test-wheel python-package test-python models opinfo
wheel: all
	@rm -rf $(BUILD)/wheel
	$(PYTHON) -m venv $(PACKAGE)/pip
	$(PACKAGE)/pip/bin/pip wheel -q --no-deps -w $(BUILD)/wheel .
	@toolchain/package/sources.sh $(BUILD)/wheel/trihex-gpl-sources-$(VERSION).tar '$(QEMU_SOURCE)' \
	    "$$(pkg-config --variable=libdir glib-2.0)/libglib-2.0.so.0"
	@ls $(BUILD)/wheel/*.whl

test-wheel: wheel $(TORCH_VENV)/ready
	@tests/wheel/run.sh $(BUILD)/wheel/*.whl $(TORCH_VENV) $(CACHE) $(BUILD)/roots

# A wheel that leaves LLVM where it is takes seconds to make, not a minute.
python-package: all $(TORCH_VENV)/ready
	@rm -rf $(PACKAGE)/site
	$(TORCH_VENV)/bin/pip install -q --no-deps --no-build-isolation --config-settings bundle=no \
	    --target $(PACKAGE)/site .

test-python: python-package
	$(TORCH_VENV)/bin/mypy --cache-dir $(PACKAGE)/mypy python/trihex python/trihex_command/__init__.py \
	    python/wheel_build python/tools examples/python
	$(WITH_PACKAGE) -m pytest -q -o cache_dir=$(PACKAGE)/pytest $(PYTEST_FLAGS)

models: python-package $(MODELS_READY)
	$(WITH_PACKAGE) examples/python/resnet18.py $(BUILD)/models/int8 --int8
	$(WITH_PACKAGE) examples/python/resnet18.py $(BUILD)/models
	$(WITH_PACKAGE) examples/python/minilm.py $(BUILD)/models
	$(WITH_PACKAGE) examples/python/denoiser.py $(BUILD)/models
	$(WITH_PACKAGE) examples/python/smollm2.py $(BUILD)/models

# PyTorch's test utilities need expecttest.
opinfo: python-package
	$(TORCH_VENV)/bin/pip install -q --no-deps --upgrade --target $(PACKAGE)/site expecttest==0.3.0
	$(WITH_PACKAGE) python/tools/opinfo.py $(OPS)

# The Python package. Its tests and examples run on what its wheel installs, not on the sources.

TORCH_VENV := $(CACHE)/torch-$(shell { cat python/requirements.txt; $(PYTHON) -V; } | sha256sum | cut -c-16)
MODELS_READY := $(TORCH_VENV)/models-$(shell sha256sum <examples/python/requirements.txt | cut -c-16)
PACKAGE := $(BUILD)/python
WITH_PACKAGE := PYTHONPATH=$(abspath $(PACKAGE)/site) TRIHEX=$(abspath $(BUILD)/bin/trihex) $(TORCH_VENV)/bin/python

$(TORCH_VENV)/ready:
	@echo "Installing torch and triton in $(@D), once. This takes about 6 GB."
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r python/requirements.txt
	@touch $@

$(MODELS_READY): $(TORCH_VENV)/ready
	$(TORCH_VENV)/bin/pip install -q -r python/requirements.txt -r examples/python/requirements.txt
	@touch $@

.PHONY: wheel test-python models
wheel: $(TORCH_VENV)/ready
	@rm -rf $(PACKAGE)/site $(PACKAGE)/*.whl
	$(TORCH_VENV)/bin/pip wheel -q --no-deps --no-build-isolation -w $(PACKAGE) .
	$(TORCH_VENV)/bin/pip install -q --no-deps --target $(PACKAGE)/site $(PACKAGE)/*.whl

test-python: all wheel
	$(TORCH_VENV)/bin/mypy --cache-dir $(PACKAGE)/mypy python/trihex examples/python
	$(WITH_PACKAGE) -m pytest -q -o cache_dir=$(PACKAGE)/pytest $(PYTEST_FLAGS)

models: all wheel $(MODELS_READY)
	$(WITH_PACKAGE) examples/python/resnet18.py $(BUILD)/models/int8 --int8
	$(WITH_PACKAGE) examples/python/resnet18.py $(BUILD)/models
	$(WITH_PACKAGE) examples/python/minilm.py $(BUILD)/models

# Works with make 3.81, which macOS ships. Each stamp in .venv records one finished installation.
BACKEND ?= numpy
# By default, the first Python on which the current torch installs; see tools/make_venv.sh.
PYTHON ?=
ARGS ?=

# jax-metal needs an old jax, and that an older Python, so it has an environment of its own.
METAL := $(filter jax-metal%,$(BACKEND))
VENV := .venv$(if $(METAL),-jax-metal)
RUN := $(VENV)/bin/python
FRAMEWORKS := torch jax mlx dask array-api-strict tensorflow tinygrad sparse zarr
EXTRA := $(firstword $(foreach name,$(FRAMEWORKS) cupy,$(if $(filter $(name) $(name)-%,$(BACKEND)),$(name))) core)
PLUGIN := $(if $(filter jax-cuda%,$(BACKEND)),jax-cuda)$(if $(METAL),jax-metal)
FRAMEWORK := $(VENV)/has-$(if $(PLUGIN),$(PLUGIN),$(EXTRA))
EVERYTHING := $(addprefix $(VENV)/has-,dev docs $(FRAMEWORKS))
export BACKEND

.PHONY: gate report rehearsal test lint docs bench bench-watch recall recall-watch agreement mutation stacks record
.NOTPARALLEL:

gate: $(FRAMEWORK)
	$(RUN) -m pytest --backend="$$BACKEND" $(ARGS)

report: $(FRAMEWORK)
	$(RUN) tools/submit.py "$$BACKEND" $(ARGS)

rehearsal: $(VENV)/has-torch
	$(RUN) tests/support/rehearsal.py $(ARGS)

test: $(EVERYTHING)
	$(RUN) -m pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/has-dev $(VENV)/has-docs
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	MYPYPATH=src:docs/_ext $(RUN) -m mypy docs/_ext/specsite
	$(VENV)/bin/lint-imports
	$(RUN) tools/lint_spec.py

docs: $(VENV)/has-docs
	$(RUN) -m sphinx -W --keep-going -q -b html docs docs/_build/html

record: $(EVERYTHING)
	$(RUN) tools/record.py $(ARGS)

bench: $(EVERYTHING)
	$(RUN) benchmarks/reference_speed.py
	$(RUN) benchmarks/throughput.py
	$(RUN) benchmarks/bridge_speed.py
	$(RUN) benchmarks/detection.py --screen
	$(RUN) benchmarks/diagnosis.py
	$(RUN) benchmarks/crowds.py
	$(RUN) benchmarks/costly.py

recall: $(VENV)/has-core
	$(RUN) benchmarks/recall.py $(ARGS)

recall-watch: $(VENV)/has-core
	$(RUN) benchmarks/watch_recall.py

bench-watch: $(VENV)/has-bench-watch
	$(RUN) benchmarks/watch_overhead.py

agreement: $(VENV)/has-dev
	$(RUN) tools/agreement.py $(ARGS)

# mutmut follows no symbolic link, so it works on a copy that has none.
mutation: $(VENV)/has-dev $(VENV)/has-mutation
	mkdir -p build/mutation && cp -RL src tests tools pyproject.toml build/mutation
	cd build/mutation && ../../$(VENV)/bin/mutmut run $(ARGS) && ../../$(VENV)/bin/mutmut results

stacks: | $(RUN)
	$(RUN) tools/stacks.py $(ARGS)

$(RUN):
	@sh tools/make_venv.sh $(VENV) "$(PYTHON)" $(if $(METAL),13)

$(VENV)/has-%: pyproject.toml constraints.txt | $(RUN)
	$(RUN) -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".$(if $(filter core,$*),,[$*])"
	touch $@

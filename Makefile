# PAGE=memory narrows html, doctest and record to one page.
PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
SITE := _build/html
READY := .venv/.ready
INTEROP := .venv-interop

.PHONY: html venv doctest record lint unit browser interop test serve clean
.NOTPARALLEL:  # Each target may start Ray, and one cluster runs at a time.

html: $(READY)
	$(BIN)/feedbook build $(SITE) $(if $(PAGE),--page "$(PAGE)")

venv: $(READY)

$(READY): requirements-docs.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check -r requirements-docs.txt -e ".[docs,dev]"
	touch $@

doctest: $(READY)
	$(BIN)/feedbook check $(if $(PAGE),"$(PAGE)")

record: $(READY)
	$(BIN)/feedbook record $(if $(PAGE),"$(PAGE)")

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: $(READY)
	$(BIN)/pytest --ignore tests/browser --durations 10

browser: html
	$(BIN)/pytest tests/browser

# TensorFlow gets an environment of its own, so that nothing else can come to depend on it.
$(INTEROP)/.ready: requirements-interop.txt pyproject.toml
	$(PYTHON) -m venv $(INTEROP)
	$(INTEROP)/bin/pip install --disable-pip-version-check -r requirements-interop.txt -e .
	touch $@

interop: $(INTEROP)/.ready
	$(INTEROP)/bin/pytest tests/interop

test: lint unit interop doctest browser

serve: $(READY)
	test -f $(SITE)/index.html || $(MAKE) html
	$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory $(SITE)

clean:
	rm -rf _build

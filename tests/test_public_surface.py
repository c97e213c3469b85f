import re
from importlib import import_module
from pathlib import Path

from indexspec import cli, plugin

MANUAL = Path(__file__).parents[1] / "docs" / "manual"
PAGE = (MANUAL / "public-surface.md").read_text("utf-8")


def test_the_page_lists_just_what_each_module_exports():
    rows = re.findall(r"^\| `(indexspec[.\w]*)` \| (.*?) \|", PAGE, re.M)
    assert len(rows) == 4
    for module, names in rows:
        assert set(re.findall(r"`(\w+)`", names)) == set(import_module(module).__all__)


def test_every_command_and_option_is_documented():
    assert all(f"`{name}`" in PAGE for name in cli.COMMANDS)
    options = []
    plugin.add_options(lambda name, **details: options.append(name))
    described = set(re.findall(r"--spec-[a-z-]+", (MANUAL / "gate.md").read_text("utf-8")))
    assert described == set(options)

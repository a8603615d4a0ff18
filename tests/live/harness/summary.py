"""The JSON summary, checked against its schema, with rows looked up by name."""

import functools
import json
from pathlib import Path

import jsonschema

from .machine import ROOT


@functools.cache
def _validator():
    schema = json.loads((ROOT / "docs" / "summary.schema.json").read_text())
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    return validator(schema)


def _sample(value):
    """`value` with its longest lists thinned: the validator takes a millisecond a row."""
    if isinstance(value, dict):
        return {name: _sample(member) for name, member in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_sample(item) for item in value[:: 1 + len(value) // 500]]
    return value


class Fields(dict):
    """A JSON object whose members are also attributes: row.calls."""

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def rows(self, name, **fields):
        """The rows, of a summary or a thread, with that name or alias and those field values."""
        return [
            row
            for row in self["regions"]
            if name in (row.name, *(row.get("aliases") or ()))
            and all(row[field] == value for field, value in fields.items())
        ]

    def row(self, name, **fields):
        rows = self.rows(name, **fields)
        names = [row.name for row in self["regions"][:40]]
        assert len(rows) == 1, f"{len(rows)} rows for {name} among {names}; {self.get('skipped')}"
        return rows[0]

    @property
    def calls(self):
        """A number in a row or a node. Of a summary or a thread, calls() maps names to theirs."""
        return self["calls"] if "calls" in self else self._calls_by_name

    def _calls_by_name(self):
        calls = {}
        for row in self["regions"]:
            calls[row.name] = calls.get(row.name, 0) + row.calls
        return calls


class Summary(Fields):
    """`process` is the spent that wrote it; `target` has the traced program's output and status."""

    process = None
    target = None

    def __init__(self, text):
        super().__init__(json.loads(text, object_hook=Fields))
        _validator().validate(_sample(self))

    @classmethod
    def load(cls, path):
        return cls(Path(path).read_text())

    def paths(self):
        """The nodes of the tree by path, such as "main/parse/next"."""
        nodes = {node.id: node for node in self.tree}

        def path(node):
            names = []
            while node:
                names.append(node.name)
                node = nodes.get(node.parent)
            return "/".join(reversed(names))

        return {path(node): node for node in self.tree}

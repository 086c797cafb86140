"""What an editor or `help()` shows of each public name is complete, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property

import numpy as np
import pytest

import blockband as bb


def public():
    yield "kernels.block_moments", bb.kernels.block_moments
    yield "kernels.BlockMoments", bb.kernels.BlockMoments
    yield "reference.summarize", bb.reference.summarize
    yield "reference.summarize_groups", bb.reference.summarize_groups
    for name in bb.__all__:
        yield name, (value := getattr(bb, name))
        for member, found in inspect.getmembers(value) if inspect.isclass(value) else ():
            ours = str(getattr(found, "__module__", "")).startswith("blockband")
            if member[0] != "_" and (ours or isinstance(found, property | cached_property)):
                yield f"{name}.{member}", found


PUBLIC = dict(public())
FUNCTIONS = [
    name for name, value in PUBLIC.items() if callable(value) and not inspect.isclass(value)
]


def test_every_public_name_has_a_docstring():
    assert len(PUBLIC) > 100
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_are_listed_typed_and_explained(name):
    signature, doc = inspect.signature(PUBLIC[name]), PUBLIC[name].__doc__
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    for parameter in parameters:
        assert parameter.kind != parameter.VAR_KEYWORD
        assert re.search(rf"(?m)^ +\*?{parameter.name}: \S", doc), parameter.name
    for hint in (signature.return_annotation, *(p.annotation for p in parameters)):
        assert hint is not signature.empty and str(hint) != "typing.Any"
    assert "Returns:" in doc


@pytest.mark.parametrize("name", FUNCTIONS)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(e.source for e in doctest.DocTestParser().get_examples(bb.__doc__)), names)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert attempted and not failed


def test_listed_defaults_are_the_ones_in_force():
    x = np.arange(30.0)
    for function in (bb.summarize, bb.regress, bb.ttest, bb.plot):
        listed = inspect.signature(function).parameters.values()
        defaults = {p.name: p.default for p in listed if p.default is not p.empty and p.name != "b"}
        given, left_out = function(x, np.sin(x), **defaults), function(x, np.sin(x))
        if function is bb.plot:
            given, left_out = (ax.get_legend_handles_labels()[1] for ax in (given, left_out))
        assert given == left_out

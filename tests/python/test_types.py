"""The annotations tell the truth."""

import ast
import dataclasses
import types
import typing
from pathlib import Path

import numpy as np
import pytest

import topoplan as tp


def test_the_stub_lists_what_is_compiled():
    stub = ast.parse(Path(tp.__file__).with_name("_core.pyi").read_text())
    declared = {
        item.target.id if isinstance(item, ast.AnnAssign) else item.name
        for item in stub.body
        if isinstance(item, ast.AnnAssign | ast.ClassDef | ast.FunctionDef)
    }
    assert declared == {name for name in vars(tp._core) if not name.startswith("_")}
    assert Path(tp.__file__).with_name("py.typed").exists()


def fits(value, hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, part) for part in parts)
    if isinstance(value, np.ndarray):
        return "array" in str(hint).lower()
    if origin is not None:
        return isinstance(value, origin) and all(fits(item, parts[0]) for item in value)
    if dataclasses.is_dataclass(hint):
        fields = dataclasses.fields(hint)
        return type(value) is hint and all(fits(getattr(value, field.name), field.type) for field in fields)
    return isinstance(value, hint)


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        (tp.plan, ("ring:4", "allreduce", 1024)),
        (tp.place, ("ring:4", [(0, 1, 5)])),
        (tp.pick, ("ring:4", 2)),
        (tp.best_route, ("ring:4", 0, 2, 5)),
        (tp.best_rings, ("ring:4",)),
        (tp.widest_tree, ("ring:4",)),
        (tp.plan_transfers, ("ring:4", [(0, 1, 5)])),
        (tp.link_between, ("dgx1-v100", 0, 1)),
        (tp.nvlink_between, ("dgx1-v100", 0, 1)),
        (tp.doctor, (tp.damaged("dgx1-v100", without="0:3"),)),
        (tp.mesh, ("trn1.32xlarge", "0-7")),
        (tp.predict, ("dgx-h100", "allreduce", 1024)),
        (tp.mscclpp_setup, ("dgx-h100",)),
        (tp.explain_mscclpp, ("dgx-h100", "broadcast", 1024)),
        (tp.explain_nccl, (tp.Predictor("dgx-h100"), "allreduce", 1024)),
    ],
)
def test_results_have_their_declared_types(call, arguments):
    assert fits(call(*arguments), call.__annotations__["return"])

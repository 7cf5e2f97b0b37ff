import numpy as np
import openpyxl
import pytest

from unspoken.problems import build_problem
from unspoken_runtime.errors import InputError


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, a workbook's sheets of rows, or an archive's arrays, by the suffix."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npz":
            np.savez_compressed(path, **content)
        else:
            workbook = openpyxl.Workbook(write_only=True)
            for title, rows in content.items():
                page = workbook.create_sheet(title)
                for row in rows:
                    page.append(row)
            workbook.save(path)
        return str(path)

    return write


@pytest.fixture
def build():
    return lambda kind, **keys: build_problem({"kind": kind, **keys})


@pytest.fixture
def refusal(build):
    """Return the message with which a problem is refused."""

    def refuse(kind, **keys):
        with pytest.raises(InputError) as raised:
            build(kind, **keys)
        return str(raised.value)

    return refuse


@pytest.fixture
def means():
    """Return a bandit's means as nested lists, with None where nothing is offered."""

    def of(problem, objective=0):
        (model,) = problem.models
        values = model.expected(model.reward[objective]).round(9)
        return np.where(model.offered, values, None).reshape(problem.sizes).tolist()

    return of


@pytest.fixture
def dense():
    """Return an MDP's `[stage, S, A, B, S]` transitions and `[stage, S, A, B]` mean rewards."""

    def of(problem, objective=0):
        (model,) = problem.models
        shape = (model.stages, problem.states, *problem.sizes)
        cell = np.repeat(np.arange(np.prod(shape)), np.diff(model.first))
        transitions = np.zeros((np.prod(shape), problem.states))
        np.add.at(transitions, (cell, model.next_state), model.probability)
        return transitions.reshape(*shape, -1), model.expected(model.reward[objective]).reshape(
            shape
        )

    return of

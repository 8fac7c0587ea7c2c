"""Running a model over a Ray Data dataset. Nothing here imports Ray."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nnferry import Error, Model, Session
from nnferry._model import Source
from nnferry._options import Array

__all__ = ["Predictor"]


class Predictor:
    """For `dataset.map_batches(Predictor, fn_constructor_args=[model])`. Each worker loads the model once.

    A Model or bytes travel to the workers; a path must be readable on each of them. Each row is run by itself and from
    the model's first state, so that its results do not depend on how Ray cuts the rows into batches.

    `columns` names the column for each input that has no column of its own name. The other columns are kept, and one
    is added for each output. Further options are those of Session.
    """

    def __init__(
        self, model: Source, columns: Mapping[str, str] | None = None, threads: int = 1, **options: Any
    ) -> None:
        self._session = Session(model, threads, **options)
        self._inputs = self._session.model.inputs
        self._columns = {port["name"]: port["name"] for port in self._inputs} | dict(columns or {})
        if not self._inputs or len(self._columns) > len(self._inputs):
            names = [port["name"] for port in self._inputs]
            raise Error(f"the model has the inputs {names}, so it cannot be fed columns for {list(self._columns)}")
        self._outputs = [port["name"] for port in self._session.model.outputs]
        self._batched_outputs: set[str] | None = None

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        if missing := [column for column in self._columns.values() if column not in batch]:
            raise Error(f"there are no columns {missing} among {list(batch)}; give columns={{input: column}}")
        kept = {name: values for name, values in batch.items() if name not in self._columns.values()}
        if taken := [name for name in self._outputs if name in kept]:
            raise Error(f"the outputs {taken} would replace columns of the dataset; rename or drop those first")
        rows = [self._run(row) for row in zip(*(batch[column] for column in self._columns.values()), strict=True)]
        return kept | {name: _column([row[name] for row in rows]) for name in self._outputs}

    def _run(self, row: tuple[Any, ...]) -> dict[str, Array]:
        """A row that lacks the batch axis gets results that lack it too."""
        self._session.reset()
        results = self._session.run(row)
        declared = zip(row, (port["shape"] for port in self._inputs), strict=True)
        if all(shape is None or np.ndim(value) == len(shape) for value, shape in declared):
            return results
        if self._batched_outputs is None:
            self._batched_outputs = self._find_batched_outputs()
        return {name: array[0, ...] if name in self._batched_outputs else array for name, array in results.items()}

    def _find_batched_outputs(self) -> set[str]:
        """Those whose first size is 1 whatever the data, unlike a list that happens to hold one detection."""
        shapes = {port["name"]: [1, *port["shape"][1:]] for port in self._inputs if (port["shape"] or [1])[0] is None}
        model = Model(self._session.model, shapes={**self._session.model._options.get("shapes", {}), **shapes})
        return {port["name"] for port in model.outputs if (port["shape"] or [None])[0] == 1}


def _column(arrays: list[Array]) -> Array:
    """Ray takes rows of unlike shapes as an array of arrays."""
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    return np.fromiter(arrays, object, len(arrays))

from __future__ import annotations

from typing import Any, Literal, Unpack

from nnferry import _core
from nnferry._model import Model, Source, opened
from nnferry._options import LoadOptions, choice


class Session(_core.Session):
    """A model made ready to run, and its state. Any number of threads may run one session at the same time.

    `threads` caps the threads of one run; by default it may use all CPUs. A pickle holds the model and the state.
    """

    def __init__(
        self,
        model: Source,
        threads: int | None = None,
        *,
        max_loop_seconds: float | None = None,
        rounding: Literal["nearest", "reference"] = "nearest",
        precision: Literal["float32", "bf16"] = "float32",
        **options: Unpack[LoadOptions],
    ) -> None:
        self._model = opened(model, options)
        self._settings = {
            "threads": threads,
            "max_loop_seconds": max_loop_seconds,
            "rounding": rounding,
            "precision": precision,
        }
        modes = choice(_core.Rounding, "rounding", rounding), choice(_core.Precision, "precision", precision)
        super().__init__(self._model._native, threads or 0, max_loop_seconds or 0, *modes)

    @property
    def model(self) -> Model:
        return self._model

    def reset(self) -> None:
        """Puts variables and recurrent cells back to what they were before the first run."""
        self._restore({})

    def __getstate__(self) -> dict[str, Any]:
        return {"release": _core.version, "state": self._state(), "attributes": vars(self)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if saved["state"] and saved["release"] != _core.version:
            raise _core.Error(f"the session's state is from nnferry {saved['release']}, and only that can read it")
        attributes = saved["attributes"]
        Session.__init__(self, attributes["_model"], **attributes["_settings"])
        vars(self).update(attributes)
        self._restore(saved["state"])

    def __repr__(self) -> str:
        return f"<nnferry.Session {self._model._description.summary()}>"

    def _repr_html_(self) -> str:
        return self._model._repr_html_()

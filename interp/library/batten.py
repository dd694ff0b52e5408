"""Batten from Python: run a script on NumPy arrays, and use the functions that it fits.

    g, s = batten.run("return fit(x, y)", x=x, y=y)
    g(sites), g.stderr(sites), s["edf"]

This file only carries values to and from libbatten; batten.h describes the calls.
"""

from __future__ import annotations

import collections
import ctypes
import numbers
import os
import pathlib
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

__all__ = ["Error", "Fitted", "Note", "load", "run"]


class Error(Exception):
    """What Batten or a script raised."""


class Note(UserWarning):
    """Something that Batten tells its user beside the result, such as that rows were dropped."""


_NIL, _BOOLEAN, _INTEGER, _NUMBER, _TEXT, _VECTOR, _MATRIX, _LIST, _RECORD, _TABLE, _FUNCTION = range(11)
_VALUES, _GRADIENT, _STDERR = range(3)
_HEED_SIGINT = 1


class _Content(ctypes.Union):
    _fields_ = [
        ("integer", ctypes.c_int64),
        ("number", ctypes.c_double),
        ("text", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    ]


class _Value(ctypes.Structure):
    _anonymous_ = ["content"]
    _fields_ = [
        ("type", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("count", ctypes.c_size_t),
        ("cols", ctypes.c_size_t),
        ("content", _Content),
    ]


def _load(path: str) -> ctypes.CDLL:
    """If this is what loads OpenMP, its idle threads spin briefly, and so leave the cores to NumPy's."""
    if "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ:
        return ctypes.CDLL(path)
    os.environ["GOMP_SPINCOUNT"] = "2000"
    try:
        return ctypes.CDLL(path)
    finally:
        del os.environ["GOMP_SPINCOUNT"]


def _open_library() -> ctypes.CDLL:
    """The library that was built or installed with this file, or else the system's."""
    name = "libbatten.so.0"
    above = list(pathlib.Path(__file__).resolve().parents)[:3]
    places = [folder / place for folder in above for place in (name, "batten/" + name)]
    library = _load(next((str(path) for path in places if path.is_file()), name))
    state, function, text, value = ctypes.c_void_p, ctypes.c_int64, ctypes.c_char_p, ctypes.POINTER(_Value)
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "open": (ctypes.c_int, [ctypes.POINTER(state), ctypes.c_int]),
        "load": (ctypes.c_int, [state, text, ctypes.POINTER(function)]),
        "save": (ctypes.c_int, [state, function, text]),
        "release": (None, [state, function]),
        "evaluate": (ctypes.c_int, [state, function, ctypes.c_int, value, ctypes.POINTER(value)]),
        "run": (ctypes.c_int, [state, text, value, ctypes.POINTER(value)]),
        "message": (text, [state]),
        "note": (text, [state, ctypes.c_size_t]),
        "version": (text, []),
    }
    for suffix, (result, arguments) in signatures.items():
        entry = getattr(library, "batten_" + suffix)
        entry.restype, entry.argtypes = result, arguments
    return library


def _encode(text: str | bytes) -> bytes:
    encoded = text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")
    if b"\0" in encoded:
        raise ValueError("text for Batten cannot hold a zero byte")
    return encoded


def _decode(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


_library = _open_library()
_state = ctypes.c_void_p()
if _library.batten_open(_state, _HEED_SIGINT):
    raise Error(_decode(_library.batten_message(_state)))

__version__: str = _decode(_library.batten_version())

# Held from a call until its result is read. A finalizer may run in between, so it only adds to _dropped.
_lock = threading.Lock()
_dropped: collections.deque[int] = collections.deque()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _call(entry: Callable[..., int], arguments: tuple[Any, ...], read: Callable[[], Any], depth: int = 3) -> Any:
    """Calls the library, and returns read(). Notes point at the frame that is `depth` up."""
    notes: list[str] = []
    with _lock:
        while _dropped:
            _library.batten_release(_state, _dropped.pop())
        failed = entry(_state, *arguments)
        result = Error(_decode(_library.batten_message(_state))) if failed else read()
        while (note := _library.batten_note(_state, len(notes))) is not None:
            notes.append(_decode(note))
    for sentence in notes:
        warnings.warn(sentence, Note, stacklevel=depth)
    if failed:
        raise result
    return result


def _as_array(given: Any) -> Any:
    """An array of doubles, with NaN for what is missing and seconds since 1970 for times; or else a list of text."""
    array = np.asarray(given.values if hasattr(given, "isna") else given)
    if array.dtype.kind == "c":
        raise TypeError("Batten takes no complex numbers")
    if array.dtype.kind in "mM":
        since = array - np.datetime64(0, "s") if array.dtype.kind == "M" else array
        array = since / np.timedelta64(1, "s")
    if array.dtype.kind in "biuf":
        array = np.asarray(array, np.float64, order="F")
        return np.asfortranarray(np.where(given.mask, np.nan, array)) if np.ma.is_masked(given) else array
    if array.ndim != 1:
        raise TypeError("a matrix for Batten must hold only numbers")
    items = list(given)
    gaps = list(given.isna()) if hasattr(given, "isna") else [item is None or item != item for item in items]
    if all(gap or isinstance(item, (numbers.Number, np.bool_)) for item, gap in zip(items, gaps)):
        return np.array([np.nan if gap else item for item, gap in zip(items, gaps)], np.float64)
    return ["" if gap else item if isinstance(item, bytes) else str(item) for item, gap in zip(items, gaps)]


def _as_column(given: Any) -> Any:
    return [given] if np.isscalar(given) or getattr(given, "ndim", None) == 0 else given


def _without_gaps(items: Any) -> Any:
    """Lua's lists cannot hold nil, so None among numbers or text becomes their missing value."""
    present = [item for item in items if item is not None]
    if len(present) == len(items) or not all(isinstance(item, (numbers.Real, str)) for item in present):
        return items
    missing = "" if any(isinstance(item, str) for item in present) else np.nan
    return [missing if item is None else item for item in items]


def _pack_items(value: _Value, kind: int, named: Iterable[tuple[Any, Any]], alive: list[Any]) -> _Value:
    pairs = list(named)
    items = (_Value * len(pairs))()
    alive.append(items)
    for item, (name, content) in zip(items, pairs):
        if kind == _RECORD and not isinstance(name, str):
            raise TypeError(f"the keys of a dict for Batten must be text, not {name!r}")
        if kind != _LIST:
            item.name = _encode(str(name))
        _pack(item, _as_array(_as_column(content)) if kind == _TABLE else content, alive)
    value.type, value.count, value.address = kind, len(pairs), ctypes.addressof(items)
    return value


def _pack_array(value: _Value, array: Any, alive: list[Any]) -> _Value:
    if isinstance(array, list):
        return _pack(value, array, alive)
    if array.ndim == 0:
        return _pack(value, float(array), alive)
    if array.ndim > 2:
        raise TypeError(f"Batten takes vectors and matrices, not an array of {array.ndim} dimensions")
    alive.append(array)
    value.type = _MATRIX if array.ndim == 2 else _VECTOR
    value.count, value.cols, value.address = array.shape[0], array.shape[-1], array.ctypes.data
    return value


def _pack(value: _Value, given: Any, alive: list[Any]) -> _Value:
    """Fills the value. What it points to goes into `alive`."""
    if isinstance(given, np.ndarray) and given.dtype.names:
        _pack_items(value, _TABLE, ((name, given[name]) for name in given.dtype.names), alive)
    elif isinstance(given, np.ndarray):
        _pack_array(value, _as_array(given), alive)
    elif given is None:
        value.type = _NIL
    elif isinstance(given, (bool, np.bool_)):
        value.type, value.integer = _BOOLEAN, int(given)
    elif isinstance(given, (int, np.integer)) and not isinstance(given, np.timedelta64) and abs(int(given)) < 2**63:
        value.type, value.integer = _INTEGER, int(given)
    elif isinstance(given, (int, float)):
        value.type, value.number = _NUMBER, float(given)
    elif isinstance(given, (str, bytes)):
        value.type, value.text = _TEXT, _encode(given)
    elif isinstance(given, Fitted):
        value.type, value.integer = _FUNCTION, given._handle
    elif isinstance(given, os.PathLike):
        _pack(value, os.fsencode(given), alive)
    elif isinstance(given, Mapping):
        _pack_items(value, _RECORD, given.items(), alive)
    elif isinstance(given, (list, tuple, range)):
        _pack_items(value, _LIST, enumerate(_without_gaps(given)), alive)
    elif hasattr(given, "columns"):
        _pack_items(value, _TABLE, ((name, given[name]) for name in given.columns), alive)
    elif hasattr(given, "__array__"):
        _pack_array(value, _as_array(given), alive)
    else:
        raise TypeError(f"Batten takes no {type(given).__name__}")
    return value


def _unpack(value: _Value) -> Any:
    kind = value.type
    if kind in (_VECTOR, _MATRIX):
        array = np.empty((value.count, value.cols) if kind == _MATRIX else value.count, order="F")
        ctypes.memmove(array.ctypes.data, value.address, array.nbytes)
        return array
    if kind in (_LIST, _RECORD, _TABLE):
        items = (_Value * value.count).from_address(value.address)
        if kind == _LIST:
            return [_unpack(item) for item in items]
        return {_decode(item.name): _unpack(item) for item in items}
    if kind == _FUNCTION:
        return Fitted(value.integer)
    if kind == _TEXT:
        return _decode(value.text)
    return {_NIL: None, _BOOLEAN: bool(value.integer), _INTEGER: value.integer, _NUMBER: value.number}[kind]


class Fitted:
    """A fitted function, from `run` or `load`.

    Sites are a number or a vector in one dimension, a matrix with a row for each site, or a dict or data frame,
    whose columns are found by name.
    """

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __del__(self, drop: Callable[[int], None] = _dropped.append) -> None:
        drop(self._handle)

    def _evaluate(self, quantity: int, sites: Any) -> Any:
        value, result = _Value(), ctypes.POINTER(_Value)()
        alive: list[Any] = []
        if isinstance(sites, Mapping):
            _pack_items(value, _TABLE, sites.items(), alive)
        else:
            _pack(value, sites, alive)
        return _call(_library.batten_evaluate, (self._handle, quantity, value, result), lambda: _unpack(result[0]), 4)

    def __call__(self, sites: Any) -> Any:
        """The values: a vector, or a float for a number."""
        return self._evaluate(_VALUES, sites)

    def stderr(self, sites: Any) -> Any:
        """The standard errors of the values."""
        return self._evaluate(_STDERR, sites)

    def gradient(self, sites: Any) -> Any:
        """The gradients, a row for each site."""
        return self._evaluate(_GRADIENT, sites)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .json file for `load`, or for Batten's data.read."""
        _call(_library.batten_save, (self._handle, _encode(os.fsencode(path))), lambda: None)

    def __reduce__(self) -> tuple[Callable[[bytes], Fitted], tuple[bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "function.json")
            self.save(path)
            return _from_saved, (path.read_bytes(),)

    def __repr__(self) -> str:
        return f"<batten.Fitted: {run('return tostring(g)', g=self)}>"


def _from_saved(saved: bytes) -> Fitted:
    """Pickles name this function, so its name stays."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "function.json")
        path.write_bytes(saved)
        return load(path)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Reads a function that `Fitted.save` or Batten's data.write saved."""
    handle = ctypes.c_int64()
    _call(_library.batten_load, (_encode(os.fsencode(path)), handle), lambda: None)
    return Fitted(handle.value)


def run(code: str, /, **values: Any) -> Any:
    """Runs Lua code with these globals, and returns what it returns: None, one value or a tuple of several."""
    alive: list[Any] = []
    results = ctypes.POINTER(_Value)()
    arguments = (_encode(code), _pack(_Value(), values, alive), results)
    returned = _call(_library.batten_run, arguments, lambda: _unpack(results[0]))
    if len(returned) > 1:
        return tuple(returned)
    return returned[0] if returned else None

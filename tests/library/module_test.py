"""The Python module. library_spec.lua runs this."""
import concurrent.futures
import copy
import gc
import multiprocessing
import os
import pathlib
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest
import warnings

import numpy as np
import pandas as pd
import scipy.linalg

import batten

random = np.random.default_rng(1)
frame = pd.DataFrame({"x": random.uniform(size=500), "y": random.uniform(size=500)})
heights = np.sin(3 * frame.x) + frame.y**2 + 0.05 * random.normal(size=500)
surface, solution = batten.run("return fit(d, z)", d=frame, z=heights)
same = np.testing.assert_array_equal


def echo(value):
    return batten.run("return value", value=value)


def fit_again(_):
    return batten.run("return fit(d, z)(0.5, 0.5)", d=frame, z=heights)


class Values(unittest.TestCase):
    def test_plain_values_come_back_as_they_went(self):
        for value in None, True, False, 3, -(2**62), 0.1, "é\udcff", [], [1, "a", [2.5]], {"a": {"b": [True]}}:
            self.assertEqual(repr(value), repr(echo(value)))
        self.assertEqual((1, None, 2), batten.run("return 1, nil, 2"))
        self.assertEqual([2.0**70, 3, 0.5, "a/b"], echo([2**70, np.int8(3), np.float32(0.5), pathlib.Path("a/b")]))

    def test_arrays_keep_their_shape_whatever_their_layout(self):
        A = np.arange(24).reshape(4, 6)
        for array in A, A.T, A[::2, ::-3], A[:, 1], A[:, :1], A.astype(">f4"), A > 3, A[:0], np.array([]):
            self.assertEqual(array.shape, echo(array).shape)
            same(array, echo(array))
        self.assertEqual(A[1, 2], batten.run("return A:get(2, 3)", A=A))

    def test_arrays_are_copied(self):
        given = np.ones(3)
        returned = batten.run("v[1] = 5 return v", v=given)
        batten.run("collectgarbage()")
        same([[1, 1, 1], [5, 1, 1]], [given, returned])

    def test_missing_values_times_and_text(self):
        same([1, np.nan], echo(np.ma.masked_equal([1, -9999], -9999)))
        table = echo(pd.DataFrame({
            "count": pd.array([1, None], dtype="Int64"),
            "code": ["007", None],
            "kind": pd.Categorical(["a", "b"]),
            "time": pd.to_datetime(["1970-01-01 02:00:01+02:00", None]),
        }))
        self.assertEqual(["count", "code", "kind", "time"], list(table))
        same([[1, np.nan], [1, np.nan]], [table["count"], table["time"]])
        self.assertEqual([["007", ""], ["a", "b"]], [table["code"], table["kind"]])

    def test_none_in_a_list_keeps_its_place(self):
        same([[1, np.nan], [np.nan, np.nan]], echo([[1, None], (None, None)]))
        self.assertEqual(["", "a", ""], echo([None, "a", None]))
        self.assertRaisesRegex(batten.Error, "item 2 of a list is nil", echo, [[1], None])

    def test_a_structured_array_is_a_table(self):
        same(surface(frame), surface(frame[["y", "x"]].to_records(index=False)))
        same(surface({"x": [0.5], "y": [0.25]}), surface({"y": np.array(0.25), "x": 0.5}))

    def test_a_function_is_saved_only_as_json(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertRaisesRegex(batten.Error, "ends in .json", surface.save, pathlib.Path(folder, "model"))
            self.assertEqual([], os.listdir(folder))

    def test_what_cannot_cross_is_refused(self):
        for value in np.zeros((2, 2, 2)), np.array([1j]), object(), {1: 2}:
            self.assertRaises(TypeError, echo, value)
        self.assertRaises(ValueError, echo, "a\0b")
        for code in "print", "variable()", "{ 1, a = 2 }", "{ [3] = 1 }", "'a\\0'", "data.random(1)":
            self.assertRaises(batten.Error, batten.run, "return " + code)
        self.assertRaisesRegex(batten.Error, "holds itself", batten.run, "local t = {} t[1], t[2] = t, t return t")

    def test_a_solution_is_its_fields(self):
        self.assertEqual("optimal", solution["status"])
        self.assertAlmostEqual(0.05, solution["sigma"], delta=0.01)

    def test_globals_end_with_their_run(self):
        batten.run("left, fit = 1, 2")
        self.assertEqual((None, "function"), batten.run("return left, type(fit)"))


class Functions(unittest.TestCase):
    def test_columns_are_found_by_name(self):
        expected = surface(frame.to_numpy())
        shuffled = frame[["y", "x"]].assign(label="a", when=pd.Timestamp(0))
        same(expected, surface(shuffled))
        same(expected, surface(shuffled.to_dict("list")))
        np.testing.assert_allclose(expected[:1], surface({"y": frame.y[0], "x": frame.x[0]}))
        self.assertRaisesRegex(batten.Error, "no column 'y'", surface, {"x": [0.5], "z": [0.5]})

    def test_they_agree_with_lua(self):
        in_lua = batten.run("return g(d), g:stderr(d), g:gradient(d)", g=surface, d=frame)
        for expected, quantity in zip(in_lua, (surface, surface.stderr, surface.gradient)):
            same(expected, quantity(frame))
        line = batten.run("return (fit({ 0, 1, 2, 3 }, { 1, 2, 4, 7 }, { lambda = 1e9 }))")
        self.assertAlmostEqual(20.5, line(10), places=5)

    def test_they_are_saved_and_pickled(self):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "é.json")
            surface.save(path)
            for twin in batten.load(path), pickle.loads(pickle.dumps(surface)), copy.copy(surface):
                same(surface(frame), twin(frame))
            path.with_suffix(".csv").write_text("x\n1\n")
            self.assertRaisesRegex(batten.Error, "no fitted function", batten.load, path.with_suffix(".csv"))

    def test_they_are_freed(self):
        g = batten.run("_G.watched = setmetatable({ (fit(d, z)) }, { __mode = 'v' }) return watched[1]", d=frame, z=heights)
        alive = "collectgarbage() collectgarbage() return watched[1] ~= nil"
        self.assertTrue(batten.run(alive))
        del g
        gc.collect()
        self.assertFalse(batten.run(alive))


class Process(unittest.TestCase):
    def test_errors_name_the_line(self):
        self.assertRaisesRegex(batten.Error, "^code:2: .*did you mean 'fit'", batten.run, "\nfitt()")

    def test_notes_are_warnings_at_the_callers_line(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            batten.run("fit(x, y)", x=frame.x, y=heights.where(frame.x < 0.9))
        self.assertEqual((batten.Note, __file__), (caught[0].category, caught[0].filename))

    def test_ctrl_c_stops_a_loop_and_a_solve(self):
        solve = "local X = data.random(1):uniform(3000, 2) fit(X, X:col(1) ^ 2)"
        for work in "", "pcall(function() while true do end end)", solve:
            with self.assertRaises(KeyboardInterrupt):
                code = "local killer = io.popen(command) while true do %s end" % work
                batten.run(code, command="sleep 0.1; kill -INT %d" % os.getpid())
            self.assertEqual(1, echo(1))

    def test_threads_and_forks_fit_between_numpys_solves(self):
        A = random.normal(size=(400, 400))
        expected = fit_again(0)
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            fits = pool.map(fit_again, range(4))
            np.testing.assert_allclose(np.eye(400), scipy.linalg.inv(A) @ A, atol=1e-8)
            np.testing.assert_allclose(list(fits), expected)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_allclose(pool.map_async(fit_again, range(2)).get(100), expected, rtol=1e-6)
            np.testing.assert_allclose(pool.map_async(surface, [frame]).get(100)[0], surface(frame))

    def test_the_environment_is_as_before(self):
        code = "import os, batten; os.system('echo spin=$GOMP_SPINCOUNT.')"
        environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
        self.assertEqual("spin=.\n", subprocess.check_output([sys.executable, "-c", code], env=environment, text=True))

    def test_it_keeps_to_its_own_openblas(self):
        needed = subprocess.check_output(["objdump", "-p", batten._library._name], text=True).split()
        ours = os.path.realpath(next(word for word in needed if "libopenblas" in word))
        with tempfile.TemporaryDirectory() as folder:
            code = "import ctypes; ctypes.CDLL(%r); import batten; print(open('/proc/self/maps').read())"
            maps = subprocess.check_output([sys.executable, "-c", code % shutil.copy(ours, folder)], text=True)
        self.assertIn(ours, maps)


unittest.main()

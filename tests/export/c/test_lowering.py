"""Each operation, and seeded random chains of them, compute in C what they do in numpy."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.resampling import resampler
from concealnet.dsp.spectra import hann, mel_triangles
from concealnet.errors import ModelError
from concealnet.nn.backends.native import NativeGraph
from concealnet.nn.fourier import Transform
from concealnet.nn.ops import NUMPY
from concealnet_export.c.compiler.lowering import Module
from concealnet_export.c.compiler.tracing import TRACING, Learned
from concealnet_export.c.library import files_of
from concealnet_export.c.native import compile_shared, host_compiler
from concealnet_export.c.program import Program

FLOAT_DB, INT8_DB = 85, 40


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def there_and_back(length, bins, **options):
    transform = Transform(hann(length).astype(np.float32), bins, **options)

    def function(ops, x):
        spectra = ops.dft(x, transform)
        return ops.concat([spectra, ops.idft(spectra * noise(spectra.shape[-1]), transform)])

    return function


def nested_concatenations(ops, x):
    """The inner one lies in the outer one's memory, and is used again after that has been worked on."""
    inner = ops.concat([x * 2, ops.tanh(x)])
    flat = ops.reshape(inner, (1, -1))
    outer = ops.concat([x[:1, :6], flat, flat, x[1:, :18]])
    return ops.concat([ops.cumsum(outer * 3), ops.cumsum(flat)])


def resampled(rate_in, rate_out, rows=2):
    converter = resampler(rate_in, rate_out)
    shape = (rows, 2 * (converter.block_in + converter.margin))
    return (lambda ops, x: ops.polyphase(x, converter.matrix, converter.block_in)), shape


def random_chain(seed):
    def function(ops, x):
        rng, earlier = np.random.default_rng(seed), x
        for _ in range(9):
            rows, columns = x.shape
            size, cut = rows * columns, int(rng.integers(columns // 2 + 1))
            match rng.integers(9):
                case 0:
                    x = ops.transpose(x, (1, 0))
                case 1:
                    x = ops.reshape(x, (-1, rng.choice([n for n in range(1, size + 1) if size % n == 0])))
                case 2:
                    x = x[:, cut:][:, :: rng.choice([1, -1, 2])]
                case 3:
                    x = ops.concat([x[:, cut:] * 2, ops.tanh(x), x[::-1, :1]])
                case 4:
                    x = x * ops.sum(x[:, cut:]) * (1 / columns) + noise(columns)
                case 5 if size < 2000:
                    x = ops.reshape(ops.frames(x, columns - cut, max(cut // 2, 1)), (rows, -1))
                case 6:
                    x = x @ noise(columns, int(rng.integers(1, 70))) * columns**-0.5
                case 7 if np.prod(earlier.shape) == size:
                    x = x - ops.reshape(earlier, x.shape) * 0.5
                case _:
                    earlier = x
        return x

    return function


CASES = {
    "taken_in_place": (lambda ops, x: ops.take(x, np.arange(40, dtype=np.float32)[None, ::-1]), (1, 40)),
    "functions": (
        lambda ops, x: ops.concat([ops.tanh(x * 9), ops.sigmoid(x * 30), ops.sin(x * 5), ops.floor(x * 3), ops.exp(x)]),
        (3, 37),
    ),
    "functions_of_short_rows": (
        lambda ops, x: ops.concat([ops.tanh(x * 9), ops.log(ops.exp(x * 9)), ops.sin(x * 5), ops.floor(x * 3)]),
        (20, 3),
    ),
    "logarithms": (lambda ops, x: ops.log(ops.exp(x * 9)) + ops.sqrt(x * x) - 2 / (x * x + 1), (2, 50)),
    "selection": (lambda ops, x: ops.where(x < 0.3, ops.relu(-x), ops.by_mask(x > 1, x, ops.minimum(x, 0.5))), (2, 21)),
    "rows": (
        lambda ops, x: ops.concat([ops.sum(x), ops.max(x[:, :3]), ops.max(x), ops.argmax(x), ops.cumsum(x)]),
        (3, 35),
    ),
    "take_anywhere": (lambda ops, x: ops.take(x, ops.sigmoid(x[:, :19]) * 39), (3, 40)),
    "take_a_run": (lambda ops, x: ops.take(x, ops.sigmoid(x[:, :1]) * 9 + np.arange(30, dtype=np.float32)), (2, 40)),
    "correlate": (lambda ops, x: ops.correlate(x, x[:, 5:28]), (3, 100)),
    "correlate_few_lags": (lambda ops, x: ops.correlate(x, x[:, 5:70]), (2, 100)),
    "correlate_many_taps": (lambda ops, x: ops.correlate(x, x[:, 5:76]), (2, 200)),
    "correlate_more_taps": (lambda ops, x: ops.correlate(x, x[:, 5:176]), (1, 300)),
    "nested_concatenations": (nested_concatenations, (2, 21)),
    "batched_products": (lambda ops, x: noise(5, 7) @ x @ ops.transpose(x, (0, 2, 1)), (2, 7, 19)),
    "banded_product": (lambda ops, x: x @ mel_triangles(24, 100), (6, 24)),
    "learned_rows": (lambda ops, x: x @ noise(45, 70).view(Learned), (7, 45)),
    "learned_and_deep": (lambda ops, x: ops.floor(x * 0 + 1) @ np.ones((1500, 5), np.float32).view(Learned), (1, 1500)),
    **{f"dft_{n}": (there_and_back(n, n // 2), (rows, n)) for n, rows in [(200, 5), (320, 17), (512, 1), (42, 2)]},
    "dft_of_few_bins": (there_and_back(12, 6), (5, 12)),
    "dft_padded": (there_and_back(150, 100, padding=8), (2, 3, 150)),
    "dft_whole_bins": (there_and_back(441, 882, whole_bins=True), (1, 441)),
    **{f"from_{a}_to_{b}": resampled(a, b) for a, b in [(48000, 16000), (16000, 44100), (11025, 16000)]},
    "from_16000_to_48000": resampled(16000, 48000, rows=1),
    "linear_prediction": (lambda ops, x: ops.linear_prediction(ops.cumsum(x), 40), (1, 160)),
    **{f"chain_{seed}": (random_chain(seed), (6, 36)) for seed in range(30)},
}


@pytest.fixture(scope="module")
def generated():
    """A library whose graphs are the cases."""
    program = Program(SimpleNamespace(manifest={"kind": "emotion"}), "concealnet_emotion", False, Module("test"))
    for name, (function, shape) in CASES.items():
        program.graphs[name] = program.module.add(name, lambda x, f=function: [f(TRACING, x)], {"x": shape})
    program.routines["graphs"] = "{" + ", ".join(CASES) + "}"
    program.sizes |= {"GRAPHS": len(CASES), "STEP_SAMPLES": 0, "STATE_FLOATS": 0}
    program.rates.append({"hertz": 0})
    binding = """#include "emotion.h"
    void run(int index, float *scratch, float *const *tensors) {
        concealnet_emotion_routines.graphs[index](FASTEST(concealnet_emotion_kernels), scratch, tensors);
    }"""
    return program, files_of([program]) | {"src/binding.c": binding}


@pytest.fixture(scope="module", params=[16, *(pytest.param(lanes, marks=pytest.mark.slow) for lanes in (8, 4, 1))])
def library(request, generated, tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "cases.so"
    compile_shared(generated[1], path, [*host_compiler(), f"-DCONCEALNET_MAX_LANES={request.param}"])
    return ctypes.CDLL(path)


@pytest.mark.parametrize("name", CASES)
def test_c_agrees_with_numpy(name, generated, library):
    (function, shape), program, x = CASES[name], generated[0], noise(*CASES[name][1], seed=1)
    floats = program.module.scratch_floats[name]

    def run(scratch, tensors):
        ctypes.memset(scratch, 0xFF, 4 * floats)  # NaN, which shows wherever something unwritten is used
        library.run(list(CASES).index(name), ctypes.c_void_p(scratch), tensors)

    (found,), expected = NativeGraph(run, [shape], program.graphs[name], floats)(x), function(NUMPY, x)
    assert found.shape == expected.shape
    assert agreement_db([expected], [found]) > (INT8_DB if name.startswith("learned") else FLOAT_DB)


def test_an_output_may_lie_on_the_input(generated, library):
    function, shape = CASES["taken_in_place"]
    x = noise(*shape)
    row, scratch = np.append(x, np.zeros(16, np.float32)), np.zeros(1000, np.float32)
    tensors = (ctypes.c_void_p * 2)(row.ctypes.data, row.ctypes.data)
    library.run(list(CASES).index("taken_in_place"), ctypes.c_void_p(scratch.ctypes.data), tensors)
    np.testing.assert_array_equal(row[: x.size], function(NUMPY, x)[0])


def test_a_transform_with_a_large_prime_factor_is_refused():
    with pytest.raises(ModelError, match="no FFT of 11 points"):
        Module("test").add("f", lambda x: [there_and_back(22, 11)(TRACING, x)], {"x": (1, 22)})


def test_a_branch_on_a_value_is_refused():
    with pytest.raises(TypeError, match="cannot branch"):
        Module("test").add("f", lambda x: [x if x > 0 else -x], {"x": (1, 1)})

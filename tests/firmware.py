"""Ethos-U firmware compiled for this machine, with LiteRT and the graphs from before Vela in the NPU's place."""

import ctypes
import subprocess
from ctypes import CFUNCTYPE, c_bool, c_int, c_void_p

import numpy as np

from concealnet.nn.backends import graphs_in
from concealnet.nn.backends.litert import open_interpreter
from concealnet_export.c.library import called_entries

INTERPRETER = """
#include "concealnet_npu.h"
static _Alignas(16) char tensors[2][32][1 << 16];
bool (*invoke)(int graph);
void *concealnet_npu_input(int graph, int index) { return (void)graph, tensors[0][index]; }
const void *concealnet_npu_output(int graph, int index) { return (void)graph, tensors[1][index]; }
bool concealnet_npu_invoke(int graph) { return invoke(graph); }
"""
READING = np.dtype([("time", "f8"), ("emotion", "f4", 2), ("synthesized", "f4"), ("speech", "i4")])


class Firmware:
    """Stands in for a concealer, and for its stream."""

    def __init__(self, folder, npu, model, precision):
        (folder / "interpreter.c").write_text(INTERPRETER)
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Iinclude", f"-I{npu}"]
        sources = [*folder.glob("src/*.c"), f"{npu}/concealnet_npu.c", "interpreter.c"]
        subprocess.run(["cc", *flags, *sources, "-lm", "-o", "firmware.so"], cwd=folder, check=True)
        self.c, graphs = ctypes.CDLL(str(folder / "firmware.so")), graphs_in(model, "litert", precision)
        self.c.concealnet_npu_input.restype = self.c.concealnet_npu_output.restype = c_void_p
        entries = called_entries(model)
        for entry, address in zip(
            entries, (c_void_p * len(entries)).in_dll(self.c, "concealnet_npu_models"), strict=True
        ):
            compiled = (folder / npu / f"{entry}.tflite").read_bytes()
            assert ctypes.string_at(address, len(compiled)) == compiled
        self._interpreters = [open_interpreter(graphs[entry], model.cell.entries[entry])[0] for entry in entries]
        self._hook = CFUNCTYPE(c_bool, c_int)(self._invoke)
        c_void_p.in_dll(self.c, "invoke").value = ctypes.cast(self._hook, c_void_p).value

    def _invoke(self, graph):
        interpreter = self._interpreters[graph]
        for index, tensor in enumerate(interpreter.get_input_details()):
            values = np.empty(tensor["shape"], tensor["dtype"])
            ctypes.memmove(values.ctypes, self.c.concealnet_npu_input(graph, index), values.nbytes)
            interpreter.set_tensor(tensor["index"], values)
        interpreter.invoke()
        for index, tensor in enumerate(interpreter.get_output_details()):
            values = interpreter.get_tensor(tensor["index"])
            ctypes.memmove(self.c.concealnet_npu_output(graph, index), values.ctypes, values.nbytes)
        return True

    def _create(self, name, sample_rate):
        create = self.c[name]
        create.restype = c_void_p
        return c_void_p(create(sample_rate))

    def stream(self, sample_rate):
        self._stream = self._create("concealnet_create", sample_rate)
        return self

    def reset(self):
        self.c.concealnet_reset(self._stream)

    def process(self, pcm):
        pcm = pcm.copy()
        self.c.concealnet_process(self._stream, pcm.ctypes, len(pcm))
        return pcm

    def conceal(self, n, next_packet):
        out, following = (
            np.empty(n, np.int16),
            (None, 0) if next_packet is None else (next_packet.ctypes, len(next_packet)),
        )
        self.c.concealnet_conceal(self._stream, out.ctypes, n, *following)
        return out

    def track(self, audio):
        tracker, readings = self._create("concealnet_emotion_create", 16000), np.zeros(len(audio) // 3200, READING)
        self.c.concealnet_emotion_process_float(tracker, audio.ctypes, len(audio), 0, readings.ctypes, len(readings))
        return readings["emotion"]

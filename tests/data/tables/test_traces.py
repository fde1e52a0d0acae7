from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from concealnet.errors import InputError
from concealnet_data.tables.traces import (
    RecordedLoss,
    lost_samples,
    lost_spans,
    packet_count,
    read_trace,
    trace_beside,
    write_trace,
)


def trace_of(tmp_path, content):
    path = tmp_path / "trace.txt"
    path.write_bytes(content)
    return read_trace(path, 4)


@pytest.mark.parametrize(
    "content",
    [
        b"0\n1\n1\n0\n",
        b"\xef\xbb\xbf0\r\n1\r\n\r\n 1 \r\n0",
        "0\r\n1\r\n1\r\n0\r\n".encode("utf-16"),
        b"Call 12, 20 ms\n\nis_lost\n0\n1\n1\n0\n",
        b"0.000e+00\n1.000e+00\n1.000e+00\n0.000e+00\n",
        b"False\nTRUE\ntrue\nFALSE\n",
        b"Packet;Lost\n1;0\n2;1\n3;1\n4;0\n",
        b"seq,lost\n65534,0\n65535,1\n0,1\n1,0\n",
        b",lost\n0,0\n1,1\n2,1\n3,0\n",
        b"packet,codec,lost\n1,PCMU,0\n2,,1\n3,PCMU,1\n4,G.722 wide,0\n",
        b"time;lost;note\n12:00:00,00;0;\n12:00:00,02;1;lost\n12:00:00,04;1\n12:00:00,06;0;#N/A\n",
        b"Packets lost in a call\ncodec lost\nPCMU 0\nPCMU 1\nPCMU 1\nPCMU 0\n",
        b'"lost"\n"1" 0\n"2" 1\n"3" 1\n"4" 0\n',
        b"lost\n0,0\n1,0\n1,0\n0,0\n",
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(tmp_path, content):
    assert trace_of(tmp_path, content).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0\n\n1\n0\n", "line 2 is blank"),
        (b"\n0\n1\n0\n", "line 1 is blank"),
        (b'lost\n""\n0\n1\n0\n', "line 2 is blank"),
        (b"packet,lost\n1,\n2,1\n", "line 2: expected a number, not a blank"),
        (b"lost,packet\n0,1\n,2\n", "line 3: expected a number, not a blank"),
        (b"#N/A\n0\n1\n", "line 1: expected a number, not '#N/A'"),
        (b"lost\n#N/A\n0\n1\n", "line 2: expected a number, not '#N/A'"),
        (b"flag\nNA\n0\n1\n", "line 2: expected a number, not 'NA'"),
        (b"0\n0\n2\n", "line 3: 2 is neither"),
        (b"packet,codec,lost\n1,PCMU,0\n3,PCMU,1\n", "line 3: packet 3 follows 1"),
        (b"lost;seq\n1;2\n0;1\n0;3\n", "line 3: packet 1 follows 2"),
        (b"0\nx\n1\n", "line 2: expected a number"),
        (b"0 1 1 0\n", "4 values on a line"),
        (b"received\n1\n0\n", "flags the packets that were received"),
        (b"\n", "no row"),
    ],
)
def test_a_faulty_trace_gets_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        trace_of(tmp_path, content)


def test_a_trace_is_written_in_the_challenge_format(tmp_path):
    write_trace(trace_beside(tmp_path / "a.b.wav"), np.array([False, True]))
    assert (tmp_path / "a.b_is_lost.txt").read_bytes() == b"0\n1\n"
    assert trace_beside(Path("calls/x.flac")) == Path("calls/x_is_lost.txt")


def test_spans_join_neighbours_and_end_with_the_audio():
    assert lost_spans(np.array([1, 0, 1, 1, 0, 1], bool), 1700, 16000).tolist() == [[0, 320], [640, 1280], [1600, 1700]]


def test_fractional_packets_do_not_drift():
    lost = np.arange(1600) == 1599
    assert lost_spans(lost, 441000, 44100, 6.25).tolist() == [[440724, 441000]]


@pytest.mark.parametrize(
    ("packets", "message"),
    [(1000, "would fit packets of 10 ms"), (250, "would fit packets of 40 ms"), (700, r"14\.00 s.*10\.00 s.*another")],
)
def test_a_trace_that_does_not_fit_says_how(packets, message):
    with pytest.raises(InputError, match=message):
        lost_spans(np.zeros(packets, bool), 160000, 16000)


def test_audio_past_the_trace_is_received(caplog):
    assert lost_spans(np.ones(400, bool), 160000, 16000).tolist() == [[0, 128000]]
    assert "the rest counts as received" in caplog.text


@pytest.mark.parametrize("packet_ms", [0, -20, float("nan"), 1e9])
def test_a_senseless_packet_length_is_refused(packet_ms):
    with pytest.raises(InputError, match="a packet must last"):
        packet_count(100, 16000, packet_ms)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 96), st.integers(0, 96))
def test_any_window_of_the_spans_matches_the_trace(flags, first, second):
    expected = np.repeat(flags, 8)
    start, stop = sorted(min(edge, len(expected)) for edge in (first, second))
    spans = lost_spans(np.array(flags), len(expected), 8000, 1)
    np.testing.assert_array_equal(lost_samples(spans, start, stop), expected[start:stop])


def test_recorded_loss_goes_round():
    lost = RecordedLoss("one in four", np.arange(4) == 0).packets(40, np.random.default_rng(1))
    assert np.diff(np.flatnonzero(lost)).tolist() == [4] * 9

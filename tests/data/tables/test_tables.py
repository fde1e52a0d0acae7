import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from concealnet.errors import InputError
from concealnet_data.tables.delimited import read_table, write_table
from concealnet_data.tables.numbers import read_numbers

CLEAN = "path,speaker,seconds\na b.wav,José,1.5\nc.wav,Zoë,0.25\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n,,\n", ",,\n")),
        "Clips, by path\npath\n\n" + CLEAN,
        "sep=;\nPATH;Speaker ; Seconds\na b.wav;José;1,5\nc.wav;Zoë;0,25",
        'seconds,"path",speaker\n"1,5","a b.wav",José\nseconds,path,speaker\n"0,25",c.wav,Zoë\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    rows = read_table(saved(content), ("path",))
    assert [(row.cells["path"], row.cells["speaker"], row.number("seconds")) for row in rows] == [
        ("a b.wav", "José", 1.5),
        ("c.wav", "Zoë", 0.25),
    ]


def test_rows_know_their_line_and_short_ones_are_padded(saved):
    rows = read_table(saved('Title\n\npath,Long Note\na,"two\nlines"\n\nb\n'), ("path",))
    assert [(row.line, row.cells["long_note"]) for row in rows] == [(4, "two\nlines"), (7, "")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not a text file"),
        ("file,x\na,1\n", "no column called path; line 1 has file, x"),
        ("path,x,X\na,1,2\n", "more than one column is called x"),
        ("path,x\na,1,5\n", "line 2: 3 cells under 2 column names"),
        ('path,x\n"a,1\nb,2\n', "line 2: check the quotation marks"),
        ("path,x\na,n/a\n", "line 2: expected a number, not 'n/a'"),
        ("path,x\na,NaN\n", "line 2: expected a number, not 'NaN'"),
        ('path,x\na,"1,234"\n', "line 2: '1,234' may have a decimal mark or a thousands separator"),
        ("path;x\na;0,5\nb;1.234\n", "line 3: '1.234' may have"),
    ],
)
def test_a_faulty_table_gets_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        [row.number("x") for row in read_table(saved(content), ("path",))]


def test_other_cells_settle_a_doubtful_comma(saved):
    assert [row.number("x") for row in read_table(saved("n;x\na;1,234\nb;0,040\n"), ("x",))] == [1.234, 0.04]


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("0,0.5\n0.04,-1\n", ()),
        ("0   0.5\n0.04 -1\n", ()),
        ("Session 12\nTime;FM1 \n0;0,5\n# a pause\n\n0,04;-1;\n", ("time", "fm1")),
    ],
)
def test_numbers_need_no_header(saved, content, header):
    numbers = read_numbers(saved(content))
    assert numbers.header == header
    np.testing.assert_array_equal(numbers.values, [[0, 0.5], [0.04, -1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,x\nn/a,1\n2,3\n", "line 2: expected a number, not 'n/a'"),
        ("0,1\n2,3\n4,\n", "line 3: 1 values, where line 1 has 2"),
        ("0\n#N/A\n1\n", "line 2: expected a number, not '#N/A'"),
        ("t,x\n", "no row that starts with a number"),
    ],
)
def test_no_row_of_numbers_is_dropped_silently(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_numbers(saved(content))


def test_text_is_not_written_as_a_formula():
    file = io.StringIO()
    write_table(file, ["=name", "value"], [["@SUM(A1)", -1.5], ["-x.wav", "a+b"]])
    assert file.getvalue() == "'=name,value\n'@SUM(A1),-1.5\n'-x.wav,a+b\n"


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.text("ab é=+-@'\",;|\t\n", max_size=6).map(str.strip), min_size=1, max_size=4))
def test_what_is_written_reads_back(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        write_table(file, ["index", "text"], enumerate(cells))
    assert [row.cells["text"] for row in read_table(path, ("index", "text"))] == cells

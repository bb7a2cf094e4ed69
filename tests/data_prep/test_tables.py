import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.sources.matching import AMBIGUOUS, match
from data_prep.sources.tables import Table, boolean, decode
from facialgan.errors import InputError


def table_of(data):
    return Table("t.csv", decode("t.csv", data))


@pytest.mark.parametrize(
    "text",
    [
        "file,Male\n1.jpg,1\n2.jpg,0\n",
        "\ufeffFILE;MALE\r\n\r\n1.jpg;TRUE\r\n;\r\n2.jpg;False\r\n",
        "Our faces, May\nfile\tmale\n1.jpg\tyes\n2.jpg\tNo",
        "Our faces,,\n,,\nMale, Picture ,\n1, 1.jpg ,\n-1,2.jpg,\n",
        "2\nSmiling Male \n1.jpg  -1 1\n2.jpg  1 -1\n",
        "Faces of May\nfile   male\n1.jpg     1\n2.jpg    -1\n",
        ",file,Male\n0,1.jpg,1.0\n1,2.jpg,0.0\n",
        "sep=;\nfile;age;male\n;years;flag\n1.jpg;20,5;1,00\n2.jpg;31,5;0,00\n",
        "mask,image,male\n1.png,1.jpg,1\nmask,image,male\n2.png,2.jpg,0\n1.png,1.jpg,1\n",
    ],
)
def test_tables_as_people_save_them(text):
    values = table_of(text.encode()).column("male")
    assert {name: boolean(value) for name, value in values.items()} == {"1.jpg": True, "2.jpg": False}


def test_files_may_be_listed_without_extensions():
    assert table_of(b"Title\nmale,id\n1,7\n0,8").column("male") == {"7": "1", "8": "0"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"1.jpg,1\n2.jpg,0", "needs a row of column names"),
        (b"", "needs a row of column names"),
        (b"file,male\n1.jpg,1\n1.jpg,0", "line 3: 1.jpg is listed again"),
        (b"file,male\n1.jpg,1\na,b.jpg,0", "line 3: 3 values under 2"),
        (b"a male\n1.jpg 1 1\n2.jpg 1", "line 3: 2 values under 3"),
        (b"file,male,Male\n1.jpg,1,0", "more than one column"),
        ("file,male\né.jpg,1".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(data, cause):
    with pytest.raises(InputError, match=rf"t\.csv.*{cause}"):
        table_of(data).column("male")


@given(
    st.dictionaries(st.from_regex(r"[a-zé][a-zé .,;]{0,8}\.jpg", fullmatch=True), st.sampled_from("abc"), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("file", "group"), *rows.items()])
    assert table_of(text.getvalue().encode()).column("group") == rows


@given(st.text('ab1.jpg,;" \t\r\n\0', max_size=60))
def test_any_text_is_read_or_refused(text):
    try:
        table = table_of(f"file,a\n{text}".encode())
        values = table.column(table.columns[-1])
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert "" not in values


@pytest.mark.parametrize(
    ("images", "others", "pairs"),
    [
        (["set/images/7.JPG", "set/images/a.b.jpg"], ["set/masks/a.b.png", "set/masks/00007.png"], {0: 1, 1: 0}),
        (["Café.jpg"], ["cafe\u0301_mask.png"], {0: 0}),
        (["f/1.jpg", "m/1.jpg"], ["C:\\old\\m\\1.jpg", "C:\\old\\f\\1.jpg"], {0: 1, 1: 0}),
        (["f/1.jpg", "m/2.jpg"], ["2", "1"], {0: 1, 1: 0}),
        (["1.jpg", "1.png"], ["1.png", "1.jpg"], {0: 1, 1: 0}),
        (["f/1.jpg", "m/1.jpg"], ["1.png"], {0: AMBIGUOUS, 1: AMBIGUOUS}),
        (["f/1.jpg", "m/2.jpg"], ["m/1.png", "f/2.png"], {}),
    ],
)
def test_partners_are_found_by_name_and_never_guessed(images, others, pairs):
    assert match(images, others) == pairs

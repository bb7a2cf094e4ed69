"""Tables beside the pictures: each is read right or refused by name, and never passed over."""

import csv
import shutil

import openpyxl
import pytest

from facialgan.errors import InputError

GENDERS = ("female", "male")


def workbook(file, merged=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file)


def rearrange(source, path_of):
    """Face n, of person n // 6, moves to `path_of(n)`. Returns the domain that each picture should get."""
    (source / "attributes.csv").unlink()
    for kind in ("images", "labels"):
        for n in range(48):
            (file := source / kind / f"{path_of(n)}.png").parent.mkdir(parents=True, exist_ok=True)
            (source / kind / f"{n:05d}.png").rename(file)
    return {f"images/{path_of(n)}.png": GENDERS[n // 6 % 2] for n in range(48)}


def domains(result):
    return {name: line["domain"] for name, line in result["files"].items()}


def listing(header, row, count=48):
    return "\n".join([header, *map(row, range(count))])


@pytest.fixture
def batches(source):
    """Sub-folders that are not the domains, and no table."""
    return rearrange(source, lambda n: f"{('may', 'june')[n % 2]}/{n:05d}")


def test_a_workbook_gives_the_same_shards(source, shard, clean):
    header, *rows = csv.reader((source / "attributes.csv").read_text().splitlines())
    (source / "attributes.csv").unlink()
    rows = [[int(file[:5]), male == "1", float(smiling), person] for file, male, smiling, person in rows]
    merged = [f"D{row}:D{row + 5}" for row in range(4, 52, 6)]
    workbook(source / "Faces.XLSX", merged, about=[["Shot in May"]], faces=[["Our faces"], [], header, *rows])
    (source / "~$Faces.XLSX").write_text("Excel's lock")
    assert shard(source)["fingerprint"] == clean.fingerprint
    assert shard(source, table=str(source / "Faces.XLSX"))["fingerprint"] == clean.fingerprint


TABLE = listing("file\tgender\tmodel", lambda n: f"{n:05d}.png\t{GENDERS[n // 6 % 2]}\tZoë")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("faces.txt", TABLE.encode("utf-16"), "not UTF-8"),
        ("faces.txt", TABLE.replace("ë", "e").encode("utf-16-le"), "not UTF-8"),
        ("faces.txt", TABLE.encode("cp1252"), "not UTF-8"),
        ("faces.csv", TABLE.encode("cp1252"), "not UTF-8"),
        ("faces.txt", TABLE.partition("\n")[2].encode(), "needs a row of column names"),
        ("faces.txt", listing("nr gender", lambda n: f"{n} male").encode(), "needs a row of column names"),
        ("faces.txt", b"model\tgender\nanna\tfemale\nbo\tmale", "needs a row of column names"),
        ("faces.txt", f"{TABLE}\n1.png\ta\tb\tc".encode(), "line 50"),
        ("faces.csv", b"file,person\nother.png,anna", "no single row of it names a picture"),
        ("faces.xlsx", TABLE.encode(), "not a readable workbook"),
        *((f"faces.{suffix}", b"", "Save it as .xlsx") for suffix in ("xls", "ods", "numbers", "parquet")),
    ],
    ids=range(14),
)
def test_a_table_that_cannot_be_read_is_never_passed_over(source, batches, shard, name, data, cause):
    (source / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        shard(source)


def test_a_sheet_that_cannot_be_read_is_not_passed_over_for_another(source, batches, shard):
    rows = [[f"{n:05d}.png", n // 6 % 2] for n in range(48)]
    workbook(source / "faces.xlsx", ages=[["file", "age"], *rows], genders=rows)
    with pytest.raises(InputError, match=r"faces\.xlsx \(sheet genders\) needs a row of column names"):
        shard(source)
    assert shard(source, table="none")["domains"] == {"june": 24, "may": 24}


def test_other_texts_are_not_tables(source, batches, shard):
    (source / "faces.txt").write_text(TABLE)
    (source / "LICENSE.txt").write_bytes("© the studio".encode("cp1252"))
    (source / "terms.txt").write_text("Each person is subject to\nthe terms that they signed on the day of the shoot.")
    (source / "images/may/00000.txt").write_text("1 2\n3 4\n5 6")
    assert domains(shard(source)) == batches


@pytest.mark.parametrize(
    ("path_of", "header", "person"),
    [
        (lambda n: f"Person {n // 6}/{n % 6}", "person", "person {}"),
        (lambda n: f"Person {n // 6}/day {n % 2}/{n}", "Name", "PERSON {}"),
        (lambda n: f"O'Neil {n // 6}/{n}", "folder", "O\N{RIGHT SINGLE QUOTATION MARK}Neil {}"),
        (lambda n: f"{n // 6:03d}/{n}", "id", "{}"),
        (lambda n: f"{n // 6}/{n % 6}", "id", "{}"),
        (lambda n: f"pose {n % 6}/{n // 6:03d}", "id", "00{}"),
    ],
)
def test_a_table_may_have_a_row_for_each_person(source, shard, path_of, header, person):
    expected = rearrange(source, path_of)
    table = listing(f"{header},gender", lambda n: f"{person.format(n)},{GENDERS[n % 2]}", 8)
    (source / "people.csv").write_text(table)
    result = shard(source)
    assert (domains(result), result["identities"]) == (expected, 8)
    assert all(count % 6 == 0 for count in result["splits"].values())


@pytest.mark.parametrize("header", ["person", "id", "subject"])
def test_another_table_may_say_who_is_in_each_picture(source, batches, shard, header):
    (source / "photos.csv").write_text(listing("file,person", lambda n: f"{n:05d}.png,{n // 6:03d}"))
    workbook(source / "people.xlsx", people=[[header, "Male"], *([n, n % 2] for n in range(8))])
    result = shard(source)
    assert (domains(result), result["identities"]) == (batches, 8)
    result = shard(source, identity="none")
    assert (domains(result), result["identities"]) == (batches, 0)


def test_people_are_not_taken_for_domains(source, shard):
    rearrange(source, lambda n: f"p{n // 6}/{n}")
    (source / "people.csv").write_text(listing("person,hair", lambda n: f"p{n},{('dark', 'fair')[n % 2]}", 8))
    with pytest.raises(InputError, match="Nothing says which domain"):
        shard(source)
    assert shard(source, domain="hair")["domains"] == {"dark": 24, "fair": 24}


def test_numbered_folders_do_not_take_the_rows_of_numbered_pictures(source, shard):
    expected = rearrange(source, lambda n: f"{n % 2}/{n}")
    (source / "faces.csv").write_text(listing("id,gender", lambda n: f"{n},{GENDERS[n // 6 % 2]}", 44))
    result = shard(source)
    assert (result["samples"], result["identities"]) == (44, 0)
    assert domains(result).items() <= expected.items()


def test_namesakes_in_two_splits_are_not_one_person(source, shard):
    rearrange(source, lambda n: f"{('train', 'test')[n // 24]}/{n % 24}")
    shutil.rmtree(source / "labels/test")
    (source / "train.csv").write_text(listing("id,gender", lambda n: f"{n},{GENDERS[n // 6 % 2]}", 24))
    with pytest.raises(InputError, match="no single row"):
        shard(source)

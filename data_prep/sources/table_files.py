"""Which of a source's files are tables. One that cannot be read stops the sharding, for it may hold the domains."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_prep.sources.files import File, path_parts
from data_prep.sources.matching import bare, stem
from data_prep.sources.plan import Plan
from data_prep.sources.tables import Table, decode, is_picture
from facialgan.config.data import DataConfig
from facialgan.errors import InputError

TEXTS, WORKBOOKS = ("csv", "tsv", "txt"), ("xlsx", "xlsm")
UNREAD = ("xls", "xlsb", "ods", "fods", "numbers", "gsheet", "parquet", "jsonl")
PROSE = re.compile(r"read_?me|licen[cs]e|copying|copyright|notice")
MOST_NOTES = 10


def read_tables(files: Sequence[File], config: DataConfig, plan: Plan) -> list[Table]:
    if config.table == "none":
        return []
    if config.table:
        path = Path(config.table).expanduser()
        file = next((file for file in files if file.name == config.table), File(path.name, path.parent))
        return _tables_in(file, config, plan, optional=False)
    pictures = {stem(path_parts(item.image.name)[-1]) for item in plan.items}
    tables = []
    for file in (file for file in files if file.suffix in (*TEXTS, *WORKBOOKS, *UNREAD)):
        title = path_parts(file.name)[-1].removesuffix(".txt")
        if file.suffix == "txt" and (PROSE.search(title) or stem(title) in pictures):
            continue  # one that is named like a picture holds its caption or its landmarks
        try:
            tables += _tables_in(file, config, plan, optional=file.suffix == "txt")
        except InputError as error:
            remedy = "To do without it, name the table to read with --set data.table=FILE, or none."
            raise InputError(f"{error} {remedy}") from error
    return tables


def _tables_in(file: File, config: DataConfig, plan: Plan, optional: bool) -> list[Table]:
    """An `optional` file, and a sheet beside others, may be some other text, unless it looks like a table."""
    if file.suffix in UNREAD:
        raise InputError(f"{file.name} is a .{file.suffix} file, which cannot be read. Save it as .xlsx or CSV UTF-8.")
    texts = dict(_sheets(file)) if file.suffix in WORKBOOKS else {file.name: decode(file.name, file.read())}
    tables, failure = [], InputError(f"{file.name} is empty.")
    for name, text in texts.items():
        try:
            table = Table(name, text, config.identity)
            table.column(table.keys[0])  # so that a fault in its rows shows now, whichever columns are used
            tables.append(table)
        except InputError as error:
            if _lists_faces(text, plan):
                raise
            failure = error
            if len(plan.notes) < MOST_NOTES:
                plan.notes.append(f"Not read as a table: {error}")
    if not tables and not optional:
        raise failure
    return tables


def _lists_faces(text: str, plan: Plan) -> bool:
    """Whether most lines are parted by tabs or name a picture or a sub-folder, or as many as half of the pictures."""
    names = {bare(part) for item in plan.items for part in path_parts(item.image.name)}
    lines = [line.strip() for line in text.lower().splitlines() if line.strip()]
    listing = sum(
        "\t" in line or any(is_picture(word) or bare(word) in names for word in re.findall(r'[^\s,;|"]+', line))
        for line in lines
    )
    return listing >= 2 and 2 * listing >= min(len(lines), len(plan.items))


def _sheets(file: File) -> Iterator[tuple[str, str]]:
    """The name of each sheet that holds something, and its cells as tab-separated text."""
    import openpyxl

    data = io.BytesIO(file.read())
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            book = openpyxl.load_workbook(data, data_only=True)
    except Exception as error:  # it passes on whatever its zip and XML readers raise
        raise InputError(f"{file.name} is not a readable workbook, or needs a password: {error}.") from error
    for sheet in book.worksheets:
        rows = [list(row) for row in sheet.iter_rows(values_only=True)]
        for merged in sheet.merged_cells.ranges:  # a cell that spans rows speaks for each of them
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        text = io.StringIO()
        csv.writer(text, delimiter="\t").writerows(rows)
        if text.getvalue().strip():
            yield f"{file.name} (sheet {sheet.title})", text.getvalue()

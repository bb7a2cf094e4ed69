"""Tables of attributes, as spreadsheets and datasets write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from data_prep.sources.files import fold
from data_prep.sources.matching import stem
from facialgan.errors import InputError

FILE_COLUMNS = ("file", "filename", "file_name", "image", "image_id", "img", "path", "photo", "name", "id")
IDENTITY_COLUMNS = ("identity", "person", "person_id", "subject")
HEAD = 60  # the rows from which a table's shape is judged

_WORDS = {**dict.fromkeys(("true", "yes", "y"), True), **dict.fromkeys(("false", "no", "n"), False)}
_NUMBERS = {1.0: True, 0.0: False, -1.0: False}
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})


class Table:
    """Names of columns and values come in lower case. Only the columns that are asked for are ever held."""

    def __init__(self, name: str, text: str, identity: str = "") -> None:
        """`identity` is one more column that may name people."""
        self.name, self._text = name, text
        self._delimiter = max("\t;, ", key=self._regularity)
        possible_keys = [key for key in (*FILE_COLUMNS, *IDENTITY_COLUMNS, "folder", column_name(identity)) if key]
        self._header_line, header, files = self._find_header(possible_keys)
        self.columns = [column_name(cell) for cell in header]
        self.lists_files = files is not None
        if files is not None:
            self.columns[files] = self.columns[files] or "file"
        # The columns that may name the rows.
        self.keys = [key for key in possible_keys if key in self.columns] if files is None else [self.columns[files]]

    def column(self, name: str, key: str = "") -> dict[str, str]:
        """The value for each name in the column `key`, by default the first of `keys`; empty where it has none."""
        key = key or self.keys[0]
        if repeated := [column for column in (name, key) if self.columns.count(column) > 1]:
            raise InputError(f"{self.name} has more than one column named {repeated[0]}.")
        at, key_at, width = self.columns.index(name), self.columns.index(key), len(self.columns)
        values: dict[str, str] = {}
        for line, row in self._rows(self._delimiter):
            if line <= self._header_line or len(row) <= key_at or not row[key_at]:
                continue
            if len(row) > width or (self._delimiter == " " and 1 < len(row) < width):
                raise InputError(f"{self.name}, line {line}: {len(row)} values under {width} column names.")
            value = fold(row[at]) if at < len(row) else ""
            if column_name(row[key_at]) == key and column_name(value) == name:
                continue  # the header again, where two tables were joined
            value = "" if value in _BLANKS else value
            if values.setdefault(row[key_at], value) != value:
                raise InputError(f"{self.name}, line {line}: {row[key_at]} is listed again, with another {name}.")
        return values

    def _rows(self, delimiter: str, trim: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line number and, if trimmed, no empty cells at its end."""
        lines: Iterator[str] = io.StringIO(self._text, newline=None)
        if delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                while trim and cells and not cells[-1]:
                    cells.pop()
                if any(cells):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{self.name}, line {reader.line_num}: {error}.") from error

    def _regularity(self, delimiter: str) -> tuple[bool, int]:
        """Spaces also occur within names, so they count only where no other delimiter parts most rows."""
        widths = [len(row) for _, row in islice(self._rows(delimiter, trim=False), HEAD)]
        parted = sum(width > 1 for width in widths)
        if delimiter == " ":
            return False, len(widths) + 1
        return parted >= 2 and 3 * parted >= len(widths), parted

    def _find_header(self, possible_keys: list[str]) -> tuple[int, list[str], int | None]:
        """The header's line, its cells and the column of file names, if there is one. Titles may precede it."""
        rows = islice(self._rows(self._delimiter), HEAD)
        head = [(line, row) for line, row in rows if len(row) > 1 or is_picture(row[0])]
        first = next((n for n, (_, row) in enumerate(head) if any(map(is_picture, row))), None)
        if first:
            above = [(line, row) for line, row in head[:first] if column_name(row[0]) in FILE_COLUMNS]
            line, header = (above if self._delimiter != " " and above else head[:first])[-1]
            data = [row for _, row in head[first:]]
            pictures = Counter(at for row in data for at, cell in enumerate(row) if is_picture(cell))
            if self._delimiter == " " and list(pictures) == [0] and len(header) == len(data[0]) - 1:
                header = ["file", *header]  # CelebA gives that column no name
            named = [at for at in pictures if at < len(header) and column_name(header[at]) in FILE_COLUMNS]
            if (key := (named or list(pictures))[0]) < len(header):
                return line, header, key
        for line, row in head if first is None else []:
            if any(column_name(cell) in possible_keys for cell in row):
                return line, row, None
        raise InputError(f"{self.name} needs a row of column names, one of them `file` or `person`, and rows under it.")


def decode(name: str, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text (byte {error.start}). Save it as CSV UTF-8.") from error
    if "\0" in text:  # as UTF-16 has
        raise InputError(f"{name} is not UTF-8 text: it holds null bytes. Save it as CSV UTF-8.")
    return text


def column_name(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", fold(text).strip("# "))


def boolean(value: str) -> bool | None:
    try:
        return _NUMBERS.get(float(value.replace(",", ".")))
    except ValueError:
        return _WORDS.get(value)


def is_picture(cell: str) -> bool:
    return stem(cell.lower()) != cell.lower()

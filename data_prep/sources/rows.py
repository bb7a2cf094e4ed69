"""Which row of a table speaks of each face: that of its picture, or that of its person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from data_prep.sources.files import fold, path_parts
from data_prep.sources.matching import AMBIGUOUS, Parts, bare, match
from data_prep.sources.plan import Item
from data_prep.sources.tables import FILE_COLUMNS, Table

Column = list[str | None]  # a value for each item: empty where its cell is, None where it has no row of its own


class Rows(NamedTuple):
    table: Table
    key: str  # the column that names the rows
    names: Column  # of each item's row
    by_person: bool

    def column(self, name: str) -> Column:
        cells = self.table.column(name, self.key)
        return [None if row is None else cells[row] for row in self.names]


def find_rows(table: Table, items: Sequence[Item], folders: Sequence[Parts]) -> Rows:
    """Numbers may name pictures as well as people. The reading that uses most rows wins, then that for most faces."""

    def reach(rows: Rows) -> tuple[int, int]:
        found = [name for name in rows.names if name is not None]
        return len(set(found)), len(found)

    return max((rows for key in table.keys for rows in _readings(table, key, items, folders)), key=reach)


def _readings(table: Table, key: str, items: Sequence[Item], folders: Sequence[Parts]) -> Iterator[Rows]:
    names = list(table.column(key, key))
    named_after_people = True
    if table.lists_files or key in FILE_COLUMNS:
        pairs = match([item.row for item in items], names)
        own = [None if pairs.get(n, AMBIGUOUS) == AMBIGUOUS else names[pairs[n]] for n in range(len(items))]
        yield Rows(table, key, own, by_person=False)
        # As with neutral/7.jpg and smiling/7.jpg. But train/7.jpg and test/7.jpg are not one person.
        namesakes = list(pairs.values()).count(AMBIGUOUS)
        named_after_people = 2 * namesakes > len(pairs) and len({item.split for item in items}) == 1
    if table.lists_files:
        return
    people = defaultdict(list)
    for name in names:
        people[bare("/".join(path_parts(name)))].append(name)

    def row_of(person: Iterable[str]) -> str | None:
        found = {name for alias in person if alias for name in people.get(bare(fold(alias)), ())}
        return found.pop() if len(found) == 1 else None

    yield Rows(table, key, [row_of([item.identity]) for item in items], by_person=True)
    yield Rows(table, key, [row_of(["/".join(path)]) or row_of(path) for path in folders], by_person=True)
    if named_after_people:
        yield Rows(table, key, [row_of(path_parts(item.image.name)[-1:]) for item in items], by_person=True)

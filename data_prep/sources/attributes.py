"""Each face's domain, smile and identity, from tables and folders."""

from collections.abc import Sequence
from pathlib import Path

from data_prep.sources.files import File, path_parts
from data_prep.sources.matching import AMBIGUOUS, IMAGE_FOLDERS, MASK_FOLDERS, match, own_parts
from data_prep.sources.plan import Plan
from data_prep.sources.tables import TABLE_SUFFIXES, Table, boolean, column_name
from facialgan.config.data import DataConfig
from facialgan.data.manifest import UNKNOWN
from facialgan.errors import InputError

DOMAIN_COLUMNS = ("domain", "male", "gender", "sex")
SMILE_COLUMNS = ("smiling", "smile")
IDENTITY_COLUMNS = ("identity", "person", "person_id", "subject")
SPLIT_NAMES = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MAX_DOMAINS = 64

Column = list[str | None]  # a value for each item: empty where its cell is, None where it has no row of its own


def add_attributes(plan: Plan, files: Sequence[File], config: DataConfig, *, model_knows_domain: bool) -> None:
    """Fill in the items, and skip those whose domain is not given. Where the model is to tell, domains stay empty."""
    tables = _read_tables(files, config, plan)
    columns = {name for table in tables for name in table.columns}
    folders = []
    for item, path in zip(plan.items, own_parts([item.image.name for item in plan.items]), strict=True):
        item.split = item.split or next((SPLIT_NAMES[part] for part in path[:-1] if part in SPLIT_NAMES), "")
        folders.append(tuple(part for part in path[:-1] if part not in SPLIT_NAMES))

    def first(names: Sequence[str]) -> str:
        return next((name for name in names if name in columns), "")

    def read(name: str, setting: str) -> Column:
        if (name := column_name(name)) not in columns:
            known = f"The columns are {', '.join(sorted(columns - {''}))}" if columns else "The source has no table"
            raise InputError(f"{setting} names the column {name}, which no table has. {known}.")
        plan.notes.append(f"Column {name} is read from {', '.join(t.name for t in tables if name in t.columns)}.")
        return _column(plan, tables, name)

    if name := first(SMILE_COLUMNS):
        for item, smile in zip(plan.items, _booleans(plan, name, read(name, "")), strict=True):
            item.smile = UNKNOWN if smile is None else int(smile)
    if "split" in columns:
        for item, split in zip(plan.items, read("split", ""), strict=True):
            if split and split not in SPLIT_NAMES:
                raise InputError(f"The split of {item.row} is {split!r}; it must be train, val or test.")
            item.split = SPLIT_NAMES[split] if split else item.split
    if (identity := config.identity or first(IDENTITY_COLUMNS)) not in ("", "none"):
        people = ["/".join(path) for path in folders] if identity == "folders" else read(identity, "data.identity")
        for item, person in zip(plan.items, people, strict=True):
            item.identity = person or ""

    by_folder = any(len(path) > (identity == "folders") for path in folders)
    domain = config.domain or first(DOMAIN_COLUMNS) or ("folders" if by_folder else "model")
    if domain == "model" and not model_knows_domain:
        choice = f" (one of {', '.join(sorted(columns - {''}))})" if columns else ""
        raise InputError(
            "Nothing says which domain each face is in. Put the pictures in a sub-folder for each domain, "
            f"or name a table's column with --set data.domain=COLUMN{choice}."
        )
    if domain == "model":
        plan.notes.append("Domains are model-labelled.")
    elif domain == "folders":
        plan.notes.append("Domains are the sub-folders.")
        _assign(plan, [path[0] if path else "" for path in folders], "it lies in no domain's sub-folder", "")
        plan.domains |= _empty_domains(plan, files)
    else:
        names = [column_name(name) for name in domain.split("+")]
        rows = zip(*(_domains(plan, name, read(name, "data.domain")) for name in names), strict=True)
        values = [None if None in row else "" if "" in row else "+".join(map(str, row)) for row in rows]
        _assign(plan, values, f"its {domain} is empty in the table", "no single row of the table is its own")


def _read_tables(files: Sequence[File], config: DataConfig, plan: Plan) -> list[Table]:
    if config.table:
        path = Path(config.table).expanduser()
        file = next((file for file in files if file.name == config.table), File(path.name, path.parent))
        return [Table(config.table, file.read())]
    tables = []
    for file in files:
        if file.suffix in ("xlsx", "xls", "ods", "numbers"):
            plan.notes.append(f"{file.name} was not read. Save it as CSV if it holds attributes.")
        elif file.suffix in TABLE_SUFFIXES:
            try:
                tables.append(Table(file.name, file.read()))
            except InputError as error:
                if file.suffix != "txt":  # which may as well be a licence
                    raise
                if len(plan.notes) < 10:
                    plan.notes.append(f"Not read as a table: {error}")
    return tables


def _empty_domains(plan: Plan, files: Sequence[File]) -> set[str]:
    """The names of empty folders beside those of the domains."""
    paths = ((path_parts(item.image.name), item.domain) for item in plan.items)
    parents = {path[: path.index(domain)] for path, domain in paths}
    empty = [path_parts(file.name) for file in files if file.name.endswith("/")]
    return {path[-1] for path in empty if path and path[:-1] in parents} - IMAGE_FOLDERS - MASK_FOLDERS - {*SPLIT_NAMES}


def _column(plan: Plan, tables: Sequence[Table], name: str) -> Column:
    result: Column = [None] * len(plan.items)
    for table in tables:
        if name in table.columns:
            cells = table.column(name)
            values = list(cells.values())
            for n, row in match([item.row for item in plan.items], list(cells)).items():
                if row != AMBIGUOUS:
                    if result[n] and values[row] not in ("", result[n]):
                        raise InputError(f"{table.name} and another table disagree on {name} of {plan.items[n].row}.")
                    result[n] = result[n] or values[row]
    return result


def _booleans(plan: Plan, name: str, values: Column) -> list[bool | None]:
    for item, value in zip(plan.items, values, strict=True):
        if value and boolean(value) is None:
            raise InputError(
                f"{name} of {item.row} is {value!r}; it must be 1 or -1, 1 or 0, true or false, yes or no."
            )
    return [boolean(value or "") for value in values]


def _domains(plan: Plan, name: str, values: Column) -> Column:
    """A column of yes and no gives two domains that are named after it; any other, a domain for each value."""
    present = {value for value in values if value}
    if name != "male" and (name in DOMAIN_COLUMNS or any(boolean(value) is None for value in present)):
        return values
    if {"-1", "0", "1"} <= present:
        raise InputError(f"Column {name} holds -1, 0 and 1, so it is not clear what 0 means. Leave unknown ones empty.")
    names = ("female", "male") if name == "male" else (f"not_{name}", name)
    flags = _booleans(plan, name, values)
    return [value if flag is None else names[flag] for value, flag in zip(values, flags, strict=True)]


def _assign(plan: Plan, domains: Sequence[str | None], if_empty: str, if_absent: str) -> None:
    for item, domain in zip(plan.items, domains, strict=True):
        if domain:
            item.domain = domain
            plan.domains.add(domain)
        else:
            plan.skip(item, if_absent if domain is None else if_empty)
    plan.items = [item for item in plan.items if item.domain]
    if len(plan.domains) > MAX_DOMAINS:
        raise InputError(
            f"That makes {len(plan.domains)} domains, over the limit of {MAX_DOMAINS}. Choose others with "
            "--set data.domain=COLUMN. If the sub-folders are people, --set data.identity=folders."
        )

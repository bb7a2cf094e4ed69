"""Each face's domain, smile and identity, from tables and folders."""

from collections.abc import Sequence

from data_prep.sources.files import File, fold, path_parts
from data_prep.sources.matching import IMAGE_FOLDERS, MASK_FOLDERS, Parts, bare, own_parts
from data_prep.sources.plan import Plan
from data_prep.sources.rows import Column, Rows, find_rows
from data_prep.sources.table_files import read_tables
from data_prep.sources.tables import IDENTITY_COLUMNS, Table, boolean, column_name
from facialgan.config.data import DataConfig
from facialgan.data.manifest import UNKNOWN
from facialgan.errors import InputError

DOMAIN_COLUMNS = ("domain", "male", "gender", "sex")
SMILE_COLUMNS = ("smiling", "smile")
SPLIT_NAMES = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MAX_DOMAINS = 64


def add_attributes(plan: Plan, files: Sequence[File], config: DataConfig, *, model_knows_domain: bool) -> None:
    """Fill in the items, and skip those whose domain is not given. Where the model is to tell, domains stay empty."""
    folders = []
    for item, path in zip(plan.items, own_parts([item.image.name for item in plan.items]), strict=True):
        item.split = item.split or next((SPLIT_NAMES[part] for part in path[:-1] if part in SPLIT_NAMES), "")
        folders.append(tuple(part for part in path[:-1] if part not in SPLIT_NAMES))
    tables = _join(plan, read_tables(files, config, plan), folders, config.identity)
    columns = {name for rows in tables for name in rows.table.columns}
    _check_fit(plan, tables)

    def first(names: Sequence[str]) -> str:
        return next((name for name in names if name in columns), "")

    def required(name: str, setting: str) -> str:
        if (name := column_name(name)) not in columns:
            known = f"The columns are {', '.join(sorted(columns - {''}))}" if columns else "The source has no table"
            raise InputError(f"{setting} names the column {name}, which no table has. {known}.")
        return name

    if name := first(SMILE_COLUMNS):
        for item, smile in zip(plan.items, _booleans(plan, name, _column(plan, tables, name)), strict=True):
            item.smile = UNKNOWN if smile is None else int(smile)
    if "split" in columns:
        for item, split in zip(plan.items, _column(plan, tables, "split"), strict=True):
            if split and split not in SPLIT_NAMES:
                raise InputError(f"The split of {item.row} is {split!r}; it must be train, val or test.")
            item.split = SPLIT_NAMES[split] if split else item.split
    if config.identity not in ("", "none", "folders"):
        required(config.identity, "data.identity")

    # A person's folder is no domain.
    people = [{bare(fold(rows.names[n] or "")) for rows in tables if rows.by_person} for n in range(len(folders))]
    by_folder = any(
        len(path) > (config.identity == "folders") and bare(path[0]) not in person
        for path, person in zip(folders, people, strict=True)
    )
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
        names = [required(name, "data.domain") for name in domain.split("+")]
        rows = zip(*(_domains(plan, name, _column(plan, tables, name)) for name in names), strict=True)
        values = [None if None in row else "" if "" in row else "+".join(map(str, row)) for row in rows]
        _assign(plan, values, f"its {domain} is empty in the table", "no single row of the table is its own")


def _join(plan: Plan, tables: Sequence[Table], folders: Sequence[Parts], identity: str) -> list[Rows]:
    """Find each face's row in each table, and its person. Tables of pictures come first: they may name the people."""
    joined = [find_rows(table, plan.items, folders) for table in tables]
    people: Column = ["/".join(path) if identity == "folders" else "" for path in folders]
    names = [column_name(identity)] if identity not in ("", "none") else IDENTITY_COLUMNS
    of_pictures = [rows for rows in joined if not rows.by_person and any(rows.names)]
    if name := next((name for name in names if any(name in rows.table.columns for rows in of_pictures)), ""):
        people = _column(plan, of_pictures, name)
    for item, person in zip(plan.items, people, strict=True):
        item.identity = person or ""

    joined = [rows if rows.table.lists_files else find_rows(rows.table, plan.items, folders) for rows in joined]
    for rows in joined:
        if not any(rows.names):
            plan.notes.append(f"No row of {rows.table.name} names one of the pictures or people.")
        elif rows.by_person:
            plan.notes.append(f"{rows.table.name} has a row for each person.")
            name = next((name for name in names if name in rows.table.columns), rows.key)
            for item, person in zip(plan.items, rows.column(name), strict=True):
                item.identity = item.identity or person or ""
    if identity == "none":
        for item in plan.items:
            item.identity = ""
    return joined


def _check_fit(plan: Plan, tables: Sequence[Rows]) -> None:
    """Without this, a table whose names are of another set would leave people and splits unknown, and not say so."""
    used = {name for rows in tables if any(rows.names) for name in rows.table.columns}
    unused = {*DOMAIN_COLUMNS, *SMILE_COLUMNS, *IDENTITY_COLUMNS, "split"} - used
    for rows in tables:
        if plan.items and (lost := unused.intersection(rows.table.columns) - {rows.key}):
            raise InputError(
                f"{rows.table.name} has the column {min(lost)}, but no single row of it names a picture, such as "
                f"{plan.items[0].row}, or its person. Its column {rows.key} must name files, sub-folders or people."
            )


def _empty_domains(plan: Plan, files: Sequence[File]) -> set[str]:
    """The names of empty folders beside those of the domains."""
    paths = ((path_parts(item.image.name), item.domain) for item in plan.items)
    parents = {path[: path.index(domain)] for path, domain in paths}
    empty = [path_parts(file.name) for file in files if file.name.endswith("/")]
    return {path[-1] for path in empty if path and path[:-1] in parents} - IMAGE_FOLDERS - MASK_FOLDERS - {*SPLIT_NAMES}


def _column(plan: Plan, tables: Sequence[Rows], name: str) -> Column:
    tables = [rows for rows in tables if name in rows.table.columns]
    plan.notes.append(f"Column {name} is read from {', '.join(rows.table.name for rows in tables)}.")
    result: Column = [None] * len(plan.items)
    for rows in tables:
        for n, value in enumerate(rows.column(name)):
            if result[n] and value not in (None, "", result[n]):
                raise InputError(f"{rows.table.name} and another table disagree on {name} of {plan.items[n].row}.")
            if value is not None:
                result[n] = result[n] or value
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

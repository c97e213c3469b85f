"""Reading the files that people edit, and writing files so that a fault never damages one."""

import io
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect as types

from indexspec.model import limits
from indexspec.model.errors import InputError, unknown

T = TypeVar("T")

# The version of every stored format: reports, profiles, known deviations and cases.
FORMAT = 1


def read_text(path: Path) -> str:
    """With any byte order mark and line ending."""
    with path.open("rb") as file:
        raw = file.read(limits.FILE_BYTES + 1)
    if len(raw) > limits.FILE_BYTES:
        raise InputError(f"the file is past the limit of {limits.FILE_BYTES >> 20} MiB")
    return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()


def load(path: Path, kind: type[T], syntax: str) -> T:
    """Read a "json" or "toml" file. An error names the file, the place and the cause."""
    try:
        text = read_text(path)
        data = json.loads(text) if syntax == "json" else msgspec.toml.decode(text)
        _check_format(data)
        return msgspec.convert(_tidy(data, types.type_info(kind), ""), kind)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text ({error})") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: {error}") from None


def _check_format(data: object) -> None:
    if not isinstance(data, dict):
        raise InputError("expected an object with a `format`")
    version = next((value for key, value in data.items() if _key(key) == "format"), FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(f"`format` must be a positive integer, not {version!r}")
    if version > FORMAT:
        raise InputError(
            f"format {version} is newer than this indexspec reads ({FORMAT}); upgrade indexspec"
        )


def _key(given: str) -> str:
    return given.strip().lower().replace("-", "_")


def _tidy(data: Any, expected: types.Type, place: str) -> Any:
    """Forgive letter case and stray spaces in keys and closed names; suggest the nearest one."""
    match expected, data:
        case types.UnionType(options), _:
            fitting = [option for option in options if _fits(option, data)]
            # Several closed sets of names are one set.
            names = [
                n
                for option in fitting
                if isinstance(option, types.LiteralType)
                for n in option.values
            ]
            fitting = [types.LiteralType(tuple(names))] if names else fitting
            return _tidy(data, fitting[0], place) if fitting else data
        case types.StructType(fields=fields, tag_field=tag), dict():
            known = {field.encode_name: field.type for field in fields}
            tidied = {}
            for given, value in data.items():
                name = _key(given)
                if name in tidied:
                    raise InputError(f"{place or 'top level'}: {name!r} is given twice")
                if name != tag and name not in known:
                    raise InputError(f"{place or 'top level'}: {unknown('key', given, known)}")
                inner = f"{place}.{name}".lstrip(".")
                tidied[name] = _word(value) if name == tag else _tidy(value, known[name], inner)
            return tidied
        case types.VarTupleType(item) | types.ListType(item), list():
            return [_tidy(value, item, f"{place}[{n}]") for n, value in enumerate(data)]
        case types.VarTupleType(types.StrType()), str():
            return [data]
        case types.DictType(value_type=item), dict():
            return {key: _tidy(value, item, f"{place}.{key}") for key, value in data.items()}
        case types.LiteralType(values), str():
            if _word(data) not in values:
                raise InputError(f"{place}: {unknown('value', data, map(str, values))}")
            return _word(data)
    return data


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _fits(option: types.Type, data: object) -> bool:
    match option, data:
        case types.StructType(tag_field=str(field), tag=tag), dict():
            return any(_key(key) == field and _word(value) == tag for key, value in data.items())
        case (types.StructType() | types.DictType(), dict()) | (types.LiteralType(), str()):
            return True
    return isinstance(option, types.VarTupleType) and isinstance(data, list)


def check_writable(path: Path) -> None:
    """Refuse a bad output path before the work that it is for."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, or leave it as it was."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".indexspec-{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)

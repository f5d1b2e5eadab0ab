"""Where public corpora and prepared ones are kept."""

import os
from pathlib import Path

import pooch

from cotrain_sweep.errors import InputError


def cache_folder() -> Path:
    return Path(os.environ.get("COTRAIN_CACHE") or pooch.os_cache("cotrain"))


def local_copy(file_name: str) -> Path | None:
    folder = os.environ.get("COTRAIN_DATA")
    return Path(folder, file_name) if folder and Path(folder, file_name).is_file() else None


def may_download() -> bool:
    return os.environ.get("COTRAIN_DOWNLOAD") != "0"


def not_at_hand(file_name: str, error: Exception) -> InputError:
    why = f"the download failed ({error})" if may_download() else "COTRAIN_DOWNLOAD is 0"
    return InputError(
        f"{file_name} is not in $COTRAIN_DATA, and {why}. "
        "Put the file in a folder, and set COTRAIN_DATA to that folder."
    )
